"""The page in headless Chromium, driven by keyboard."""

import pytest
from selenium.webdriver import Keys

from tests.api.browser import chromium
from tests.api.support import Client, account_messages
from tests.support.pipeline import Pipeline
from tests.support.streams import creative, expected_counts
from tests.support.waiting import wait_for

MARKUP = "😀<img src=x onerror=alert(1)>𠮷今なら無料"
TITLES = ".ranking .title"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("downloads")) as running:
        yield running


@pytest.fixture(scope="module")
def deployment(browser, kafka, redis, models, tmp_path_factory):
    directory = tmp_path_factory.mktemp("page")
    with Pipeline(kafka, redis.url, directory, cache=directory) as pipeline:
        pipeline.run("models", "publish", models)
        pipeline.start("worker")
        pipeline.api = Client(pipeline.start("serve"))
        odd = creative("..", MARKUP, description="<b>bold</b>", campaign_id="<i>&#", genre="<u>")
        pipeline.produce(messages := [*account_messages(59, 6000), odd])
        pipeline.settle(expected_counts(messages))
        pipeline.api.process.ready()
        yield pipeline


@pytest.fixture
def page(browser, deployment):
    browser.open(deployment.api.url)
    browser.sees("1–50 of 60")
    yield browser
    assert browser.errors() == []
    loaded = browser.driver.execute_script("return performance.getEntriesByType('resource').map((each) => each.name)")
    assert loaded and all(url.startswith(deployment.api.url) for url in loaded)


def shows(page, api, **query):
    wait_for(lambda: page.texts(TITLES) == [s["title"] for s in api.get("/v1/scores", **query)["scores"]], 30)


def test_the_leaderboard_sorts_pages_filters_and_exports(page, deployment):
    shows(page, deployment.api)
    page.press("Click rate")
    shows(page, deployment.api, sort="ctr")
    page.type(Keys.ENTER)  # The focus has outlived the redrawing.
    shows(page, deployment.api, sort="ctr", order="asc")
    page.press("Next")
    page.sees("51–60 of 60")
    page.find("[name=target_gender]")[0].send_keys("W")
    shows(page, deployment.api, sort="ctr", order="asc", target_gender="female")
    page.driver.refresh()
    shows(page, deployment.api, sort="ctr", order="asc", target_gender="female")

    page.press("Export CSV")
    wait_for((saved := page.downloads / "scores.csv").exists)
    assert len(saved.read_text().splitlines()) == 1 + len(page.texts(TITLES))
    page.find("[name=q]")[0].send_keys("no such words")
    page.sees("No creative matches")


def test_ad_text_stays_text_and_the_right_words_are_shaded(page, deployment):
    page.find("[name=q]")[0].send_keys("onerror")
    page.sees("1–1 of 1")
    page.press("onerror")
    page.sees("No impressions have streamed in")
    assert page.texts(".ad > span") == [MARKUP, "<b>bold</b>"] and not page.texts("main :is(img, b, i, u)")
    assert sorted(page.texts("mark")) == sorted(word["text"] for word in deployment.scores()[".."]["highlights"])
    page.press("Campaign <i>&#")
    page.sees("1–1 of 1")


def test_a_creative_shows_its_results_and_becomes_a_draft(page, deployment):
    score = deployment.api.get("/v1/scores/ad1")
    page.open(f"{deployment.api.url}/#creative?id=ad1")
    page.sees("Prediction against results")
    assert page.texts(".figure strong")[2:] == [f"{total:,}" for total in score["counts"].values()]
    assert set(page.texts(".sizes td:first-child")) == score["by_size"].keys()
    assert len(page.texts(".card:first-child > .trend circle")) == len(score["trend"])
    page.press("Try as a draft")
    page.sees(score["title"], ".large")


def test_the_leaderboard_follows_the_stream(page, deployment):
    deployment.produce([creative("late")])
    page.sees("of 61")
    deployment.produce([("creatives", None, "late")])
    page.sees("of 60")


def test_models_and_health_are_shown(page):
    page.press("Models")
    page.sees("Trained from a file.", ".versions")
    page.press("Health")
    page.sees("Creatives60", ".figure")
    page.sees("Healthy", "#pulse")


def test_an_unknown_creative_an_empty_account_and_a_lost_server_say_so(browser, pipeline):
    serve = pipeline.start("serve").ready()
    browser.open(f"{serve.url}/#creative?id=gone")
    browser.sees("No creative with that id", "[role=alert]")
    browser.press("Drafts")
    browser.find("[name=title]")[0].send_keys("無料", Keys.ENTER)
    browser.sees("No model yet")
    browser.press("Leaderboard")
    browser.sees("No scores yet")
    serve.kill()
    browser.sees("cannot be reached", "[role=alert]")
    browser.sees("Unreachable", "#pulse")


def test_with_a_token_and_only_model_files_drafts_are_ranked(browser, serve_folder, models):
    with serve_folder(models, KIKIME_TOKEN="s3cret") as api:
        browser.open(api.url)
        browser.find("dialog[open]")
        browser.type("wrong", Keys.ENTER)
        browser.sees("refused", "dialog[open]")
        browser.type("s3cret", Keys.ENTER)
        first, second = browser.find("[name=title]")
        first.send_keys("審査のあるアプリ")
        second.send_keys("半額のアプリ", Keys.ENTER)
        browser.sees("2. Variant A")
        assert "半額" in browser.texts(".large .raises") and "審査" in browser.texts(".large .lowers")
        assert [text.split()[0] for text in browser.texts(".audiences h3")] == ["All", "Women", "Men"] * 2
        browser.sees("clicks alone", ".notice")
        browser.sees("install", "#goals option")

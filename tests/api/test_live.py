"""`kikime serve` beside a running worker."""

import csv
import io
from urllib.parse import quote, urlsplit

import pytest

from tests.api.support import Client, account_messages
from tests.support.pipeline import Pipeline
from tests.support.streams import DAY, START, click, conversion, creative, expected_counts, impression
from tests.support.waiting import wait_for

ODD_IDS = ["a/b", "100%", "%2F", "a b+c?d#e", "広告😀", "..", "line\nbreak", "{x}", "12345678901234567890", "😀" * 512]
DEVICE = {"device_ip": "198.51.100.9", "device_id": "raw-device", "context": {"site": "raw-site"}}
BIG, SMALL = {"width": 999, "height": 600}, {"width": 99, "height": 60}
BY_HAND = [
    creative("x", "=1+1 ＦＲＥＥ Trial", campaign_id="null"),
    creative("y", campaign_id="null"),
    impression("h1", "x", **DEVICE, **BIG),
    impression("h2", "x", START + DAY, **DEVICE, **SMALL),
    impression("h3", "y", **DEVICE, **BIG),
    impression("h4", "x", user_id="other", **BIG),
    impression("h5", "unpublished"),
    click("h1"),
    click("h3"),
    conversion("h1"),
    *map(creative, ODD_IDS),
]


def counts(impressions, clicks, conversions):
    return {"impressions": impressions, "clicks": clicks, "conversions": conversions}


@pytest.fixture(scope="module")
def deployment(kafka, redis, models, tmp_path_factory):
    directory = tmp_path_factory.mktemp("live")
    with Pipeline(kafka, redis.url, directory, cache=directory) as pipeline:
        pipeline.run("models", "publish", models)
        pipeline.start("worker")
        pipeline.api = Client(pipeline.start("serve"))
        pipeline.produce(messages := account_messages(30, 6000) + BY_HAND)
        pipeline.settle(expected_counts(messages))
        pipeline.api.process.ready()
        yield pipeline


@pytest.fixture
def api(deployment):
    return deployment.api


def test_the_scores_are_those_on_the_topic_best_first(deployment, api):
    def served():
        scores = api.get("/v1/scores", limit=1000)["scores"]
        assert [score["score"] for score in scores] == sorted((score["score"] for score in scores), reverse=True)
        added = ("probability_best", "wins_clicks_only")
        return {s["creative_id"]: {name: value for name, value in s.items() if name not in added} for s in scores}

    wait_for(lambda: served() == deployment.scores(), 20)


def test_search_and_filters_leave_the_standing_alone(api):
    assert api.ids(q="trial free") == ["x"] and api.ids(q=".*") == []
    assert sorted(api.ids(campaign_id="null")) == ["x", "y"]
    assert set(api.ids(conversion_goal="")) == {"x", "y", *ODD_IDS}
    assert 0 < api.get("/v1/scores", q="trial")["scores"][0]["probability_best"] < 1


def test_csv_has_every_match_and_no_formula(api):
    reply = api.ask("GET", "/v1/scores?format=csv&campaign_id=null")
    rows = {row["creative_id"]: row for row in csv.DictReader(io.StringIO(reply.body.decode("utf-8-sig")))}
    assert reply.headers["Content-Type"].startswith("text/csv") and rows.keys() == {"x", "y"}
    assert (rows["x"]["title"], rows["x"]["impressions"]) == ("'=1+1 ＦＲＥＥ Trial", "3")


def test_any_text_is_an_id(api):
    for name in ODD_IDS:
        assert api.get("/v1/scores/" + quote(name, safe=""))["creative_id"] == name
        assert api.get("/v1/scores/", id=name)["creative_id"] == name


def test_a_creative_comes_with_its_days(api):
    trend = api.get("/v1/scores/x")["trend"]
    assert {day: (each["impressions"], each["clicks"]) for day, each in trend.items()} == {
        "2025-06-15": (2, 1),
        "2025-06-16": (1, 0),
    }


def test_features_hold_every_running_count_and_no_raw_value(api):
    reply = api.post("/v1/features", {"creative_id": "x", **DEVICE, **BIG})
    assert reply["counts"] == {
        "banner_size": counts(3, 2, 1),
        "user": counts(3, 2, 1),
        "user_and_creative": counts(2, 1, 1),
        "creative": counts(3, 1, 1),
        "creative_by_day": {"2025-06-15": counts(2, 1, 1), "2025-06-16": counts(1, 0, 0)},
        "creative_by_size": {"999x600": counts(2, 1, 1), "99x60": counts(1, 0, 0)},
        "campaign": counts(4, 2, 1),
    }
    assert reply["user_id"].isdecimal() and reply["banner_size"].isdecimal()
    everything = f"{reply} {api.predict('x', **DEVICE)} {api.process.log.read_text()}"
    assert not any(raw in everything for raw in ("198.51.100.9", "raw-device", "raw-site"))


def test_features_of_nobody_and_of_an_unpublished_creative(api):
    reply = api.post("/v1/features", {"creative_id": "unpublished"})
    assert (reply["user_id"], reply["banner_size"], reply["counts"]["user"]) == (None, None, None)
    assert (reply["counts"]["creative"], reply["counts"]["campaign"]) == (counts(1, 0, 0), None)
    assert api.post("/v1/features", {"creative_id": "never seen"})["counts"]["creative"] == counts(0, 0, 0)


def test_with_no_impression_model_the_scores_answer_and_say_so(api):
    def agrees():
        score, reply = api.get("/v1/scores/ad1"), api.predict("ad1", {"creative_id": "n", "title": "無料"}, "stranger")
        assert (reply["source"], reply["model_version"]) == ("scores", None) and "No impression model" in reply["note"]
        assert [each["prior"] for each in reply["predictions"]] == ["score", "text", "none"]
        first = reply["predictions"][0]
        expected = pytest.approx((score["ctr"]["mean"], score["score"] / 1000), rel=1e-5)
        return (first["click_probability"], first["expected_conversions"]) == expected

    wait_for(agrees, 20)


def test_a_draft_gets_the_score_that_it_would_be_published_with(deployment, api):
    campaign = deployment.scores()["ad1"]["campaign_id"]
    draft = {
        "creative_id": "soon",
        "title": "今だけ無料のアプリ",
        "campaign_id": campaign,
        "conversion_goal": "install",
    }
    api.drafts(draft)
    assert api.ask("GET", "/v1/scores/soon").status == 404
    deployment.produce([("creatives", draft)])
    published, drafted = deployment.score("soon"), api.drafts(draft)["scores"][0]
    assert (drafted["predicted"], drafted["highlights"]) == (published["predicted"], published["highlights"])
    # Scores are published again only when new levels move them by enough to matter.
    assert drafted["score"] == pytest.approx(published["score"], rel=0.02)

    deployment.produce([("creatives", None, "soon")])
    wait_for(lambda: api.ask("GET", "/v1/scores/soon").status == 404)
    assert api.ids(q="soon") == []


def test_without_redis_the_scores_stay_and_the_rest_says_why(kafka, own_redis, tmp_path):
    with Pipeline(kafka, own_redis.url, tmp_path) as pipeline:
        worker, api = pipeline.start("worker"), Client(pipeline.start("serve"))
        pipeline.produce([creative("a")])
        api.process.ready()
        wait_for(lambda: api.ids() == ["a"])
        untrained = api.drafts({"title": "無料"}, explain=True)
        assert (untrained["model_version"], untrained["scores"][0]["predicted"]) == (None, None) and untrained["note"]

        worker.kill()
        own_redis.stop()
        wait_for(lambda: "redis" in api.process.problems())
        refused = api.ask("POST", "/v1/features", {})
        assert refused.status == 503 and "Redis" in refused.json["error"]
        assert api.ids() == ["a"] and api.get("/v1/scores/a")["trend"] is None

        own_redis.start()
        api.process.ready()
        assert api.post("/v1/features", {"creative_id": "a"})["counts"]["creative"] == counts(0, 0, 0)
        pipeline.store.redis.flushall()
        wait_for(lambda: api.ids() == [])


def test_losing_kafka_is_a_warning_and_turns_nobody_away(pipeline, own_redis):
    # Only for its address, at which nothing listens any more.
    own_redis.stop()
    api = Client(pipeline.start("serve", kafka=urlsplit(own_redis.url).netloc).ready())
    wait_for(lambda: "cannot use Kafka" in api.process.status()["warnings"].get("kafka", ""))
    assert not api.process.problems() and api.predict("a")["source"] == "scores"

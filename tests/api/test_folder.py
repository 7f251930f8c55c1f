"""`kikime serve --model DIR`, and what needs no deployment: drafts, bad requests and the guard."""

import gzip
import json
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest

from model.simulation.wording import PLANTED
from tests.support.pipeline import kikime

SECRET = "198.51.100.77"
GOOD = max((p for p in PLANTED if p.gender is None), key=lambda p: p.click + p.conversion).word
BAD = min((p for p in PLANTED if p.gender is None), key=lambda p: p.click + p.conversion).word
PREDICT, DRAFTS = "/v1/impressions/predict", "/v1/creatives/predict"


@pytest.fixture(scope="module")
def api(serve_folder, models):
    with serve_folder(models) as client:
        yield client


def test_drafts_come_back_in_order_with_their_ranks(api):
    reply = api.drafts({"title": f"{BAD}のアプリ"}, {"title": f"{GOOD}のアプリ"}, {"title": f"{BAD}のアプリ"})
    worse, better, twin = reply["scores"]
    assert (reply["model_version"], better["rank"], better["creative_id"]) == ("spring", 1, "draft-2")
    assert better["score"] > worse["score"] == twin["score"]
    assert sum(score["probability_best"] for score in reply["scores"]) == pytest.approx(1, abs=0.001)


def test_a_draft_is_told_when_it_is_scored_by_clicks_alone(api):
    known = api.get("/v1/models")
    assert "games" in known["genres"] and known["conversion_goals"] == ["install", "purchase", "signup"]
    with_goal, without = api.drafts({"title": GOOD, "conversion_goal": "install"}), api.drafts({"title": GOOD})
    assert with_goal["scores"][0]["cvr"] and with_goal["note"] is None
    assert without["scores"][0]["cvr"] is None and "clicks alone" in without["note"]


def test_a_draft_scores_as_the_command_scores_it(api, models, tmp_path):
    draft = {"creative_id": "c", "campaign_id": "k", "title": f"{GOOD}のアプリ", "target_gender": "female"}
    (table := tmp_path / "table.jsonl").write_text(json.dumps(draft))
    printed = json.loads(kikime("creatives", "predict", table, "--model", models, "--cache", tmp_path).stdout)
    served = api.drafts(draft)["scores"][0]
    assert all(served[name] == printed[name] for name in printed.keys() - {"scored_at", "sequence"})


def test_an_explanation_has_each_audience_and_signed_words(api):
    title = f"😀{GOOD}、{BAD}"
    score = api.drafts({"title": title, "target_gender": "male"}, explain=True)["scores"][0]
    assert score["audiences"]["male"] == {name: score[name] for name in ("predicted", "score", "highlights")}
    assert len({audience["score"] for audience in score["audiences"].values()}) == 3
    assert all(title[word["start"] : word["end"]] == word["text"] for word in score["word_effects"])
    effects = {
        planted: sum(w["weight"] for w in score["word_effects"] if w["text"] in planted) for planted in (GOOD, BAD)
    }
    assert effects[GOOD] > 0 > effects[BAD]


def test_a_candidate_with_no_history_starts_from_its_text(api):
    new = [{"creative_id": word, "title": f"{word}のアプリ", "campaign_id": "k"} for word in (GOOD, BAD)]
    drafts, reply = api.drafts(*new)["scores"], api.predict(*new, 20_001, context={"site_id": "good"})
    first, second, known = reply["predictions"]
    assert [each["prior"] for each in reply["predictions"]] == ["text", "text", "none"]
    ratio = drafts[0]["ctr"]["mean"] / drafts[1]["ctr"]["mean"]
    assert first["click_probability"] / second["click_probability"] == pytest.approx(ratio, rel=0.2)
    assert (known["creative_id"], known["expected_conversions"]) == ("20001", None)
    assert (
        known["click_probability"]
        > 2 * api.predict(20_001, context={"site_id": "bad"})["predictions"][0]["click_probability"]
    )


def test_five_hundred_candidates_are_answered_alike_at_once(api):
    with ThreadPoolExecutor(8) as threads:
        replies = list(
            threads.map(lambda _: api.ask("POST", PREDICT, {"candidates": [*range(500)], "timestamp": 0}), range(16))
        )
    assert len({reply.body for reply in replies}) == 1 and len(replies[0].json["predictions"]) == 500


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        (PREDICT, b"", 400, "empty"),
        (PREDICT, b'{"candidates": [x' + SECRET.encode(), 400, "malformed"),
        (PREDICT, b'{"candidates": ["\xff"]}', 400, "UTF-8"),
        (PREDICT, b'{"candidates": ["\\ud800"]}', 400, ""),
        (PREDICT, b'{"x":' + b"[" * 5000, 400, "nested"),
        (PREDICT, [SECRET], 400, "Expected `object`"),
        (PREDICT, {"device_ip": SECRET}, 400, "candidates"),
        (PREDICT, {"candidates": []}, 400, "$.candidates"),
        (PREDICT, {"candidates": [SECRET] * 501}, 400, "<= 500 - at `$.candidates`"),
        (PREDICT, {"candidates": [SECRET * 50]}, 400, "$.candidates[0]"),
        (PREDICT, {"candidates": [1], "width": SECRET}, 400, "$.width"),
        (PREDICT, {"candidates": [1], "timestamp": SECRET}, 400, "$.timestamp"),
        (PREDICT, {"candidates": [1], "context": {SECRET: [SECRET]}}, 400, "$.context"),
        (PREDICT, {"candidates": [1], "padding": SECRET * 30_000}, 413, "256 KB"),
        (DRAFTS, {"creatives": [{"title": " "}]}, 400, "not blank - at `$.creatives[0].title`"),
        (DRAFTS, {"creatives": [{"title": "a", "target_gender": SECRET}]}, 400, "target_gender"),
        (DRAFTS, {"creatives": [{"title": SECRET * 99}], "explain": True}, 400, "1,000 characters"),
        ("/v1/features", {"device_ip": SECRET}, 409, "--model"),
        (f"/v1/scores?sort={SECRET}", None, 400, "$.sort"),
        ("/v1/scores?limit=1001", None, 400, "$.limit"),
        (f"/v1/scores?{SECRET}=1", None, 400, "unknown parameter"),
        ("/v1/scores?genre=a&genre=b", None, 400, "repeats"),
        (f"/v1/scores/{SECRET}", None, 404, "no creative"),
        ("/v1/scores/%FF%00", None, 404, "no creative"),
        (f"/{SECRET}", None, 404, "no such path"),
        ("/page/..%2Fguard.py", None, 404, "no such path"),
        (PREDICT, None, 405, "method"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_request_is_told_the_cause_and_no_value(api, path, body, status, cause):
    reply = api.ask("GET" if body is None else "POST", path, body)
    assert reply.status == status and cause in reply.json["error"]
    assert SECRET not in reply.body.decode() + api.process.log.read_text() + api.process.get("/metrics")[1]


def test_a_compressed_body_is_held_to_the_same_limit(api):
    assert api.ask("POST", PREDICT, gzip.compress(b'{"candidates": [1]}'), Content_Encoding="gzip").status == 200
    assert api.ask("POST", PREDICT, gzip.compress(b" " * 10**7), Content_Encoding="gzip").status == 413
    assert api.ask("POST", PREDICT, b"not gzip", Content_Encoding="gzip").status == 400


def test_broken_http_leaves_no_trace_in_the_log(api):
    for line in (
        f"GET / HTTP/1.1\r\nHost: localhost\r\n{SECRET}\0",
        f"GET /v1/scores?q=\xff{SECRET} HTTP/1.1\r\nHost: localhost",
    ):
        with socket.create_connection(("127.0.0.1", int(api.url.rpartition(":")[2]))) as connection:
            connection.sendall(f"{line}\r\n\r\n".encode("latin-1"))
            assert b" 400 " in connection.recv(100)
    assert SECRET not in api.process.log.read_text()


def test_no_odd_value_in_any_field_breaks_a_request(api):
    random = Random(0)
    odd = [
        None,
        "",
        " ",
        "\0",
        "\u200b",
        "😀",
        "。",
        0,
        -1,
        10**30,
        1e308,
        0.5,
        True,
        [],
        {},
        {"": 10**30},
        "null",
        "9" * 500,
    ]
    fields = ["user_id", "device_id", "width", "height", "context", "timestamp", "title", "description", "genre"]
    fields += ["creative_id", "campaign_id", "conversion_goal", "target_gender"]
    statuses = set()
    for _ in range(150):
        one = {"creative_id": 1, "title": "無料"} | {name: random.choice(odd) for name in random.sample(fields, 2)}
        statuses.add(api.ask("POST", PREDICT, one | {"candidates": [one]}).status)
        statuses.add(api.ask("POST", DRAFTS, {"creatives": [one], "explain": True}).status)
    assert statuses == {200, 400}


def test_the_document_lists_every_path(api):
    paths = api.ask("GET", "/openapi.json").json["paths"]
    assert paths.keys() >= {DRAFTS, PREDICT, "/v1/features", "/v1/scores", "/v1/scores/{creative_id}", "/status"}
    for path in (path for path, methods in paths.items() if "get" in methods and "{" not in path):
        assert api.ask("GET", path).status == 200, path


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:8080", "Origin": "http://localhost:8080"}, 200),
        ({"Host": "[::1]:8080"}, 200),
        ({"Host": "rebound.example:8080", "Origin": "http://rebound.example:8080"}, 403),
        ({"Host": "127.0.0.1.example"}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Host": "localhost:8080", "Origin": "http://localhost:3000"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_with_no_token_other_sites_are_refused(api, headers, status):
    assert api.ask("POST", PREDICT, {"candidates": [1]}, **headers).status == status
    assert api.ask("GET", "/v1/scores", **headers).status == status


def test_listening_beyond_loopback_needs_a_token(models):
    done = kikime("serve", "--model", models, "--host", "0.0.0.0", "--port", 0, status=2)
    assert "KIKIME_TOKEN" in done.stderr and done.stderr.count("\n") == 1


def test_a_token_guards_all_data_and_one_model_is_enough(serve_folder, models, tmp_path):
    shutil.copy(models / "impression-model.safetensors", tmp_path)
    with serve_folder(tmp_path, KIKIME_TOKEN="s3cret-token") as api:
        for path in ("/v1/scores", "/v1/scores/a", "/v1/models", "/status", "/openapi.json", "/health/../status"):
            for wrong in ("", "Bearer ", "Bearer s3cret-toke", "Basic s3cret-token", "Bearer é"):
                assert api.ask("GET", path, Authorization=wrong).status == 401
        assert api.ask("POST", PREDICT, {"candidates": [1]}).status == 401
        assert {api.ask("GET", path).status for path in ("/", "/health/live", "/health/ready")} == {200}
        headers = {"Authorization": "bearer s3cret-token", "Host": "kikime.example"}
        assert api.ask("POST", PREDICT, {"candidates": [1]}, **headers).status == 200
        refused = api.ask("POST", DRAFTS, {"creatives": [{"title": "a"}]}, **headers)
        assert refused.status == 409 and "no creative model" in refused.json["error"]
        assert "s3cret" not in api.ask("GET", "/status", **headers).body.decode() + api.process.log.read_text()


def test_a_folder_with_no_sound_model_is_refused(tmp_path):
    assert "there is no model" in kikime("serve", "--model", tmp_path, "--port", 0, status=2).stderr
    (tmp_path / "impression-model.safetensors").write_bytes(b"not a model")
    assert "damaged" in kikime("serve", "--model", tmp_path, "--port", 0, status=2).stderr

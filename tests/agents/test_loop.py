"""Messages in, scores out, through a real worker."""

import base64
import json
from pathlib import Path

import jsonschema

from tests.support.pipeline import Pipeline
from tests.support.streams import START, awkward_stream, click, conversion, creative, expected_counts, impression
from tests.support.waiting import wait_for
from workers.local.kafka import BuiltInKafka

SCHEMAS = Path(__file__).parents[2] / "docs" / "schemas"


def conform(messages, name):
    validator = jsonschema.Draft202012Validator(json.loads((SCHEMAS / f"{name}.json").read_text()))
    assert messages
    for message in messages:
        validator.validate(message)


def test_counts_are_exact_and_sending_everything_again_changes_nothing(pipeline):
    worker, stream = pipeline.worker(), awkward_stream(1, 4000)
    expected = expected_counts(stream)
    pipeline.produce(stream)
    pipeline.settle(expected)
    pipeline.produce(stream)
    pipeline.settle(expected)

    totals = [sum(column) for column in zip(*expected.values(), strict=True)]
    for role, total in zip(("impressions", "clicks", "conversions"), totals, strict=True):
        assert worker.metric("kikime_events_total", type=role, outcome="counted") == total
        assert worker.metric("kikime_events_total", type=role, outcome="duplicate") > 0
    assert worker.metric("kikime_events_total", type="clicks", outcome="late") > 0
    conform(pipeline.scores().values(), "score")
    for name, score in pipeline.scores().items():
        assert (score["predicted"], score["model_version"], score["highlights"]) == (None, None, [])
        sequences = [earlier["sequence"] for earlier in pipeline.history if earlier["creative_id"] == name]
        assert sequences == sorted(set(sequences))


def test_unreadable_messages_are_dead_lettered_and_their_batch_goes_on(pipeline):
    secret = "203.0.113.77"
    bad = {
        "`$.timestamp`": impression(3, "a", secret)[1],
        "`creative_id`": {"impression_id": 4, "timestamp": START},
        "`$.width`": impression(5, "a", width=secret)[1],
        "UTF-8": b'{"impression_id": "\xff"}',
        "larger than 256 KB": impression(6, "a", padding="x" * 300_000)[1],
        "nested deeper": b'{"a":' + b"[" * 500 + b"]" * 500 + b"}",
        "empty": None,
    }
    events = [impression(1, "a"), *(("impressions", body) for body in bad.values()), impression(2, "a"), click("2")]
    pipeline.produce([creative("a"), *((*event, "one partition") for event in events)])
    pipeline.worker()
    pipeline.settle({"a": (2, 1, 0)})

    letters = sorted(pipeline.dead_letters(), key=lambda letter: letter["offset"])
    conform(letters, "dead-letter")
    assert [letter["offset"] for letter in letters] == list(range(1, 8))
    for letter, words in zip(letters, bad, strict=True):
        assert words in letter["reason"] and secret not in letter["reason"]
    assert base64.b64decode(letters[3]["value_base64"]) == bad["UTF-8"]
    assert [letter["truncated"] for letter in letters].count(True) == 1


def test_a_retired_creative_gets_a_tombstone_and_later_events_do_not_revive_it(pipeline):
    pipeline.worker()
    pipeline.produce([creative("old"), creative("kept"), impression(1, "old")])
    pipeline.settle({"old": (1, 0, 0), "kept": (0, 0, 0)})
    pipeline.produce([("creatives", None, "old")])
    wait_for(lambda: "old" not in pipeline.scores())
    pipeline.produce([impression(2, "old"), impression(3, "kept")])
    pipeline.settle({"old": None, "kept": (1, 0, 0)})
    pipeline.produce([creative("old")])
    pipeline.settle({"old": (2, 0, 0)})


def test_an_existing_feed_with_its_own_names_and_one_topic_is_counted(kafka, redis, tmp_path):
    feed = tmp_path / "feed.toml"
    feed.write_text(
        '[type]\nfield = "event.kind"\n'
        'impressions = ["view"]\nclicks = ["tap"]\nconversions = ["buy"]\nignore = ["bid"]\n'
        + "".join(
            f'[{role}]\nimpression_id = ["request", "slot"]\ntimestamp = "event.at"\n{more}'
            for role, more in (("impressions", 'creative_id = "ad.id"\n'), ("clicks", ""), ("conversions", ""))
        )
    )
    topics = dict.fromkeys(("impressions_topic", "clicks_topic", "conversions_topic"), f"adserver-{tmp_path.name}")
    with Pipeline(kafka, redis.url, tmp_path, feed=feed, **topics) as pipeline:
        pipeline.worker()
        kinds = [("buy", 1), ("view", 1), ("view", 2), ("bid", 3), ("tap", 1), ("wave", 1)]
        events = [{"request": "r", "slot": n, "ad": {"id": 7}, "event": {"kind": k, "at": START}} for k, n in kinds]
        pipeline.produce([creative(7), *(("impressions", event) for event in events)])
        pipeline.settle({"7": (2, 1, 1)})
        assert ["event.kind" in letter["reason"] for letter in wait_for(pipeline.dead_letters)] == [True]


def test_the_built_in_cluster_carries_the_loop_too(redis, tmp_path):
    with BuiltInKafka() as kafka, Pipeline(kafka, redis.url, tmp_path) as pipeline:
        file = tmp_path / "messages.jsonl"
        messages = [creative("a"), impression(1, "a"), click(1), conversion(1)]
        file.write_text("".join(json.dumps(body | {"type": role[:-1]}) + "\n" for role, body in messages))
        pipeline.worker()
        pipeline.run("send", file)
        pipeline.settle({"a": (1, 1, 1)})
        assert json.loads(pipeline.run("scores", "--format", "jsonl").stdout)["counts"]["conversions"] == 1

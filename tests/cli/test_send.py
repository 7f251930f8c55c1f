import gzip
import json
from pathlib import Path

import pytest

from schemas.errors import UserError
from tests.support.streams import awkward_stream, click, creative, expected_counts, impression
from workers.sending.files import open_source
from workers.settings import Settings

AVAZU = Path(__file__).parents[3] / "shared" / "data" / "avazu.csv.gz"


def lines(messages, typed=False):
    return "".join(json.dumps(body | ({"type": role[:-1]} if typed else {})) + "\n" for role, body in messages)


def read(path, role=None, **settings):
    lots = open_source(Settings(**settings), path, role).lots()
    return [(lot.role, json.loads(value)) for lot in lots for value in lot.values]


def test_files_of_messages_are_counted_once_however_often_they_are_sent(pipeline, tmp_path):
    stream = awkward_stream(2, 500)
    mixed, clicks = tmp_path / "mixed.jsonl.gz", tmp_path / "2027-01-04-clicks.jsonl"
    mixed.write_bytes(gzip.compress(lines((m for m in stream if m[0] != "clicks"), typed=True).encode()))
    clicks.write_text(lines(m for m in stream if m[0] == "clicks"))
    pipeline.worker()
    pipeline.run("send", mixed, clicks, clicks)
    pipeline.settle(expected_counts(stream))


def test_a_log_gets_placeholders_only_for_creatives_that_nobody_has_published(pipeline, tmp_path):
    log = tmp_path / "log.csv"
    log.write_text("id,click,hour,C14,C15,C16\n1,1,14102100,7,320,50\n2,0,14102100,8,320,50\n3,0,14102100,9,320,50\n")
    pipeline.produce([creative(7, "本物"), creative(9), ("creatives", None, "9")])
    pipeline.worker()
    pipeline.run("send", log)
    pipeline.settle({"7": (1, 1, 0), "8": (1, 0, 0), "9": None})
    assert pipeline.scores()["7"]["title"] == "本物"


@pytest.mark.skipif(not AVAZU.exists(), reason="the Avazu sample is not beside the checkout")
def test_the_avazu_sample_adds_up_and_a_second_sending_changes_nothing(pipeline, apache_kafka):
    pipeline.worker()
    for _ in range(2):
        pipeline.run("send", AVAZU)
        pipeline.settle({})
        counts = pipeline.counts().values()
        assert (len(counts), *map(sum, zip(*counts, strict=True))) == (345, 32_490, 5_655, 0)


def test_a_topic_outside_the_prefix_needs_yes(pipeline, apache_kafka, tmp_path):
    (file := tmp_path / "clicks.jsonl").write_text(lines([click(1)]))
    assert "--yes" in pipeline.run("send", file, clicks_topic="theirs.clicks", status=2).stderr
    assert "1 clicks" in pipeline.run("send", file, "--yes", clicks_topic="theirs.clicks").stderr


def test_a_file_with_a_mark_blank_lines_and_any_line_ends_reads_like_a_clean_one(tmp_path):
    messages = [creative("a"), impression(1, "a"), impression(2, "a")]
    for end in ("\r\n", "\r", "\n\n"):
        (file := tmp_path / "export.txt").write_text("\ufeff" + lines(messages).replace("\n", end).strip(), newline="")
        assert read(file) == messages


@pytest.mark.parametrize(
    ("name", "text", "named"),
    [
        ("events.jsonl", lines([impression(1, "a"), click(1)]), "line 2: cannot tell"),
        ("impressions-and-clicks.jsonl", lines([click(1)]), "line 1: cannot tell"),
        ("events.jsonl", lines([("", impression(1, "a")[1] | {"type": "bid"})]), "line 1: cannot tell"),
        ("clicks.jsonl", "\n" + lines([click(1), click(2, "soon")]), r"line 3: .*timestamp"),
        ("clicks.jsonl", lines([click(1)]) + '{"impression_id": 2, "time', "line 2"),
        ("clicks.jsonl", "# Exported today\n" + lines([click(1)]), "line 1: JSON is malformed"),
        ("clicks.jsonl", "", "empty"),
    ],
)
def test_a_bad_line_is_named_before_anything_is_sent(tmp_path, name, text, named):
    (file := tmp_path / name).write_text(text)
    with pytest.raises(UserError, match=named):
        open_source(Settings(), file, None)


def test_events_for_a_mixed_topic_are_given_their_type(tmp_path):
    (file := tmp_path / "x.jsonl").write_text(lines([click(1)]))
    assert read(file, "clicks", clicks_topic="all", impressions_topic="all") == [
        ("clicks", click(1)[1] | {"type": "click"})
    ]

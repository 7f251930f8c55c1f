import csv
import io
import json

import pytest

from tests.support.pipeline import Pipeline
from tests.support.streams import click, creative, impression
from workers.local.process import Process
from workers.local.stack import KIKIME, only

TITLES = {"strong": "=HYPERLINK(1)", "weak": "\x1b[2J消える", "other": "別の広告"}


@pytest.fixture(scope="module")
def scored(kafka, redis, tmp_path_factory):
    with Pipeline(kafka, redis.url, tmp_path_factory.mktemp("scores")) as pipeline:
        pipeline.worker()
        pipeline.produce(
            [creative(name, TITLES[name], campaign_id="spring", genre="games") for name in ("strong", "weak")]
        )
        pipeline.produce([creative("other", TITLES["other"], target_gender="female")])
        for name, clicks in (("strong", 200), ("weak", 20), ("other", 100)):
            pipeline.produce(
                [*(impression(f"{name}{n}", name) for n in range(1000)), *(click(f"{name}{n}") for n in range(clicks))]
            )
        pipeline.settle({"strong": (1000, 200, 0), "weak": (1000, 20, 0), "other": (1000, 100, 0)})
        yield pipeline


def listed(pipeline, *options):
    return list(map(json.loads, pipeline.run("scores", "--format", "jsonl", *options).stdout.splitlines()))


def test_the_best_comes_first_with_its_chance_of_leading_its_campaign(scored):
    assert [(s["creative_id"], round(s["probability_best"], 2)) for s in listed(scored)] == [
        ("strong", 1),
        ("other", 1),
        ("weak", 0),
    ]


@pytest.mark.parametrize(
    ("options", "names"),
    [
        (["--campaign", "spring", "--genre", "games"], ["strong", "weak"]),
        (["--gender", "female"], ["other"]),
        (["--genre", "none"], []),
    ],
)
def test_filters(scored, options, names):
    assert [score["creative_id"] for score in listed(scored, *options)] == names


def test_text_stays_text_in_a_spreadsheet_and_a_terminal(scored):
    text = scored.run("scores", "--format", "csv").stdout
    rows = list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))
    assert text.startswith("\ufeff") and (rows[0]["title"], rows[0]["clicks"]) == ("'=HYPERLINK(1)", "200")
    table = scored.run("scores").stdout
    assert "消える" in table and "\x1b" not in table


@pytest.mark.parametrize("form", ["jsonl", "csv", "table"])
def test_following_prints_a_change_as_it_comes(scored, tmp_path, form):
    command = [*KIKIME, "scores", "--follow", "--format", form]
    with Process("scores", command, tmp_path / "out", only(scored.variables)) as following:
        following.wait_for_output("strong")
        scored.produce([creative("other", TITLES["other"], target_gender="female", campaign_id=f"moved-{form}")])
        following.wait_for_output(f"moved-{form}")
        assert following.output().count("strong") == 1

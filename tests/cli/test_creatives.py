import json
import sys
from pathlib import Path

import msgspec
import numpy as np
import polars as pl
import pytest

from model.simulation.ads import simulate_ads, simulate_totals
from schemas.scores import Score
from workers.cli.main import main

ADS = simulate_ads(120)
BRIEFLY = "--epochs 1 --units 4"


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KIKIME_ENCODER", "none")
    monkeypatch.setenv("KIKIME_CACHE", "cache")
    rows = [msgspec.to_builtins(creative) | msgspec.to_builtins(totals) for creative, totals in simulate_totals(ADS)]
    table = pl.DataFrame(rows).drop("placeholder")
    table.write_csv("ads.csv")
    table.head(8).write_csv("few.csv")
    table.drop("impressions", "clicks", "conversions").write_csv("drafts.csv")
    table.select("campaign_id", "title", "impressions", "clicks").head(60).write_csv("clicks.csv")
    table.with_columns(clicks=0, conversions=0).write_csv("unclicked.csv")

    def run(arguments):
        monkeypatch.setattr(sys, "argv", ["kikime", "creatives", *arguments.split()])
        with pytest.raises(SystemExit) as end:
            main()
        return end.value.code or 0, *capsys.readouterr()

    return run


def test_predict_prints_a_score_message_for_each_row_in_order(run):
    assert run("train ads.csv --out model")[:2] == (0, "")
    pl.read_csv("drafts.csv").drop("campaign_id").write_csv("drafts.csv")
    status, printed, _ = run("predict drafts.csv --model model")
    scores = msgspec.json.Decoder(Score).decode_lines(printed)
    assert (status, [score.creative_id for score in scores]) == (0, [ad.creative.creative_id for ad in ADS])
    assert all(score.highlights and score.model_version == "model" for score in scores)
    assert np.corrcoef([score.score for score in scores], [ad.score for ad in ADS])[0, 1] > 0.7


def test_published_rates_are_fair_under_simpsons_paradox(run):
    """In every campaign "luxury" loses, but it mostly runs in those where everything is clicked."""
    rows = [
        (
            campaign,
            f"{word} shoes {number}",
            10_000,
            round((600 if campaign % 2 else 100) * (1 - 0.25 * (word == "luxury"))),
        )
        for campaign in range(40)
        for number, word in enumerate(["luxury", *["luxury" if campaign % 2 else "everyday"] * 4, "everyday"])
    ]
    pl.DataFrame(rows, ["campaign_id", "title", "impressions", "clicks"], orient="row").write_csv("paradox.csv")
    Path("new.csv").write_text("title\nluxury shoes 2\neveryday shoes 2\n")
    run("train paradox.csv --out model")
    luxury, everyday = map(json.loads, run("predict new.csv --model model")[1].splitlines())
    assert luxury["ctr"]["mean"] < 0.9 * everyday["ctr"]["mean"] and luxury["score"] < 0.9 * everyday["score"]


def test_without_its_encoder_train_says_so_and_uses_words(run, tmp_path):
    status, _, said = run(f"train few.csv --out model --encoder {tmp_path / 'absent'}")
    assert status == 0 and "Encoder: none (word-level model)" in said and "Encoder problem:" in said
    assert run("predict few.csv --model model")[0] == 0


def test_evaluate_prints_the_papers_tables_and_saves_a_plot(run):
    status, printed, progress = run(f"evaluate ads.csv {BRIEFLY}")
    tables = {block.split(".")[0].split()[-1]: block.splitlines()[2:] for block in printed.split("\n\n")[1:5]}
    assert (status, {number: len(rows) for number, rows in tables.items()}) == (0, {"2": 9, "3": 8, "4": 6, "5": 6})
    pairs = {row.split()[0]: row for row in printed.split("\n\n")[5].splitlines()}
    assert "50.0 ± 0.0" in pairs["Random"] and float(pairs["Default"].split()[2]) > 70
    assert "100%" in progress
    assert Path("creatives-evaluation.png").read_bytes().startswith(b"\x89PNG")


def test_evaluate_compares_clicks_where_there_are_no_conversions(run):
    result = json.loads(run(f"evaluate clicks.csv {BRIEFLY} --heads 2 --format json --plot a/b.svg")[1])
    assert (result["outcome"], result["preset"]["heads"], sum(result["fold_sizes"])) == ("clicks", 2, 60)
    assert {each["task"] for each in result["results"]} == {"single"}
    assert all(len(each["figures"]["mse"]) == 5 for each in result["results"])
    assert "<svg" in Path("a/b.svg").read_text()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("train absent.csv --out model", "absent.csv"),
        ("train drafts.csv --out model", "needs impressions and clicks"),
        ("train unclicked.csv --out model", "nothing to learn"),
        ("train few.csv --out ads.csv", "Cannot write"),
        ("train ads.csv --out model --user-dictionary ads.csv", "not a MeCab user dictionary"),
        ("predict drafts.csv --model absent", "Cannot read a creative model"),
        ("evaluate drafts.csv", "needs impressions and clicks"),
        ("evaluate unclicked.csv", "Too few campaigns have clicks"),
        ("evaluate few.csv", "needs 5 shown campaigns"),
        ("evaluate ads.csv --plot plot.doc", ".png"),
        ("evaluate ads.csv --vectors absent.txt", "Cannot read word vectors"),
        ("evaluate ads.csv --epochs 0", "--epochs"),
    ],
)
def test_a_mistake_gets_one_line_that_names_the_cause(run, arguments, cause):
    status, printed, said = run(arguments)
    assert (status, printed) == (2, "")
    assert said.splitlines()[-1].startswith("kikime: ") and cause in said.splitlines()[-1]

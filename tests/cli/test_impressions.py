import json
import sys

import numpy as np
import pytest

from benchmarks.impression_users import simulate
from workers.cli.main import main


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    log = simulate(1200).drop("true_rate")
    log.write_csv("log.csv")
    log.drop("click").write_csv("unlabelled.csv")
    log.filter(click=0).write_csv("unclicked.csv")
    log.clear().write_csv("empty.csv")
    (tmp_path / "cut.csv").write_text(log.write_csv() + "1,0\n")

    def run(arguments):
        monkeypatch.setattr(sys, "argv", ["kikime", "impressions", *arguments.split()])
        with pytest.raises(SystemExit) as end:
            main()
        return end.value.code or 0, *capsys.readouterr()

    return run


def test_predict_prints_a_probability_a_row_whatever_the_labels(run):
    assert run("train log.csv --out model")[:2] == (0, "")
    status, printed, _ = run("predict unlabelled.csv --model model")
    probabilities = np.array(printed.splitlines(), float)
    assert (status, len(probabilities)) == (0, 1200)
    assert ((probabilities > 0) & (probabilities < 1)).all()
    assert run("predict log.csv --model model")[1] == printed
    assert run("predict empty.csv --model model")[:2] == (0, "")


def test_evaluate_prints_the_papers_table_and_saves_a_plot(run, tmp_path):
    status, printed, _ = run("evaluate log.csv --iterations 2 --paper-rows 200")
    header, *rows = (line.split() for line in printed.splitlines()[-7:])
    assert (status, header) == (0, ["Model", "1", "2", "Log", "loss", "AUC", "Pred/obs"])
    assert [row[0] for row in rows] == ["Constant", "Default", "LR", "BP", "RNN", "LSTM"]
    assert (tmp_path / "impressions-evaluation.png").read_bytes().startswith(b"\x89PNG")

    result = json.loads(run("evaluate log.csv --iterations 2 --paper-rows 200 --format json --plot a/b.svg")[1])
    assert [f"{model['log_loss']:.4f}" for model in result["results"]] == [row[3] for row in rows]
    assert "<svg" in (tmp_path / "a" / "b.svg").read_text()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("train absent.csv --out model", "absent.csv: No such file"),
        ("train unlabelled.csv --out model", "no click column"),
        ("train unclicked.csv --out model", "both outcomes are needed"),
        ("train empty.csv --out model", "both outcomes are needed"),
        ("train log.csv --out log.csv", "Cannot write"),
        ("train log.csv --out model --timezone Mars/Olympus", "Mars/Olympus"),
        ("predict log.csv --model absent", "Cannot read"),
        ("predict cut.csv --model model", "line 1202"),
        ("evaluate empty.csv", "both outcomes are needed"),
        ("evaluate log.csv --plot plot.txt", "must end in"),
        ("evaluate .", "not a regular file"),
    ],
)
def test_a_mistake_gets_one_line_and_loses_no_model(run, tmp_path, arguments, cause):
    run("train log.csv --out model")
    saved = {path: path.read_bytes() for path in (tmp_path / "model").iterdir()}
    status, printed, errors = run(arguments)
    assert (status, printed, errors.count("\n")) == (2, "", 1)
    assert cause in errors
    assert {path: path.read_bytes() for path in (tmp_path / "model").iterdir()} == saved

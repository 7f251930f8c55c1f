"""The manual names only what exists, and everything that ops must know."""

import re
from dataclasses import fields
from pathlib import Path

import pytest
import yaml

from workers.settings import Settings, variable_of

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
ALERTS = yaml.safe_load((ROOT / "ops/alerts.yml").read_text())["groups"][0]["rules"]


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text()


def metrics_in(text):
    return set(re.findall(r"\bkikime_[a-z_]+", text))


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_every_link_leads_somewhere(path):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", path.read_text()):
        found = path.parent / (target or path.name)
        assert found.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", found.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_every_setting_is_listed_with_its_default():
    listed = dict(re.findall(r"(?m)^\| `(KIKIME_\w+)` \|(?: `(.*?)`)? \|", page("commands")))
    assert listed == {variable_of(each.name): each.metadata["default"] or "" for each in fields(Settings)}


def test_the_readme_shows_the_tested_producer():
    example = (ROOT / "examples/produce_creative.py").read_text().split("\n\n", 1)[1]
    assert f"```python\n{example}```" in PAGES[0].read_text()


def test_every_alert_has_an_action():
    assert re.findall(r"(?m)^## (Kikime\w+)", page("runbook")) == [rule["alert"] for rule in ALERTS]


def test_every_fault_names_a_test_that_exists():
    tests = "".join(path.read_text() for path in (ROOT / "tests").rglob("test_*.py"))
    named = re.findall(r"`(test_\w+)`", page("faults"))
    assert named and [name for name in named if f"def {name}(" not in tests] == []


def test_the_listed_metrics_are_those_of_a_worker_and_the_alerts_use_no_other(pipeline):
    # Calibration is absent until there are clicks to judge by.
    exported = metrics_in(pipeline.worker().get("/metrics")[1]) | {"kikime_calibration"}
    assert metrics_in(page("operations")) == exported
    assert metrics_in(" ".join(rule["expr"] for rule in ALERTS)) <= exported

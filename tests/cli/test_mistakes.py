"""A user's mistake gets one line and exit status 2."""

import subprocess
import sys
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from tests.support.pipeline import kikime
from workers.cli.creatives import _end_of_report
from workers.local.process import free_port
from workers.settings import Settings


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("worker --click-window soon", "KIKIME_CLICK_WINDOW"),
        ("worker --scores-topic theirs", "--yes"),
        ("worker --scores-topic kikime.creatives", "cannot share"),
        ("worker --kafka-password hunter2", "KIKIME_KAFKA_SECURITY"),
        ("trainer --redis http://:hunter2@127.0.0.1", "KIKIME_REDIS"),
        ("models list --redis redis://:hunter2@127.0.0.1:{port}", "cannot use Redis"),
        ("scores --kafka 127.0.0.1:{port}", "cannot use Kafka"),
        ("scores --format xml", "xml"),
        ("send missing.jsonl", "missing.jsonl"),
        ("users erase", "--user-id"),
        ("dance", "dance"),
    ],
)
def test_one_line_names_the_cause_and_no_secret(arguments, named):
    closed = {"KIKIME_KAFKA": f"127.0.0.1:{free_port()}", "KIKIME_REDIS": f"redis://127.0.0.1:{free_port()}"}
    done = kikime(*arguments.format(port=free_port()).split(), variables=closed, status=2)
    assert len(done.stderr.splitlines()) == 1 and named in done.stderr and "hunter2" not in done.stderr
    assert not done.stdout


def test_looking_at_an_empty_redis_does_not_make_a_state(redis):
    for _ in range(2):
        assert "no state" in kikime("models", "list", "--redis", redis.url, "--prefix", "unused", status=2).stderr


def test_help_imports_nothing_heavy():
    heavy = {"numpy", "torch", "polars", "redis", "kafka", "aiohttp"}
    code = f"import sys, workers.cli.main; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(
    ("text", "end"),
    [
        ("2025-03-31", "2025-03-31T15:00"),
        ("2025-03-31T00:00", "2025-03-30T15:00"),
        ("2025-03-31T09:30Z", "2025-03-31T09:30"),
    ],
)
def test_a_report_until_a_date_covers_that_day_in_the_time_zone(text, end):
    assert _end_of_report(text, Settings(timezone=ZoneInfo("Asia/Tokyo"))) == datetime.fromisoformat(end).replace(
        tzinfo=UTC
    )

import numpy as np
import polars as pl
import pytest

from benchmarks.impression_users import simulate
from model.impressions.features import Features
from model.impressions.log import read_log
from model.impressions.spool import spooled


@pytest.fixture
def save(tmp_path):
    """Writes a frame, text or bytes as a log."""

    def save(content, name="log.csv"):
        content = content.write_csv() if isinstance(content, pl.DataFrame) else content
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.fixture(scope="session")
def featurise():
    def featurise(path):
        with spooled(read_log(path)) as spool:
            features, labels = zip(*spool.batches(), strict=True)
        return Features.concatenate(features), np.concatenate(labels)

    return featurise


@pytest.fixture(scope="session")
def random_log():
    """Few users, creatives and hours, so that they recur; any optional value may be missing."""

    def random_log(seed, rows=300):
        random = np.random.default_rng(seed)

        def pick(*values):
            return [values[position] for position in random.integers(len(values), size=rows)]

        return pl.DataFrame(
            {
                "id": range(rows),
                "click": pick(0, 0, 1),
                "hour": sorted(pick(14102100, 14102101, 14102123, 14102207)),
                "user_id": pick(None, None, None, "0", "u1"),
                "device_ip": pick(None, "10.0.0.1", "u1"),
                "device_id": pick(None, "a99f214a", "u1"),
                "device_model": pick(None, "Pixel 9"),
                "C14": pick("7", "8", "春"),
                "C15": pick(None, 0, 320, 320),
                "C16": pick(None, 50, 250),
                "site_id": pick(None, "a", "b,c", 'say "hi"', "two\nlines"),
                "App ID": pick(None, "1", "1.0", "ニュース"),
                "banner_pos": pick(None, 0, 1),
            }
        )

    return random_log


@pytest.fixture(scope="session")
def tiring_users(tmp_path_factory, featurise):
    """The features, labels and true rates of simulated users."""
    log, path = simulate(40_000, seed=1), tmp_path_factory.mktemp("users") / "log.csv"
    log.drop("true_rate").write_csv(path)
    return *featurise(path), log["true_rate"].to_numpy()

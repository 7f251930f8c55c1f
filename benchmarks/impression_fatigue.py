"""How much of the gap from a constant to the true rates the model closes on simulated users who tire of ads.

    python -m benchmarks.impression_fatigue

It trains on the first three quarters of each log. Losses on the last are expected ones, taken against the true rates.
Each figure is the mean and the range of three logs.
"""

import math
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.impression_users import simulate
from model.impressions.features import Features, with_counts
from model.impressions.log import read_log
from model.impressions.metrics import log_loss
from model.impressions.spool import spooled
from model.impressions.training import train_in_memory

HALF_LIVES = {"lasts": math.inf, "halves daily": 24.0}
SEEDS = (101, 102, 103)  # No setting is chosen on these.


def features_of(log: pl.DataFrame) -> Features:
    with tempfile.TemporaryDirectory() as folder:
        log.drop("true_rate").write_csv(path := Path(folder, "log.csv"))
        with spooled(read_log(path)) as spool:
            return Features.concatenate([features for features, _ in spool.batches()])


def gaps_closed(log: pl.DataFrame) -> list[float]:
    """Without the user's counts, and with them."""
    split = len(log) * 3 // 4
    features, clicked = features_of(log), log["click"].to_numpy().astype(np.bool_)[:split]
    truth = log["true_rate"].to_numpy()[split:]
    worst, best = log_loss(truth, clicked.mean()), log_loss(truth, truth)
    predictions = (
        train_in_memory(seen.take(slice(split)), clicked).predict(seen.take(slice(split, None)))
        for seen in (with_counts(features, 0, 0), features)
    )
    return [(worst - log_loss(truth, predicted)) / (worst - best) for predicted in predictions]


def main() -> None:
    print(f"{'Fatigue':<14}{'Rows':>10}{'No history':>24}{'History':>24}")
    for name, half_life in HALF_LIVES.items():
        for rows in (100_000, 1_000_000):
            shares = np.array([gaps_closed(simulate(rows, seed, half_life)) for seed in SEEDS])
            cells = (f"{each.mean():.1%} ({each.min():.1%}-{each.max():.1%})" for each in shares.T)
            print(f"{name:<14}{rows:>10,}" + "".join(f"{cell:>24}" for cell in cells))


if __name__ == "__main__":
    main()

"""How much of the gap from a constant to the true rates the model closes on simulated users who tire of ads.

    python -m benchmarks.impression_fatigue

It trains on the first three quarters of each log. Losses on the last are expected ones, taken against the true rates.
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


def features_of(log: pl.DataFrame) -> Features:
    with tempfile.TemporaryDirectory() as folder:
        log.drop("true_rate").write_csv(path := Path(folder, "log.csv"))
        with spooled(read_log(path)) as spool:
            return Features.concatenate([features for features, _ in spool.batches()])


def main() -> None:
    print(f"{'Fatigue':<14}{'Rows':>10}{'Constant':>10}{'True':>8}{'No history':>18}{'History':>18}")
    for name, half_life in HALF_LIVES.items():
        for rows in (100_000, 1_000_000):
            log, split = simulate(rows, half_life=half_life), rows * 3 // 4
            features, clicked = features_of(log), log["click"].to_numpy().astype(np.bool_)[:split]
            truth = log["true_rate"].to_numpy()[split:]
            worst, best = log_loss(truth, clicked.mean()), log_loss(truth, truth)
            line = f"{name:<14}{rows:>10,}{worst:>10.4f}{best:>8.4f}"
            for seen in (with_counts(features, 0, 0), features):
                model = train_in_memory(seen.take(slice(split)), clicked)
                loss = log_loss(truth, model.predict(seen.take(slice(split, None))))
                line += f"{loss:>10.4f} ({(worst - loss) / (worst - best):.1%})"
            print(line)


if __name__ == "__main__":
    main()

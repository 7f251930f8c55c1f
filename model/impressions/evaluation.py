"""The comparison of models: trained on the first three quarters of a log, scored on the same rows of the last."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score

from model.hashing import NO_USER
from model.impressions.columns import user_keys
from model.impressions.log import read_log
from model.impressions.metrics import log_loss
from model.impressions.offline import require_both_outcomes
from model.impressions.paper import NETWORKS
from model.impressions.paper_features import FILTERED, is_frequent, scaled_features
from model.impressions.paper_training import PaperModel, windows_of
from model.impressions.spool import spooled
from model.impressions.training import train

CHECKPOINTS = 6
# Of a longer log, a sample of whole users is scored. The paper's networks train on whole users too, but fewer.
SAMPLE_ROWS = 200_000
# If the paper's filter leaves fewer rows than this, it is not applied.
MIN_FILTERED_ROWS = 200


@dataclass(frozen=True)
class Result:
    """`curve` holds the log loss at each checkpoint. The other figures are those of the finished model."""

    name: str
    curve: list[float]
    log_loss: float
    auc: float
    predicted_over_observed: float
    # Mean prediction and click rate in each tenth of the rows, by prediction.
    calibration: list[tuple[float, float]]


@dataclass(frozen=True)
class Evaluation:
    train_rows: int
    test_rows: int
    scored_rows: int
    paper_rows: int
    filtered: bool
    checkpoints: list[int]
    results: list[Result]


def evaluate(
    path: Path, timezone: str, iterations: int, paper_rows: int, report: Callable[[str], None] = lambda _: None
) -> Evaluation:
    read = partial(read_log, path, timezone, labels=True)
    with spooled(read()) as spool:
        rows, split = len(spool), len(spool) * 3 // 4
        clicks = sum(int(labels.sum()) for _, labels in spool.batches(0, split))
        require_both_outcomes(f"{path}, first three quarters", split, clicks)
        sample, positions, users = _sample(read(), max(SAMPLE_ROWS, 2 * paper_rows) / rows)
        labels, test = sample["click"].to_numpy(), positions >= split
        require_both_outcomes(f"{path}, last quarter", int(test.sum()), int(labels[test].sum()))
        report("Training the default model")
        model = train(partial(spool.batches, 0, split), split, clicks)
        predicted, first = [], split
        for features, _ in spool.batches(split):
            wanted = positions[(positions >= first) & (positions < first + len(features))]
            predicted.append(model.predict(features.take(wanted - first)))
            first += len(features)
    results = [
        _result("Constant", [], labels[test], np.full(test.sum(), clicks / split)),
        _result("Default", [], labels[test], np.concatenate(predicted)),
    ]

    training = ~test & is_frequent(sample, _frequencies(read(), sample, split))
    filtered = bool(training.sum() >= MIN_FILTERED_ROWS)
    training = training if filtered else ~test
    training[np.flatnonzero(training)[np.argsort(users[training], kind="stable")][paper_rows:]] = False
    inputs = scaled_features(sample, training)
    times = sample["timestamp"].fill_null(0).to_numpy()
    train_windows, test_windows = windows_of(users, times, training), windows_of(users, times, np.ones_like(test))
    test_windows = test_windows[test[test_windows.max(axis=1)]]
    checkpoints = sorted({-(-iterations * step // CHECKPOINTS) for step in range(1, CHECKPOINTS + 1)})
    for name in NETWORKS:
        network, curve = PaperModel(name, inputs, clicks / split), []
        for iteration in range(1, iterations + 1):
            network.iterate(train_windows, labels)
            if iteration in checkpoints:
                probabilities = network.predict(test_windows)[test]
                curve.append(log_loss(labels[test], probabilities))
                report(f"{name}, iteration {iteration}: {curve[-1]:.4f}")
        results.append(_result(name, curve, labels[test], probabilities))
    return Evaluation(split, rows - split, int(test.sum()), int(training.sum()), filtered, checkpoints, results)


def _sample(chunks: Iterator[pl.DataFrame], share: float) -> tuple[pl.DataFrame, NDArray[np.int64], NDArray[np.uint64]]:
    """Rows chosen by user, their positions in the log, and their users; a row with no user is one of its own."""
    frames, positions, users, first = [], [], [], 0
    for chunk in chunks:
        keys = user_keys(chunk, seed=0)
        keys = np.where(keys == NO_USER, pl.int_range(first, first + len(chunk), eager=True).hash().to_numpy(), keys)
        # The limit holds even if one user has most of the log.
        chosen = np.flatnonzero(keys / 2.0**64 <= share)[: int(2 * share * len(chunk)) + 1]
        # A copy, since gathered text would keep the whole chunk in memory.
        frames.append(pl.read_ipc(chunk[chosen].write_ipc(None, compat_level=pl.CompatLevel.oldest()).getvalue()))
        positions.append(first + chosen)
        users.append(keys[chosen])
        first += len(chunk)
    return pl.concat(frames), np.concatenate(positions), np.concatenate(users)


def _frequencies(chunks: Iterator[pl.DataFrame], sample: pl.DataFrame, split: int) -> dict[str, pl.DataFrame]:
    """How often each of the sample's device values occurs in all the training rows."""
    totals = {name: sample.select(pl.col(name).unique(), count=pl.lit(0, pl.Int64)) for name in FILTERED}
    for chunk in chunks:
        for name, total in totals.items():
            both = total.join(chunk.head(split).group_by(name).len(), on=name, how="left")
            totals[name] = both.select(name, pl.col("count") + pl.col("len").fill_null(0))
        if (split := split - len(chunk)) <= 0:
            break
    return totals


def _result(name: str, curve: list[float], labels: NDArray[np.bool_], probabilities: NDArray[np.float64]) -> Result:
    tenths = np.array_split(np.argsort(probabilities), min(10, len(labels)) if np.ptp(probabilities) else 1)
    return Result(
        name,
        curve,
        log_loss(labels, probabilities),
        float(roc_auc_score(labels, probabilities)),
        float(probabilities.mean() / labels.mean()),
        [(float(probabilities[rows].mean()), float(labels[rows].mean())) for rows in tenths],
    )

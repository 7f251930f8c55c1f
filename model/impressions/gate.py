"""Fine-tunes the default model on recorded traffic, and decides on the later traffic whether to serve it."""

import copy

import numpy as np
from numpy.typing import ArrayLike, NDArray

from model.impressions.default import TABLES, ImpressionModel
from model.impressions.features import ROW, Features, slices
from model.impressions.metrics import losses
from model.impressions.training import train_in_memory
from model.verdict import Verdict

LATER_SHARE = 0.25
MIN_NEW_ROWS = 500
MIN_OUTCOMES = 30
# Standard errors by which the first model must beat a constant.
FIRST_MARGIN = 1.0
# Adagrad slows without end. Capping its sums keeps a long-lived model able to follow the traffic.
MAX_SQUARES = 1000.0


def fine_tune(features: Features, labels: ArrayLike, serving: ImpressionModel | None) -> Verdict[ImpressionModel]:
    """Trains on the earlier rows that `serving` has not seen, and compares on the last quarter.

    Rows must be in order of arrival, and in the same order at each call. The last quarter is never trained on, so
    neither model has seen it. `serving` is not changed.
    """
    clicked = np.asarray(labels, np.bool_)
    split = len(clicked) - int(len(clicked) * LATER_SHARE)
    start = min(_rows_seen(features, serving), split)
    later = clicked[split:]
    figures = {"train_rows": float(split - start), "gate_rows": float(len(later)), "gate_clicks": float(later.sum())}
    if split - start < MIN_NEW_ROWS:
        return Verdict(
            None, "waiting", f"{split - start} new impressions to learn from; {MIN_NEW_ROWS} are needed.", figures
        )
    if min(later.sum(), (~later).sum()) < MIN_OUTCOMES:
        reason = f"The later traffic needs {MIN_OUTCOMES} clicked and {MIN_OUTCOMES} unclicked impressions."
        return Verdict(None, "waiting", reason, figures)

    candidate = train_in_memory(
        features.take(slice(start, split)), clicked[start:split], serving and _loosened(serving)
    )
    held_out = features.take(slice(split, None))
    predicted = _predict(candidate, held_out)
    tables = [getattr(candidate.machine, name) for name in TABLES]
    if not all(np.isfinite(values).all() for values in (predicted, candidate.shifted_logits, *tables)):
        return Verdict(None, "rejected", "The candidate has weights that are not finite.", figures)

    own, constant = losses(later, predicted), losses(later, later.mean())
    rival = constant if serving is None else losses(later, _predict(serving, held_out))
    figures |= {
        "log_loss": float(own.mean()),
        "constant_log_loss": float(constant.mean()),
        "predicted_over_observed": float(predicted.mean() / later.mean()),
    }
    if serving:
        figures["serving_log_loss"] = float(rival.mean())
    gain = rival - own
    needed = 0.0 if serving else FIRST_MARGIN * gain.std() / np.sqrt(len(gain))
    comparison = f"{own.mean():.5f} against {rival.mean():.5f} for {'the serving model' if serving else 'a constant'}"
    if gain.mean() > needed:
        return Verdict(candidate, "promoted", f"Log loss on later traffic is {comparison}.", figures)
    return Verdict(None, "rejected", f"No clear gain: log loss on later traffic is {comparison}.", figures)


def _rows_seen(features: Features, serving: ImpressionModel | None) -> int:
    """Learning the same rows at every call would overfit them."""
    last_rows = serving.summary.last_rows if serving else b""
    position = features.rows.tobytes().find(last_rows)
    return 0 if position < 0 else (position + len(last_rows)) // ROW.itemsize


def _loosened(serving: ImpressionModel) -> ImpressionModel:
    model = copy.deepcopy(serving)
    for name in TABLES:
        squares = getattr(model.machine, name)[:, -1]
        np.minimum(squares, MAX_SQUARES, out=squares)
    return model


def _predict(model: ImpressionModel, features: Features) -> NDArray[np.float64]:
    return np.concatenate([model.predict(features.take(part)) for part in slices(0, len(features))])

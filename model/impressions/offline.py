"""Training on a log file, and predicting for one."""

from collections.abc import Iterator
from datetime import UTC, tzinfo
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from model.impressions.default import ImpressionModel
from model.impressions.log import read_log
from model.impressions.spool import spooled
from model.impressions.training import train
from schemas.errors import UserError


def train_on_log(path: Path, timezone: tzinfo | str = UTC) -> ImpressionModel:
    with spooled(read_log(path, timezone, labels=True)) as spool:
        require_both_outcomes(f"{path}", len(spool), spool.clicks)
        return train(spool.batches, len(spool), spool.clicks)


def predict_log(path: Path, model: ImpressionModel, timezone: tzinfo | str = UTC) -> Iterator[NDArray[np.float64]]:
    """The whole log is checked before the first probability comes."""
    with spooled(read_log(path, timezone, labels=False)) as spool:
        for features, _ in spool.batches():
            yield model.predict(features)


def require_both_outcomes(what: str, rows: int, clicks: int) -> None:
    if not 0 < clicks < rows:
        raise UserError(f"{what}: {clicks:,} of {rows:,} impressions are clicked; both outcomes are needed")

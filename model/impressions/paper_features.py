"""Section 3.2 of Chen et al.: the filter on rare devices, `user_id`, `banner_size`, and scaling to [0, 1]."""

import mmh3
import numpy as np
import polars as pl
from numpy.typing import NDArray

from model.impressions.columns import Memo
from model.impressions.features import UNKNOWN_DEVICE
from model.impressions.log import context_columns

MIN_FREQUENCY = 10
FILTERED = ("device_ip", "device_id")


def paper_user_ids(rows: pl.DataFrame) -> pl.Series:
    """The first 8 characters of a hash of the device's IP, id and model, and the creative (C14)."""
    parts = (pl.col("device_ip"), pl.col("device_id").fill_null(UNKNOWN_DEVICE), pl.col("device_model"))
    joined = rows.select(pl.concat_str("user_id", *parts, "creative_id", ignore_nulls=True)).to_series()
    return pl.Series("user_id", [mmh3.hash_bytes(text).hex()[:8] for text in joined], pl.String)


def scaled_features(rows: pl.DataFrame, training: NDArray[np.bool_]) -> NDArray[np.float32]:
    """Every column but the id and the label as one number, scaled so that the training rows span [0, 1]."""
    banner_size = rows.select(pl.concat_str("width", "height", separator="x")).to_series()
    names = ["timestamp", "creative_id", "device_ip", "device_id", "device_model", *context_columns(rows)]
    columns = [*(_as_numbers(rows[name]) for name in names), _hashed(banner_size), _hashed(paper_user_ids(rows))]
    matrix = np.stack(columns, axis=1)
    low, span = matrix[training].min(axis=0), np.ptp(matrix[training], axis=0)
    return (((matrix - low) / np.where(span > 0, span, np.inf)).clip(0, 1)).astype(np.float32)


def is_frequent(rows: pl.DataFrame, frequencies: dict[str, pl.DataFrame]) -> NDArray[np.bool_]:
    """Whether both of a row's device values are in `frequencies` (value, count) often enough. Unknown is frequent."""
    common = {name: counts.filter(pl.col("count") >= MIN_FREQUENCY)[name] for name, counts in frequencies.items()}
    tests = (pl.col(name).is_null() | pl.col(name).is_in(values.implode()) for name, values in common.items())
    return rows.select(pl.all_horizontal(tests)).to_series().to_numpy()


def _as_numbers(values: pl.Series) -> NDArray[np.float64]:
    numbers = values.cast(pl.Int64, strict=False)
    if numbers.null_count() == values.null_count():
        return numbers.fill_null(0).cast(pl.Float64).to_numpy()
    return _hashed(values)


def _hashed(values: pl.Series) -> NDArray[np.float64]:
    return Memo().hashed(values, lambda text: mmh3.hash(text, signed=False)).astype(np.float64)

"""The features of a chunk of a log: the values of `hash_fields`, with each distinct value hashed once."""

from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl
from numpy.typing import NDArray

from model.hashing import NO_USER, banner_size
from model.impressions.features import ABSENT, NO_HOUR, Features, creative_token, hour_of_day, is_placement, token
from model.impressions.log import USER_COLUMNS, context_columns


def hash_chunk(chunk: pl.DataFrame) -> Features:
    names = context_columns(chunk)
    context = np.empty((len(chunk), len(names)), np.uint32)
    for position, name in enumerate(names):
        context[:, position] = hash_column(chunk[name], partial(token, name))
    sizes = chunk["width"].cast(pl.Int64) * 65_536 + chunk["height"]
    user, device, address = (chunk[name].is_not_null().to_numpy() for name in ("user_id", "device_id", "device_ip"))
    columns = {
        "creative": hash_column(chunk["creative_id"], creative_token),
        "size": hash_column(sizes, lambda size: banner_size(*divmod(size, 65_536))),
        "device_model": hash_column(chunk["device_model"], partial(token, "device_model")),
        "placement": context[:, np.array([is_placement(name) for name in names], bool)].sum(axis=1, dtype=np.uint32),
        "hour": NO_HOUR if chunk["timestamp"].has_nulls() else hour_of_day(chunk["timestamp"].to_numpy()),
        "identity": 4 * user + 2 * device + address,
    }
    return Features.from_columns(columns, context)


def hash_column(values: pl.Series, hasher: Callable[..., int]) -> NDArray[np.uint32]:
    distinct = values.unique().drop_nulls()
    if distinct.is_empty():
        return np.full(len(values), ABSENT, np.uint32)
    hashes = pl.Series([hasher(value) for value in distinct.to_list()], dtype=pl.UInt32)
    return values.replace_strict(distinct, hashes, default=ABSENT).to_numpy()


def user_keys(chunk: pl.DataFrame, seed: int) -> NDArray[np.uint64]:
    """Equal where `model.hashing.user_ids` are equal, and `NO_USER` where they are. For use in this process only."""
    user, *device = map(pl.col, USER_COLUMNS)
    key = (
        pl.when(user.is_not_null())
        .then(user.hash(seed))
        .when(pl.any_horizontal(part.is_not_null() for part in device))
        .then(pl.concat_str([part.fill_null("") for part in device], separator="\x1f").hash(seed + 1))
        .otherwise(pl.lit(NO_USER, pl.UInt64))
    )
    return chunk.select(key).to_series().to_numpy()

"""The features of a chunk of a log: the values of `hash_fields`, with each distinct value hashed once."""

from collections.abc import Callable
from functools import partial

import mmh3
import numpy as np
import polars as pl
from numpy.typing import NDArray

from model.hashing import NO_USER, banner_size
from model.impressions.features import ABSENT, NO_HOUR, Features, creative_token, hour_of_day, is_placement, token
from model.impressions.log import USER_COLUMNS, context_columns

MEMO_BITS = 20


class Memo:
    """Hashes columns, and remembers the results under polars' own hash of each value, which costs no Python call."""

    def __init__(self) -> None:
        self._keys = np.zeros(1 << MEMO_BITS, np.uint64)
        self._hashes = np.zeros(1 << MEMO_BITS, np.uint32)

    def hashed(self, values: pl.Series, hasher: Callable[..., int]) -> NDArray[np.uint32]:
        """Columns of one name must have one hasher."""
        keys = values.hash(mmh3.hash(values.name, signed=False)).to_numpy()
        places = (keys >> np.uint64(64 - MEMO_BITS)).view(np.intp)
        hashes = self._hashes.take(places)
        missed = np.flatnonzero(self._keys.take(places) != keys)
        if len(missed):
            _, first, which = np.unique(keys[missed], return_index=True, return_inverse=True)
            new = missed[first]
            found = np.array([ABSENT if value is None else hasher(value) for value in values[new].to_list()], np.uint32)
            self._keys[places[new]], self._hashes[places[new]] = keys[new], found
            hashes[missed] = found[which]
        return hashes


def hash_chunk(chunk: pl.DataFrame, memo: Memo) -> Features:
    names = context_columns(chunk)
    context = np.empty((len(chunk), len(names)), np.uint32)
    for position, name in enumerate(names):
        context[:, position] = memo.hashed(chunk[name], partial(token, name))
    sizes = chunk["width"].cast(pl.Int64) * 65_536 + chunk["height"]
    user, device, address = (chunk[name].is_not_null().to_numpy() for name in ("user_id", "device_id", "device_ip"))
    columns = {
        "creative": memo.hashed(chunk["creative_id"], creative_token),
        "size": memo.hashed(sizes, lambda size: banner_size(*divmod(size, 65_536))),
        "device_model": memo.hashed(chunk["device_model"], partial(token, "device_model")),
        "placement": context[:, np.array([is_placement(name) for name in names], bool)].sum(axis=1, dtype=np.uint32),
        "hour": NO_HOUR if chunk["timestamp"].has_nulls() else hour_of_day(chunk["timestamp"].to_numpy()),
        "identity": 4 * user + 2 * device + address,
    }
    return Features.from_columns(columns, context)


def user_keys(chunk: pl.DataFrame, seed: int) -> NDArray[np.uint64]:
    """Equal where `model.hashing.user_ids` are equal, and `NO_USER` where they are. For use in this process only."""
    user, *device = map(pl.col, USER_COLUMNS)
    key = (
        pl.when(user.is_not_null())
        .then(user.hash(seed))
        .when(pl.any_horizontal(part.is_not_null() for part in device))
        .then(pl.struct(device).hash(seed + 1))
        .otherwise(pl.lit(NO_USER, pl.UInt64))
    )
    return chunk.select(key).to_series().to_numpy()

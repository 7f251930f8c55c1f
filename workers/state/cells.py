"""Each creative's counts by time and banner size: a log that the counting script appends to and readers fold."""

import hashlib
from collections.abc import Sequence
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from model.evidence import CELL, DAY
from workers.state.keys import Shard
from workers.state.store import Store

COUNTS = ("impressions", "clicks", "conversions")
# As write_counts in lua/apply_events.lua packs it.
_ROW = np.dtype([("size", "<u4"), ("start", "<u4"), ("end", "<u4"), *((name, "<i8") for name in COUNTS)])
_HOURLY_FOR = 2 * DAY
_SPARE_ROWS = 32


def read_cells(store: Store, keys: Sequence[bytes], since: NDArray[np.float64], now: float) -> NDArray[np.void]:
    """The cells of these creatives in all shards. Logs that folding shortens by much are written back."""
    parts = []
    for shard in store.shards:
        logs = [log or b"" for log in store.redis.mget([shard.cells(key) for key in keys])]
        lengths = np.array([len(log) // _ROW.itemsize for log in logs])
        rows = np.frombuffer(b"".join(logs), _ROW)
        utc_offset = datetime.fromtimestamp(now, store.settings.timezone).utcoffset()
        cells = _folded(
            rows, np.repeat(np.arange(len(keys)), lengths), since, now, utc_offset.seconds if utc_offset else 0
        )
        _write_back(store, shard, keys, logs, lengths, cells)
        parts.append(cells)
    return np.concatenate(parts)


def _folded(
    rows: NDArray[np.void], creative: NDArray[np.int64], since: NDArray[np.float64], now: float, utc_offset: int
) -> NDArray[np.void]:
    """Adds up repeated cells, and old hours into days, though never across a creative's `since`."""
    if not len(rows):
        return np.zeros(0, CELL)
    start = rows["start"].astype(np.int64)
    day = (start + utc_offset) // DAY * DAY - utc_offset
    period = np.where(day + DAY < now - _HOURLY_FOR, np.maximum(day, 0), start) * 2 + (start >= since[creative])
    group = creative << 34 | period
    order = np.lexsort((rows["size"], group))
    group, size = group[order], rows["size"][order]
    firsts = np.flatnonzero(np.append(True, (group[1:] != group[:-1]) | (size[1:] != size[:-1])))
    cells = np.empty(len(firsts), CELL)
    cells["creative"], cells["size"] = group[firsts] >> 34, size[firsts]
    cells["start"] = np.minimum.reduceat(start[order], firsts)
    cells["end"] = np.maximum.reduceat(rows["end"][order], firsts)
    for name in COUNTS:
        cells[name] = np.add.reduceat(rows[name][order], firsts)
    return cells


def _write_back(
    store: Store,
    shard: Shard,
    keys: Sequence[bytes],
    logs: list[bytes],
    lengths: NDArray[np.int64],
    cells: NDArray[np.void],
) -> None:
    bounds = np.searchsorted(cells["creative"], np.arange(len(keys) + 1))
    long = np.flatnonzero(lengths > np.diff(bounds) * 1.25 + _SPARE_ROWS).tolist()
    if not long:
        return
    rows = cells[list(_ROW.names or ())].astype(_ROW)
    arguments: list[bytes | str | int] = []
    for i in long:
        digest = hashlib.sha1(logs[i]).hexdigest()
        arguments += [shard.cells(keys[i]), len(logs[i]), digest, rows[bounds[i] : bounds[i + 1]].tobytes()]
    store.run("replace_cells", shard, *arguments)

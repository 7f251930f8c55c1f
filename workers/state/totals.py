"""Account-wide counts, summed over the shards: by banner size, by hour and by conversion delay."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from model.evidence import DELAY_BUCKETS
from workers.state.keys import Shard
from workers.state.store import Store

_BY_KIND = np.dtype([("name", "<u4"), ("kind", "u1")])
_BY_DELAY = np.dtype([("creative", "<u8"), ("bucket", "u1")])


def by_size(store: Store) -> tuple[NDArray[np.uint32], NDArray[np.int64]]:
    """The size hashes, and their impressions, clicks and conversions shaped (sizes, 3)."""
    return _by_kind(*_read(store, lambda shard: shard.sizes, _BY_KIND))


def by_hour(store: Store) -> tuple[NDArray[np.uint32], NDArray[np.int64]]:
    """The same by hours since the epoch: of the impression, but for a conversion its own."""
    return _by_kind(*_read(store, lambda shard: shard.hours, _BY_KIND))


def delays(store: Store, keys: NDArray[np.uint64]) -> NDArray[np.int32]:
    """Conversions by delay for the creatives with these sorted keys."""
    fields, counts = _read(store, lambda shard: shard.delays, _BY_DELAY)
    known = np.isin(fields["creative"], keys)
    table = np.zeros((len(keys), DELAY_BUCKETS), np.int32)
    np.add.at(table, (np.searchsorted(keys, fields["creative"][known]), fields["bucket"][known]), counts[known])
    return table


def size_names(store: Store) -> dict[int, str]:
    stored = (store.redis.hgetall(shard.size_names) for shard in store.shards)
    return {int(size): name.decode() for names in stored for size, name in names.items()}


def _read(store: Store, key: Callable[[Shard], bytes], layout: np.dtype) -> tuple[NDArray[np.void], NDArray[np.int64]]:
    fields: list[bytes] = []
    counts: list[bytes] = []
    for shard in store.shards:
        # A scan may repeat a field, which the dict absorbs.
        stored = dict(store.redis.hscan_iter(key(shard), count=5000))
        fields += stored
        counts += stored.values()
    return np.frombuffer(b"".join(fields), layout), np.array(list(map(int, counts)), np.int64)


def _by_kind(fields: NDArray[np.void], counts: NDArray[np.int64]) -> tuple[NDArray[np.uint32], NDArray[np.int64]]:
    names, position = np.unique(fields["name"], return_inverse=True)
    table = np.zeros((len(names), 3), np.int64)
    np.add.at(table, (position, fields["kind"] - 1), counts)
    return names, table

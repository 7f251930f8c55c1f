"""Users' running counts: reading them, and forgetting them."""

import numpy as np
from numpy.typing import NDArray

from model.hashing import NO_USER
from workers.state.rows import USER_ROW
from workers.state.store import Store

_BUCKETS_PER_CALL = 1000


def user_counts(
    store: Store, users: NDArray[np.uint64], creatives: NDArray[np.uint64]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """For each pair of hashes: the user's impressions, clicks and conversions in all, and with that creative.

    Both are shaped (pairs, 3), and zero where there is no user.
    """
    wanted = np.unique(users[users != NO_USER]).tobytes()
    replies = (store.run("look_up", shard, "users", wanted) for shard in store.shards if wanted)
    stored = np.frombuffer(b"".join(replies), USER_ROW)
    return (
        _sums(stored, stored["user"], users),
        _sums(stored, _pairs(stored["user"], stored["creative"]), _pairs(users, creatives)),
    )


def forget_users(store: Store, user: int | None) -> int:
    """Remove one user's counts, or with None everyone's, and unlink their open impressions. Returns a count."""
    target = b"" if user is None else user.to_bytes(8, "little")
    removed = 0
    for shard in store.shards:
        # Impressions go first, since a click on one would start its user's counts again.
        for name in ("open", "users"):
            first, limit = 0, 1
            while first < limit:
                found, limit = store.run("forget", shard, name, target, first, first + _BUCKETS_PER_CALL)
                removed, first = removed + found, first + _BUCKETS_PER_CALL
    return removed


def change_salt(store: Store, salt: str) -> None:
    forget_users(store, None)
    store.redis.hset(store.home.meta, "salt", salt)


def _pairs(users: NDArray[np.uint64], creatives: NDArray[np.uint64]) -> NDArray[np.uint64]:
    return users ^ creatives


def _sums(stored: NDArray[np.void], keys: NDArray[np.uint64], wanted: NDArray[np.uint64]) -> NDArray[np.int64]:
    names, position = np.unique(np.concatenate([wanted, keys]), return_inverse=True)
    table = np.zeros((len(names), 3), np.int64)
    np.add.at(table, (position[len(wanted) :], stored["kind"] - 1), stored["count"].astype(np.int64))
    return table[position[: len(wanted)]]

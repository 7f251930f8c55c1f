"""Running counts within a batch of impressions."""

import numpy as np
from numpy.typing import NDArray

from model.hashing import NO_USER


def earlier_in_batch(
    users: NDArray[np.uint64], creatives: NDArray[np.unsignedinteger]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """For each impression, how many before it in the batch went to its user, and to its user with its creative.

    Add them to the counts that stood before the batch. Impressions with no user are never merged: they get 0.
    """
    known = users != NO_USER
    pairs = users ^ (creatives.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15))
    return earlier_equals(users) * known, earlier_equals(pairs) * known


def earlier_equals(keys: NDArray[np.uint64]) -> NDArray[np.int64]:
    order = np.argsort(keys, kind="stable")
    ordered = keys[order]
    positions = np.arange(len(keys))
    starts = np.maximum.accumulate(positions * (ordered != np.roll(ordered, 1)))
    counts = np.empty(len(keys), np.int64)
    counts[order] = positions - starts
    return counts

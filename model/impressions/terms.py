"""The terms of the default model: which rows of its tables an impression reads."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from model.impressions.features import ABSENT, MAX_COUNT, Features

VALUE_BITS, CROSS_BITS = 19, 20
NUMBERS = 3
FIELDS = ("creative", "size", "device_model", "placement", "hour", "identity", "seen", "seen_creative")
CROSSES = (
    ("placement", "creative"),
    ("placement", "size"),
    ("placement", "device_model"),
    ("placement", "identity"),
    ("seen", "seen_creative"),
    ("creative", "seen_creative"),
)
_COUNT_BUCKETS = np.searchsorted([1, 2, 3, 4, 5, 7, 10, 15, 25, 50, 100, 300], np.arange(MAX_COUNT + 1), "right")
_LEFT, _RIGHT = np.array([[FIELDS.index(name) for name in cross] for cross in CROSSES]).T
_FIELD_MIXERS = (2 * np.arange(1, len(FIELDS) + 1, dtype=np.uint32) + 1) * np.uint32(0x85EBCA6B)
_GOLDEN = np.uint32(0x9E3779B1)


class Terms(NamedTuple):
    """Row 0 of each table stands for an absent value, and stays zero."""

    values: NDArray[np.int32]  # (rows, fields + context)
    crosses: NDArray[np.int32]
    # 1 and the logarithms of the counts, so that a rare count borrows from its neighbours.
    numbers: NDArray[np.float32]

    def take(self, positions: NDArray[np.intp]) -> Terms:
        return Terms._make(part.take(positions, axis=0) for part in self)


def terms_of(features: Features, known_creative: NDArray[np.bool_] | bool = True) -> Terms:
    """Where `known_creative` is false, the creative's own terms are left out: they could only be collisions."""
    rows = features.rows
    counts = np.stack([rows["user_impressions"], rows["user_creative_impressions"]], axis=1)
    fields = np.empty((len(rows), len(FIELDS)), np.uint32)
    for position, name in enumerate(FIELDS[:-2]):
        fields[:, position] = rows[name]
    fields[:, 0] *= known_creative
    fields[:, -2:] = _COUNT_BUCKETS[counts]
    fields[:, 4:] += 1  # For these, zero is a value like any other.
    fields = _mixed(fields * _FIELD_MIXERS)
    values = np.concatenate([fields, features.context_matrix()], axis=1)
    crosses = _crossed(fields[:, _LEFT], fields[:, _RIGHT])
    numbers = np.ones((len(rows), NUMBERS), np.float32)
    numbers[:, 1:] = np.log1p(counts, dtype=np.float32)
    return Terms(_table_rows(values, VALUE_BITS), _table_rows(crosses, CROSS_BITS), numbers)


def _mixed(hashes: NDArray[np.uint32]) -> NDArray[np.uint32]:
    """One to one, and `ABSENT` stays so."""
    return (hashes ^ (hashes >> 15)) * _GOLDEN


def _crossed(left: NDArray[np.uint32], right: NDArray[np.uint32]) -> NDArray[np.uint32]:
    return (left * _GOLDEN + right) * ((left != ABSENT) & (right != ABSENT))


def _table_rows(hashes: NDArray[np.uint32], bits: int) -> NDArray[np.int32]:
    return (hashes >> (32 - bits)).view(np.int32)

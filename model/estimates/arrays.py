"""Sums over groups of rows, and other small array tools."""

from collections.abc import Hashable, Iterable

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]


def sums(group: Ints, values: NDArray, groups: int) -> Floats:
    return np.bincount(group, values, groups).astype(np.float64, copy=False)


def ratio(top: NDArray, bottom: NDArray, otherwise: float = 0.0) -> Floats:
    return np.divide(top, bottom, out=np.full(np.shape(top), otherwise, np.float64), where=bottom > 0)


def numbered[Key: Hashable](labels: Iterable[Key]) -> tuple[list[Key], Ints]:
    """The distinct labels, and the position of each label among them."""
    positions: dict[Key, int] = {}
    numbers = [positions.setdefault(label, len(positions)) for label in labels]
    return list(positions), np.array(numbers, np.int64)


def distinct(keys: Ints) -> tuple[Ints, Ints]:
    """The distinct non-negative keys in order, and each key's position among them. Dense keys need no sort."""
    if len(keys) and keys.max() < 4 * len(keys):
        present = np.bincount(keys) > 0
        return np.flatnonzero(present), (np.cumsum(present) - 1)[keys]
    return np.unique(keys, return_inverse=True)


def last_rows(group: Ints) -> Ints:
    """For each row, the last row of its group. `group` is sorted."""
    return (np.cumsum(np.bincount(group)) - 1)[group]


def later_sums(values: NDArray, last: Ints) -> NDArray:
    """For each row, the sum of the later rows of its group, given `last_rows`."""
    running = np.cumsum(values, axis=-1)
    return running[..., last] - running


def rounded(values: Floats, digits: int = 7) -> Floats:
    """Values that are not negative, to so many significant digits."""
    scale = 10.0 ** np.clip(digits - 1 - np.floor(np.log10(np.fmax(values, 1e-30))), 0, 22)
    return np.rint(values * scale) / scale

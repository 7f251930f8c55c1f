"""Hashed runs of words and of characters, which catch the exact wording that an encoder smooths over."""

from itertools import pairwise

import mmh3
import numpy as np
from numpy.typing import NDArray

from model.creatives.words import Split, plain

BUCKETS = 1 << 22
LONGEST_RUN = 3
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def hashed_grams(text: Split) -> NDArray[np.uint32]:
    """Each word in order, and after them the pairs of words and the runs of characters."""
    words = [*text.words, *map(" ".join, pairwise(["^", *text.words, "$"]))]
    hashes = [np.array([mmh3.hash(word, signed=False) for word in words], np.uint64)]
    characters = np.frombuffer(f" {plain(text.text)} ".encode("utf-32-le"), np.uint32)
    runs = np.ones(len(characters), np.uint64)
    for length in range(LONGEST_RUN):
        runs = (runs[: len(characters) - length] + characters[length:]) * _MIXER
        runs ^= runs >> 32
        hashes.append(runs)
    return (np.concatenate(hashes) % BUCKETS).astype(np.uint32)

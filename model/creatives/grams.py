"""Hashed runs of words and of characters, which catch the exact wording that an encoder smooths over."""

import math
import unicodedata
from functools import lru_cache
from itertools import groupby

import mmh3
import numpy as np
from numpy.typing import NDArray

from model.creatives.words import Split, plain

BUCKETS = 1 << 22
LONGEST_RUN = 3
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def hashed_grams(text: Split) -> NDArray[np.uint32]:
    """Each word in order, and after them the pairs of words, the grammar, the shape and the runs of characters."""
    words = [*text.words, *_runs(text.words, 2), *_runs(text.parts_of_speech, 1, 2, 3), *_shape(text.text)]
    hashes = [np.array([mmh3.hash(word, signed=False) for word in words], np.uint64)]
    characters = np.frombuffer(f" {plain(text.text)} ".encode("utf-32-le"), np.uint32)
    runs = np.ones(len(characters), np.uint64)
    for length in range(LONGEST_RUN):
        runs = (runs[: len(characters) - length] + characters[length:]) * _MIXER
        runs ^= runs >> 32
        hashes.append(runs)
    return (np.concatenate(hashes) % BUCKETS).astype(np.uint32)


def _shape(text: str) -> list[str]:
    """How the text looks: its length, and how scripts, capitals, digits and symbols follow one another."""
    kinds = [_kind(character) for character in text]
    turns = _runs([kind for kind, _ in groupby(kinds)], 2, 3)
    return [*kinds, *turns, *(f"longer than {step}" for step in range(int(4 * math.log2(1 + len(text)))))]


def _runs(items: list[str], *lengths: int) -> list[str]:
    items = ["^", *items, "$"]
    return [" ".join(items[start : start + length]) for length in lengths for start in range(len(items) - length + 1)]


@lru_cache(maxsize=8192)
def _kind(character: str) -> str:
    character = unicodedata.normalize("NFKC", character)[0]
    if not character.isalnum():
        return f"symbol {character}"
    return f"{unicodedata.name(character, '').partition(' ')[0]} {unicodedata.category(character)}"

"""Creatives as the paper's models take them: word ids, and one-hot genre and gender."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from model.creatives.inputs import FIELDS, GENDERS
from model.creatives.paper.network import PADDING, WILDCARD
from model.creatives.paper.vectors import read_vectors
from model.creatives.reader import TextReader
from model.estimates.arrays import Ints, Mask, numbered
from schemas.creatives import Creative


@dataclass(frozen=True)
class Corpus:
    words: Ints  # (creatives, fields, most words)
    attributes: NDArray[np.float32]  # (creatives, genders + genres)
    vectors: NDArray[np.float32]  # (ids, width): pretrained, or else random.
    pretrained: Mask  # For each id.

    def words_known_from(self, training: Ints) -> Ints:
        """`words`, with a wildcard for each that has neither a pretrained vector nor two uses in the given rows."""
        known = self.pretrained | (np.bincount(self.words[training].ravel(), minlength=len(self.vectors)) > 1)
        return np.where(known[self.words] | (self.words == PADDING), self.words, WILDCARD)


def corpus_of(creatives: Sequence[Creative], reader: TextReader, width: int, vector_file: Path | None = None) -> Corpus:
    texts = [reader.split(getattr(creative, field) or "").words for creative in creatives for field in FIELDS]
    vocabulary, positions = numbered(word for text in texts for word in text)
    ids = {word: number for number, word in enumerate(vocabulary, WILDCARD + 1)}
    lengths = np.array([len(text) for text in texts])
    words = np.full((len(texts), lengths.max(initial=1)), PADDING)
    words[np.arange(words.shape[1]) < lengths[:, None]] = positions + WILDCARD + 1

    given = read_vectors(vector_file, ids) if vector_file else {}
    spread = 0.3
    if given:
        width, spread = len(next(iter(given.values()))), float(np.std(list(given.values())))
    vectors = np.random.default_rng(0).normal(0, spread, (WILDCARD + 1 + len(ids), width)).astype(np.float32)
    vectors[PADDING] = 0
    pretrained = np.zeros(len(vectors), bool)
    for word, vector in given.items():
        vectors[ids[word]], pretrained[ids[word]] = vector, True

    genres, genre = numbered(creative.genre for creative in creatives)
    attributes = np.zeros((len(creatives), len(GENDERS) + len(genres)), np.float32)
    for column in ([GENDERS[creative.target_gender] for creative in creatives], len(GENDERS) + genre):
        attributes[np.arange(len(creatives)), column] = 1
    return Corpus(words.reshape(len(creatives), len(FIELDS), -1), attributes, vectors, pretrained)

"""Creatives as arrays, for training and prediction alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import mmh3
import numpy as np
from numpy.typing import NDArray

from model.creatives.encoders import Encoder
from model.creatives.grams import BUCKETS
from model.creatives.reader import Progress, Readings, TextReader
from model.estimates.arrays import Ints, numbered
from schemas.creatives import Creative

FOLDS = 5
RATES = 2  # Clicks, then conversions.
FIELDS: tuple[Literal["title", "description"], ...] = ("title", "description")
GENDERS = {"all": 0, "female": 1, "male": 2}


@dataclass(frozen=True)
class Words:
    """The words of some creatives end to end, each creative's title first."""

    owner: Ints
    field: Ints
    position: Ints  # In the readings' words.
    share: NDArray[np.float32]  # One over its uses in its text: saying a good word again adds nothing.


@dataclass(frozen=True)
class Inputs:
    readings: Readings  # Of the distinct texts. The first is the empty one.
    text: Ints  # (creatives, fields): positions in `readings`.
    gender: Ints
    genre: Ints  # 0 for none, or for one that the model does not know.

    def __len__(self) -> int:
        return len(self.text)

    def words(self, rows: Ints) -> Words:
        counts = self.readings.word_counts
        texts = self.text[rows].ravel()
        slot, position = ranges((np.cumsum(counts) - counts)[texts], counts[texts])
        # A text's first grams are its words.
        gram = ranges((np.cumsum(self.readings.gram_counts) - self.readings.gram_counts)[texts], counts[texts])[1]
        _, same, uses = np.unique(slot * BUCKETS + self.readings.grams[gram], return_inverse=True, return_counts=True)
        return Words(slot // len(FIELDS), slot % len(FIELDS), position, (1 / uses[same]).astype(np.float32))


def inputs_of(
    creatives: Sequence[Creative],
    genres: Sequence[str],
    reader: TextReader,
    encoder: Encoder,
    progress: Progress | None = None,
) -> Inputs:
    texts, text = numbered(["", *(each for c in creatives for each in (c.title, c.description or ""))])
    known: dict[str | None, int] = {name: number for number, name in enumerate(genres, 1)}
    return Inputs(
        reader.read(texts, encoder, progress),
        text[1:].reshape(-1, len(FIELDS)),
        np.array([GENDERS[c.target_gender] for c in creatives], np.int64),
        np.array([known.get(c.genre, 0) for c in creatives], np.int64),
    )


def folds_of(creatives: Sequence[Creative]) -> Ints:
    """Which of a model's heads never trains on each creative. It is the same in every version of every model."""
    return campaign_hashes(creatives).astype(np.int64) % FOLDS


def campaign_hashes(creatives: Sequence[Creative]) -> NDArray[np.uint32]:
    return np.array([mmh3.hash(c.campaign_id.encode(errors="replace"), signed=False) for c in creatives], np.uint32)


def ranges(starts: NDArray, lengths: NDArray) -> tuple[Ints, Ints]:
    """For ranges laid end to end: which range each place belongs to, and its value."""
    which = np.repeat(np.arange(len(lengths)), lengths)
    return which, np.arange(len(which)) + (starts - (np.cumsum(lengths) - lengths))[which]

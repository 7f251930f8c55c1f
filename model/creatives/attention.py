"""The conditional attention half of the model: genre and target gender decide which words count.

Each word opens its own gate instead of sharing a softmax, so that two good words add up. One formula serves torch,
which trains it, and numpy, which serves it without torch's memory.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from model.creatives.encoders import WORD_WIDTH
from model.creatives.inputs import FIELDS, FOLDS, GENDERS, RATES, Inputs, Words
from model.creatives.reader import STEPS_A_UNIT

UNITS = 16


class Attention(NamedTuple):
    """Arrays or tensors, for all heads side by side."""

    hidden: Any  # (WORD_WIDTH, FOLDS × UNITS)
    hidden_bias: Any  # (FOLDS × UNITS,)
    query: Any  # (FOLDS, UNITS)
    by_gender: Any  # (genders, FOLDS, UNITS): added to the query.
    by_genre: Any  # (genres + 1, FOLDS, UNITS): likewise. The first row, for no genre, stays zero.
    by_field: Any  # (fields, FOLDS): added to the gate.
    value: Any  # (FOLDS, UNITS, RATES)

    def effects(self, library: Any, states: Any, gender: Any, genre: Any, words: Words) -> Any:
        """What each word adds to the log odds, shaped (words, RATES, FOLDS). `library` is numpy or torch."""

        def pick(table: Any, rows: NDArray) -> Any:
            if library is np:
                return table[rows]
            # Threads sum the gradient of `table[rows]` in any order, which would make training unrepeatable.
            return table.index_select(0, library.asarray(rows, dtype=library.int64, device=states.device))

        hidden = (states @ self.hidden + self.hidden_bias).clip(0).reshape(-1, FOLDS, UNITS)
        query = self.query + pick(self.by_gender, gender) + pick(self.by_genre, genre)  # (creatives, FOLDS, UNITS)
        match = library.einsum("wfu,wfu->wf", hidden, pick(query, words.owner)) + pick(self.by_field, words.field)
        share = library.asarray(words.share[:, None], device=states.device)
        gate = share * (0.5 + 0.5 * library.tanh(match))  # (words, FOLDS)
        return gate[:, None] * library.moveaxis(hidden.swapaxes(0, 1) @ self.value, 0, 2)

    def word_effects(self, inputs: Inputs, rows: NDArray) -> tuple[Words, NDArray[np.float64]]:
        words = inputs.words(rows)
        states = inputs.readings.word_states[words.position] * (1 / STEPS_A_UNIT)
        return words, self.effects(np, states, inputs.gender[rows], inputs.genre[rows], words)


def starting_attention(genres: int, earlier: Attention | None, seed: int) -> Attention:
    """The earlier weights with room for new genres, or small random ones."""
    if earlier:
        room = genres + 1 - len(earlier.by_genre)
        return earlier._replace(by_genre=np.pad(earlier.by_genre, [(0, room), (0, 0), (0, 0)]))
    random = np.random.default_rng(seed)
    return Attention(
        hidden=random.normal(0, 0.3 / WORD_WIDTH**0.5, (WORD_WIDTH, FOLDS * UNITS)),
        hidden_bias=np.zeros(FOLDS * UNITS),
        query=np.zeros((FOLDS, UNITS)),
        by_gender=np.zeros((len(GENDERS), FOLDS, UNITS)),
        by_genre=np.zeros((genres + 1, FOLDS, UNITS)),
        by_field=np.zeros((len(FIELDS), FOLDS)),
        value=random.normal(0, 0.02, (FOLDS, UNITS, RATES)),
    )

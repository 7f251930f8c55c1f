"""The whole model as arrays: FOLDS heads, each of which never trains on its own fold of campaigns."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from model.creatives.attention import Attention
from model.creatives.inputs import FOLDS, RATES, Inputs
from model.creatives.linear import Linear
from model.estimates.arrays import Floats
from model.files import Arrays

_CREATIVES_A_STEP = 64  # Their words' hidden units then stay in the processor's cache.


class Mix(NamedTuple):
    """How the two halves, the attributes and the levels add up to log odds."""

    shares: NDArray  # (2, RATES, FOLDS): of the linear half, and of the attention.
    by_gender: NDArray  # (genders, RATES, FOLDS)
    by_genre: NDArray  # (genres + 1, RATES, FOLDS)
    click_level: NDArray  # (1, FOLDS)
    conversion_levels: NDArray  # (goals, FOLDS)


@dataclass(frozen=True)
class Heads:
    linear: Linear
    attention: Attention
    mix: Mix
    campaigns: NDArray[np.uint32]  # Hashes of all that they have trained on, in any generation, in order.

    def scores(self, inputs: Inputs) -> tuple[Floats, Floats]:
        """Log odds above the level, shaped (creatives, RATES, FOLDS), and each word's attention."""
        attended, weights = attend(self.attention, inputs)
        text = self.mix.shares[0] * self.linear.scores(inputs) + self.mix.shares[1] * attended
        scores = text + self.mix.by_gender[inputs.gender] + self.mix.by_genre[inputs.genre]
        return scores, weights

    def trained_on(self, campaigns: NDArray[np.uint32]) -> NDArray[np.bool_]:
        return self.campaigns[np.searchsorted(self.campaigns[:-1], campaigns)] == campaigns

    def arrays(self) -> Arrays:
        linear = {name: getattr(self.linear, name) for name in Linear.__dataclass_fields__}
        parts = {"linear": linear, "attention": self.attention._asdict(), "mix": self.mix._asdict()}
        named = {f"{part}.{name}": array for part, arrays in parts.items() for name, array in arrays.items()}
        return named | {"campaigns": self.campaigns}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Heads:
        return cls(
            Linear(*(arrays[f"linear.{name}"] for name in Linear.__dataclass_fields__)),
            Attention(*(arrays[f"attention.{name}"] for name in Attention._fields)),
            Mix(*(arrays[f"mix.{name}"] for name in Mix._fields)),
            arrays["campaigns"],
        )


def attend(attention: Attention, inputs: Inputs) -> tuple[Floats, Floats]:
    """The attention's scores, and how far each word moves them, whichever way."""
    scores, weights = np.zeros((len(inputs), RATES, FOLDS)), [np.zeros(0)]
    for start in range(0, len(inputs), _CREATIVES_A_STEP):
        rows = np.arange(start, min(start + _CREATIVES_A_STEP, len(inputs)))
        words, effects = attention.word_effects(inputs, rows)
        owners, firsts = np.unique(words.owner, return_index=True)
        scores[rows[owners]] = np.add.reduceat(effects, firsts)
        weights.append(np.linalg.norm(effects.mean(axis=2), axis=1))
    return scores, np.concatenate(weights)

"""A factorisation machine over hashed terms, trained by Adagrad.

logit = slopes · numbers + Σ weight of each value and cross + Σ over pairs of values (embedding · embedding)
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from model.impressions.terms import CROSS_BITS, NUMBERS, VALUE_BITS, Terms

Floats = NDArray[np.float32]
DIMENSIONS = 8


@dataclass
class Machine:
    """The last column of each table is Adagrad's sum of squared gradients; it is zero in rows never trained."""

    slopes: Floats = field(default_factory=lambda: np.zeros((NUMBERS, 2), np.float32))
    weights: Floats = field(default_factory=lambda: np.zeros((1 << VALUE_BITS, 2), np.float32))
    embeddings: Floats = field(default_factory=lambda: np.zeros((1 << VALUE_BITS, DIMENSIONS + 1), np.float32))
    crosses: Floats = field(default_factory=lambda: np.zeros((1 << CROSS_BITS, 2), np.float32))

    def logits(self, terms: Terms) -> Floats:
        vectors = self.embeddings.take(terms.values, axis=0)  # (rows, values, dimensions + 1)
        vectors[:, :, -1] = 0
        sums = np.einsum("rvd->rd", vectors)
        pairs = np.einsum("rd,rd->r", sums, sums) - np.einsum("rvd,rvd->r", vectors, vectors)
        weights = self.weights.take(terms.values, axis=0)[:, :, 0].sum(axis=1)
        crosses = self.crosses.take(terms.crosses, axis=0)[:, :, 0].sum(axis=1)
        return terms.numbers @ self.slopes[:, 0] + weights + crosses + pairs / 2


def sigmoid(logits: NDArray[Any]) -> NDArray[Any]:
    return 0.5 + 0.5 * np.tanh(0.5 * logits)

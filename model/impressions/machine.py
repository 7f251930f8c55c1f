"""A factorisation machine over hashed terms, trained by Adagrad.

logit = slopes · numbers + Σ weight of each term + Σ over pairs of fields (embedding · embedding)
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from model.impressions.terms import CROSSES, EMBEDDING_BITS, NUMBERS, WEIGHT_BITS, Terms

Floats = NDArray[np.float32]
DIMENSIONS = 8
# Chosen by cross-validation on Avazu and on simulated users. Crosses are sparse, so they move less.
WEIGHT_RATE, CROSS_RATE, EMBEDDING_RATE, SLOPE_RATE = 0.06, 0.03, 0.02, 0.05
INITIAL_SPREAD = 0.01


@dataclass
class Machine:
    """The last column of each table is Adagrad's sum of squared gradients; it is zero in rows never trained."""

    slopes: Floats = field(default_factory=lambda: np.zeros((NUMBERS, 2), np.float32))
    weights: Floats = field(default_factory=lambda: np.zeros((1 << WEIGHT_BITS, 2), np.float32))
    embeddings: Floats = field(default_factory=lambda: np.zeros((1 << EMBEDDING_BITS, DIMENSIONS + 1), np.float32))

    def logits(self, terms: Terms) -> Floats:
        vectors = self.embeddings.take(terms.embeddings, axis=0)  # (rows, fields, dimensions + 1)
        vectors[:, :, -1] = 0
        sums = np.einsum("rfd->rd", vectors)
        pairs = np.einsum("rd,rd->r", sums, sums) - np.einsum("rfd,rfd->r", vectors, vectors)
        linear = self.weights.take(terms.weights, axis=0)[:, :, 0].sum(axis=1)
        return terms.numbers @ self.slopes[:, 0] + linear + pairs / 2


class Learner:
    """Trains a machine in place."""

    def __init__(self, machine: Machine) -> None:
        from scipy.sparse import csr_array  # Serving does without its import time.

        self.machine = machine
        self.random = np.random.default_rng(0)
        self._sparse = csr_array
        self._scratch = np.zeros(len(machine.weights), np.int32)

    def step(self, terms: Terms, labels: Floats, pace: float) -> None:
        """One update from a batch; `pace` scales the learning rates."""
        machine = self.machine
        weight_rows, uses_weight = self._incidence(terms.weights)  # (rows, distinct terms)
        embedding_rows, uses_embedding = self._incidence(terms.embeddings)
        weights = machine.weights.take(weight_rows, axis=0)
        embeddings = machine.embeddings.take(embedding_rows, axis=0)
        new = np.flatnonzero((embeddings[:, -1] == 0) & (embedding_rows != 0))
        embeddings[new, :-1] = self.random.normal(0, INITIAL_SPREAD, (len(new), DIMENSIONS))
        vectors = np.ascontiguousarray(embeddings[:, :-1])

        sums = uses_embedding @ vectors  # (rows, dimensions)
        pairs = np.einsum("rd,rd->r", sums, sums) - uses_embedding @ np.einsum("td,td->t", vectors, vectors)
        logits = terms.numbers @ machine.slopes[:, 0] + uses_weight @ weights[:, 0] + pairs / 2
        errors = sigmoid(logits) - labels

        rows_using = uses_embedding.T
        gradients = rows_using @ (sums * errors[:, None]) - vectors * (rows_using @ errors)[:, None]
        _adagrad(embeddings, gradients, pace * EMBEDDING_RATE)
        rates = np.full(len(weights), pace * WEIGHT_RATE, np.float32)
        rates[uses_weight.indices.reshape(terms.weights.shape)[:, -len(CROSSES) :]] = pace * CROSS_RATE
        _adagrad(weights, (uses_weight.T @ errors)[:, None], rates)
        _adagrad(machine.slopes, (errors @ terms.numbers)[:, None], pace * SLOPE_RATE)
        _store(machine.weights, weight_rows, weights)
        _store(machine.embeddings, embedding_rows, embeddings)

    def _incidence(self, table_rows: NDArray[np.int32]) -> tuple[NDArray[np.intp], Any]:
        """The distinct table rows, and a sparse matrix of which each impression uses. Linear time: no sorting."""
        flat = table_rows.ravel().astype(np.intp)
        positions = np.arange(len(flat), dtype=np.int32)
        self._scratch[flat] = positions
        distinct = flat[self._scratch.take(flat) == positions]
        self._scratch[distinct] = positions[: len(distinct)]
        starts = np.arange(0, len(flat) + 1, table_rows.shape[1], dtype=np.int32)
        ones = np.ones(len(flat), np.float32)
        return distinct, self._sparse((ones, self._scratch.take(flat), starts), shape=(len(table_rows), len(distinct)))


def sigmoid(logits: NDArray[Any]) -> NDArray[Any]:
    return 0.5 + 0.5 * np.tanh(0.5 * logits)


def _store(table: Floats, rows: NDArray[np.intp], values: Floats) -> None:
    whole_row = np.dtype((np.void, table.strides[0]))  # Many times faster than indexing in two dimensions.
    table.view(whole_row).put(rows, values.view(whole_row))
    table[0] = 0


def _adagrad(table: Floats, gradients: Floats, rate: float | Floats) -> None:
    squares = np.maximum(table[:, -1], 1) + np.einsum("td,td->t", gradients, gradients) / gradients.shape[1]
    table[:, -1] = squares
    table[:, :-1] -= gradients * (rate / np.sqrt(squares))[:, None]

"""Adagrad steps on the factorisation machine, each touching only the table rows that its batch reads."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from model.impressions.machine import DIMENSIONS, Floats, Machine, sigmoid
from model.impressions.terms import CROSS_BITS, VALUE_BITS, Terms

# The best by cross-validation within the first three quarters of the Avazu sample. Sparse crosses move less.
WEIGHT_RATE, CROSS_RATE, EMBEDDING_RATE, SLOPE_RATE = 0.06, 0.04, 0.06, 0.05
INITIAL_SPREAD = 0.02


class Reads(NamedTuple):
    table_rows: NDArray[np.intp]  # Distinct.
    by_impression: csr_array  # (impressions, table rows)


class Step(NamedTuple):
    values: Reads
    crosses: Reads
    numbers: Floats
    labels: Floats


class Planner:
    """Does the part of a step that needs no weights, so that another thread can do it ahead."""

    def __init__(self) -> None:
        self._scratch = np.zeros(1 << max(VALUE_BITS, CROSS_BITS), np.int32)

    def plan(self, terms: Terms, labels: Floats) -> Step:
        return Step(self._reads(terms.values), self._reads(terms.crosses), terms.numbers, labels)

    def _reads(self, table_rows: NDArray[np.int32]) -> Reads:
        """In linear time: no sorting."""
        flat = table_rows.ravel().astype(np.intp)
        positions = np.arange(len(flat), dtype=np.int32)
        self._scratch[flat] = positions
        distinct = flat[self._scratch.take(flat) == positions]
        self._scratch[distinct] = positions[: len(distinct)]
        starts = np.arange(0, len(flat) + 1, table_rows.shape[1], dtype=np.int32)
        cells = np.ones(len(flat), np.float32), self._scratch.take(flat), starts
        return Reads(distinct, csr_array(cells, shape=(len(table_rows), len(distinct))))


class Learner:
    """Trains a machine in place."""

    def __init__(self, machine: Machine, passes: int = 1) -> None:
        self.machine = machine
        # Embeddings are the first to memorise rows that they meet again.
        self.embedding_rate = EMBEDDING_RATE / passes
        self.random = np.random.default_rng(0)

    def learn(self, step: Step, pace: float) -> None:
        """`pace` scales the learning rates."""
        machine = self.machine
        (value_rows, reads_value), (cross_rows, reads_cross) = step.values, step.crosses
        weights, crosses = machine.weights.take(value_rows, axis=0), machine.crosses.take(cross_rows, axis=0)
        embeddings = machine.embeddings.take(value_rows, axis=0)
        new = np.flatnonzero((embeddings[:, -1] == 0) & (value_rows != 0))
        embeddings[new, :-1] = self.random.normal(0, INITIAL_SPREAD, (len(new), DIMENSIONS))
        vectors = np.ascontiguousarray(embeddings[:, :-1])

        sums = reads_value @ vectors  # (impressions, dimensions)
        own = weights[:, 0] - np.einsum("td,td->t", vectors, vectors) / 2  # No value pairs with itself.
        linear = step.numbers @ machine.slopes[:, 0] + reads_value @ own + reads_cross @ crosses[:, 0]
        errors = sigmoid(linear + np.einsum("rd,rd->r", sums, sums) / 2) - step.labels

        readers = reads_value.T
        value_errors = (readers @ errors)[:, None]
        _adagrad(embeddings, readers @ (sums * errors[:, None]) - vectors * value_errors, pace * self.embedding_rate)
        _adagrad(weights, value_errors, pace * WEIGHT_RATE)
        _adagrad(crosses, (reads_cross.T @ errors)[:, None], pace * CROSS_RATE)
        _adagrad(machine.slopes, (errors @ step.numbers)[:, None], pace * SLOPE_RATE)
        _store(machine.embeddings, value_rows, embeddings)
        _store(machine.weights, value_rows, weights)
        _store(machine.crosses, cross_rows, crosses)


def _store(table: Floats, rows: NDArray[np.intp], values: Floats) -> None:
    whole_row = np.dtype((np.void, table.strides[0]))  # Many times faster than indexing in two dimensions.
    table.view(whole_row).put(rows, values.view(whole_row))
    table[0] = 0


def _adagrad(table: Floats, gradients: Floats, rate: float) -> None:
    squares = np.maximum(table[:, -1], 1) + np.einsum("td,td->t", gradients, gradients) / gradients.shape[1]
    table[:, -1] = squares
    table[:, :-1] -= gradients * (rate / np.sqrt(squares))[:, None]

"""The linear half of the model: a weight for each of the encoder's pooled states and for each gram that recurs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from model.creatives.grams import BUCKETS
from model.creatives.inputs import FIELDS, FOLDS, RATES, Inputs, ranges
from model.creatives.ridge import Matrix, fit_ridge
from model.creatives.targets import Target

GRAM_SHARE = 0.8  # Of the prior variance, beside pooled states with a share of one.
MOST_GRAMS = 200_000
_STRIDE = 1_000_003  # Moves a gram to another bucket for each field and gender.


@dataclass(frozen=True)
class Linear:
    centre: Matrix  # (fields, text width)
    buckets: NDArray[np.int32]  # The grams that have a weight, in order.
    weights: Matrix  # (features, RATES, FOLDS): the title's states, the description's, then the grams.

    def scores(self, inputs: Inputs) -> NDArray[np.float64]:
        """(creatives, RATES, FOLDS)"""
        features = _Features(inputs, self._columns, len(self.buckets), np.float64)
        features.subtract(self.centre)
        return features.times(self._precise).reshape(-1, RATES, FOLDS)

    @cached_property
    def _columns(self) -> NDArray[np.int32]:
        return _columns_of(self.buckets)

    @cached_property
    def _precise(self) -> NDArray[np.float64]:
        return self.weights.reshape(-1, RATES * FOLDS).astype(np.float64)


def fit_linear(inputs: Inputs, targets: list[Target], earlier: Linear | None) -> tuple[Linear, Matrix]:
    """Also returns its scores. It builds on the earlier weights if the held-out campaigns are the better for it."""
    frequency = np.bincount(np.concatenate([buckets for _, buckets in _grams(inputs)]), minlength=BUCKETS)
    if earlier:
        frequency[earlier.buckets] += 2
    recurring = np.flatnonzero(np.greater(frequency, 1))
    buckets = np.sort(recurring[np.argsort(-frequency[recurring], kind="stable")[:MOST_GRAMS]]).astype(np.int32)
    features = _TrainingFeatures(inputs, buckets)
    states = features.centre.size
    weights = np.zeros((states + len(buckets), RATES, FOLDS), np.float32)
    if earlier:
        _, here, there = np.intersect1d(buckets, earlier.buckets, assume_unique=True, return_indices=True)
        weights[:states], weights[states + here] = earlier.weights[:states], earlier.weights[states + there]
    for rate, target in enumerate(targets):
        starts = [weights[:, rate].copy()] * bool(earlier) + [np.zeros_like(weights[:, rate])]
        left = [target.odds[:, None] - features.times(start) for start in starts]
        best, change = fit_ridge(features, target, target.wording, left)
        weights[:, rate] = starts[best] + change
    scores = features.times(weights.reshape(-1, RATES * FOLDS)).reshape(-1, RATES, FOLDS)
    return Linear(features.centre, buckets, weights), scores


class _Features:
    """Each distinct text is multiplied once, and a sparse matrix hands the result to its creatives."""

    def __init__(self, inputs: Inputs, columns: NDArray[np.int32], grams: int, precision: type) -> None:
        self.width = inputs.readings.text_states.shape[1]
        self.spreads, self.grams = [], []
        self.states: list[NDArray] = []
        for text in inputs.text.T:
            rows = np.flatnonzero(text)
            texts, position = np.unique(text[rows], return_inverse=True)
            ones: NDArray = np.ones(len(rows), precision)
            self.spreads.append(sparse.csr_array((ones, (rows, position)), (len(text), len(texts))))
            self.states.append(inputs.readings.text_states[texts].astype(precision))
        for (owner, buckets), count in zip(_grams(inputs), [*map(len, self.states), len(inputs)], strict=True):
            column = columns[buckets]
            known = column >= 0
            edges = np.searchsorted(owner[known], np.arange(count + 1)).astype(np.int32)
            present = sparse.csr_array((np.ones(edges[-1], bool), column[known], edges), (count, grams))
            present.sum_duplicates()  # A gram counts once, however often it is repeated.
            self.grams.append(present.astype(precision))
        self.gendered = self.grams.pop()

    def subtract(self, centre: Matrix) -> None:
        for states, mean in zip(self.states, centre, strict=True):
            states -= mean

    def times(self, weights: NDArray) -> NDArray:
        *by_state, by_gram = np.split(weights, [self.width, 2 * self.width])
        total = self.gendered @ by_gram
        for spread, states, grams, own in zip(self.spreads, self.states, self.grams, by_state, strict=True):
            total += spread @ (states @ own + grams @ by_gram)
        return total


class _TrainingFeatures(_Features):
    """Adds each weight's prior variance: states count alike once standardised, and grams as in TF-IDF."""

    def __init__(self, inputs: Inputs, buckets: NDArray[np.int32]) -> None:
        super().__init__(inputs, _columns_of(buckets), len(buckets), np.float32)
        self.centre = np.stack([states.sum(axis=0) / max(len(states), 1) for states in self.states])
        self.subtract(self.centre)
        spreads = [np.einsum("tw,tw->w", states, states) / max(len(states), 1) for states in self.states]
        texts = sum(map(len, self.states))
        uses = sum(np.bincount(grams.indices, minlength=len(buckets)) for grams in [*self.grams, self.gendered])
        rarity = np.square(1 + np.log((1 + texts) / (1 + np.minimum(uses, texts))))
        length = sum(rarity[grams.indices].sum() for grams in self.grams) / max(texts, 1)
        by_gram = GRAM_SHARE * rarity / max(length, 1)
        by_state = 1 / (self.width * (np.concatenate(spreads) + 1e-3))
        self._variance = np.concatenate([by_state, by_gram]).astype(np.float32)[:, None]

    def gather(self, values: Matrix) -> Matrix:
        by_state, by_gram = [], self.gendered.T @ values
        for spread, states, grams in zip(self.spreads, self.states, self.grams, strict=True):
            by_text = spread.T @ values
            by_state.append((by_text.T @ states).T)
            by_gram += grams.T @ by_text
        return np.concatenate([*by_state, by_gram]) * self._variance


def _grams(inputs: Inputs) -> list[tuple[NDArray, NDArray]]:
    """Owners and buckets: for each field's distinct texts, and then for each creative's words with its gender."""
    readings = inputs.readings
    first = np.cumsum(readings.gram_counts) - readings.gram_counts
    parts = []
    for field, text in enumerate(inputs.text.T):
        texts = np.unique(text[text > 0])
        owner, at = ranges(first[texts], readings.gram_counts[texts])
        parts.append((owner, (readings.grams[at] + field * _STRIDE) % BUCKETS))
    # A text's first grams are its words.
    texts = inputs.text.ravel()
    slot, at = ranges(first[texts], readings.word_counts[texts] * np.repeat(inputs.gender > 0, len(FIELDS)))
    owner = slot // len(FIELDS)
    return [*parts, (owner, (readings.grams[at] + (len(FIELDS) + inputs.gender[owner]) * _STRIDE) % BUCKETS)]


def _columns_of(buckets: NDArray[np.int32]) -> NDArray[np.int32]:
    columns = np.full(BUCKETS, -1, np.int32)
    columns[buckets] = np.arange(len(buckets))
    return columns

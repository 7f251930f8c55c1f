"""Trains the default model."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from model.impressions.ahead import read_ahead
from model.impressions.default import SHIFTS, ImpressionModel, logit
from model.impressions.features import Batch, Features, slices
from model.impressions.learner import Learner, Planner, Step
from model.impressions.machine import sigmoid
from model.impressions.terms import terms_of

# One more pass is made for each of these that the rows fall short of. A third gains nothing from 100,000 rows on.
ANOTHER_PASS_BELOW = (100_000, 700_000)
STEPS_PER_PASS, MIN_STEP_ROWS, MAX_STEP_ROWS = 24, 64, 4096
# The rates fall to zero over the last half of training, or this many rows, which takes out the noise of the last steps.
COOLING_ROWS = 300_000
TYPICAL_ROWS = 1024
REMEMBERED_ROWS = 64


def train(
    batches: Callable[[], Iterable[Batch]], rows: int, clicks: int, model: ImpressionModel | None = None
) -> ImpressionModel:
    """Learns from `rows` rows, oldest first, which `batches` gives anew at each call. `model` is changed in place."""
    fresh = model is None
    model = model or ImpressionModel()
    model.summary.impressions += rows
    model.summary.clicks += clicks
    if fresh:
        model.machine.slopes[0, 0] = logit(np.array(model.click_rate))
    passes = 1 + sum(rows < limit for limit in ANOTHER_PASS_BELOW)
    step_rows = min(max(rows // STEPS_PER_PASS, MIN_STEP_ROWS), MAX_STEP_ROWS)
    left, cooling = passes * rows, min(passes * rows / 2, COOLING_ROWS)
    learner, planner = Learner(model.machine, passes), Planner()
    recent = _Recent(model)
    random = np.random.default_rng(0)
    for number in range(passes):
        source = batches() if number else recent.noting(batches())
        for steps in read_ahead(_shuffled(batch, step_rows, planner, random) for batch in source):
            for step in steps:
                learner.learn(step, min(left / cooling, 1.0))
                left -= len(step.labels)
    recent.settle()
    return model


def train_in_memory(
    features: Features, labels: NDArray[np.bool_], model: ImpressionModel | None = None
) -> ImpressionModel:
    batches = [(features.take(part), labels[part]) for part in slices(0, len(labels))]
    return train(lambda: batches, len(labels), int(labels.sum()), model)


def _shuffled(batch: Batch, step_rows: int, planner: Planner, random: np.random.Generator) -> list[Step]:
    terms, labels = terms_of(batch[0]), batch[1].astype(np.float32)
    steps = np.array_split(random.permutation(len(labels)), -(-len(labels) // step_rows))
    return [planner.plan(terms.take(step), labels[step]) for step in steps]


class _Recent:
    """Notes what a model must know of its training rows besides the weights."""

    def __init__(self, model: ImpressionModel) -> None:
        self.model = model
        self.batches: list[Features] = []

    def noting(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        model = self.model
        for features, labels in batches:
            creatives, counts = np.unique(features.rows["creative"], return_counts=True)
            model.creatives, positions = np.unique(np.append(model.creatives, creatives), return_inverse=True)
            model.creative_rows = np.bincount(positions, np.append(model.creative_rows, counts)).astype(np.int64)
            self.batches = [*self.batches[-1:], features]
            yield features, labels

    def settle(self) -> None:
        features = Features.concatenate(self.batches)
        self.model.summary.last_rows = features.rows[-REMEMBERED_ROWS:].tobytes()
        typical = features.take(np.linspace(0, len(features) - 1, TYPICAL_ROWS).astype(int))
        logits = self.model.machine.logits(terms_of(typical, False))
        self.model.shifted_logits = logit(sigmoid(logits + SHIFTS[:, None]).mean(axis=1))

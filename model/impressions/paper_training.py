"""Trains the networks of Chen et al. by stochastic gradient descent, as their equations 12 to 14 do."""

from collections.abc import Iterator

import numpy as np
import torch
from numpy.typing import NDArray

from model.impressions.counts import earlier_equals
from model.impressions.default import logit
from model.impressions.paper import NETWORKS, Network

# The paper gives none of these. Nor does it say what a sequence is: here, one user's impressions in order.
WINDOW = 10
BATCH_ROWS, PREDICTION_ROWS = 512, 8192
LEARNING_RATE, MOMENTUM, MAX_GRADIENT_NORM = 0.03, 0.9, 1.0


def windows_of(users: NDArray[np.uint64], times: NDArray[np.int64], chosen: NDArray[np.bool_]) -> NDArray[np.int64]:
    """The chosen rows, each user's by time, cut into windows: (windows, WINDOW) row numbers, padded with -1."""
    rows = np.flatnonzero(chosen)
    rows = rows[np.lexsort((times[rows], users[rows]))]
    steps = earlier_equals(users[rows]) % WINDOW
    windows = np.full((int((steps == 0).sum()), WINDOW), -1)
    windows[np.cumsum(steps == 0) - 1, steps] = rows
    return windows


class PaperModel:
    def __init__(self, name: str, features: NDArray[np.float32], click_rate: float) -> None:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            self.network: Network = NETWORKS[name](features.shape[1])
        torch.nn.init.constant_(self.network.output.bias, float(logit(np.array(click_rate))))
        self.features = torch.from_numpy(features)
        self.optimiser = torch.optim.SGD(self.network.parameters(), LEARNING_RATE, MOMENTUM)
        self.random = np.random.default_rng(0)

    def iterate(self, windows: NDArray[np.int64], labels: NDArray[np.bool_]) -> None:
        """One pass over the windows."""
        for rows, logits in self._logits(self.random.permutation(windows), BATCH_ROWS):
            targets = torch.from_numpy(labels[rows]).float()
            self.optimiser.zero_grad()
            torch.nn.functional.binary_cross_entropy_with_logits(logits, targets).backward()
            torch.nn.utils.clip_grad_norm_(self.network.parameters(), MAX_GRADIENT_NORM)
            self.optimiser.step()

    @torch.no_grad()
    def predict(self, windows: NDArray[np.int64]) -> NDArray[np.float64]:
        """A probability for each row of the features; NaN for those in no window."""
        probabilities = np.full(len(self.features), np.nan)
        for rows, logits in self._logits(windows, PREDICTION_ROWS):
            probabilities[rows] = torch.sigmoid(logits).numpy()
        return probabilities

    def _logits(self, windows: NDArray[np.int64], batch_rows: int) -> Iterator[tuple[NDArray[np.int64], torch.Tensor]]:
        for batch in np.array_split(windows, max(int((windows >= 0).sum()) // batch_rows, 1)):
            batch = batch[np.argsort((batch < 0).sum(axis=1), kind="stable")]
            steps = [step[step >= 0] for step in batch.T if step[0] >= 0]
            yield np.concatenate(steps), self.network([self.features[step] for step in steps])

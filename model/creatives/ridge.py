"""Ridge regression for every head at once, with the strength that predicts their held-out campaigns best."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from model.creatives.inputs import FOLDS
from model.creatives.targets import Target, Whitening

Matrix = NDArray[np.float32]
# Prior variances of a creative's effect on the log odds, for features of unit length. The usual one comes first.
VARIANCES = (0.1, 1e-4, 1e-3, 0.003, 0.01, 0.03, 0.05, 0.2, 0.4, 0.8, 1.6, 3.2, 6.4, 12.8)
ITERATIONS = 40


class Features(Protocol):
    def times(self, weights: Matrix) -> Matrix:
        """From (features, columns) to (creatives, columns)."""
        ...

    def gather(self, values: Matrix) -> Matrix:
        """From (creatives, columns) to (features, columns): the transpose, scaled by each feature's prior variance."""
        ...


class SparseFeatures:
    """Features whose weights all have the same prior variance."""

    def __init__(self, matrix: sparse.csr_array) -> None:
        self._matrix = matrix

    def times(self, weights: NDArray) -> NDArray:
        return self._matrix @ weights

    def gather(self, values: Matrix) -> Matrix:
        return self._matrix.T @ values


def fit_ridge(features: Features, target: Target, whiten: Whitening, left: list[NDArray]) -> tuple[int, Matrix]:
    """Fits each array in `left`, the log odds that are left to explain, shaped (creatives, FOLDS).

    Returns which of them was fitted best, and its weights, shaped (features, FOLDS).
    """
    wanted = np.concatenate(left, axis=1).astype(np.float32)
    training = np.tile(target.training, len(left))
    lanczos = _Lanczos(features, whiten, training, wanted)
    losses, mixes = [], []
    for variance in VARIANCES:
        mixes.append(lanczos.solve(1 / variance))
        errors = (wanted - np.einsum("inc,ic->nc", lanczos.fitted, mixes[-1])).reshape(len(wanted), len(left), FOLDS)
        losses.append(np.square(whiten(target.held_out(errors.swapaxes(1, 2))), dtype=np.float64).sum(axis=0))
    best, start = np.unravel_index(np.argmin(losses), np.shape(losses))
    columns = slice(start * FOLDS, (start + 1) * FOLDS)
    dual = np.einsum("inc,ic->nc", lanczos.basis[:, :, columns], mixes[best][:, columns])
    return int(start), features.gather(whiten.transposed(dual))


class _Lanczos:
    """One Krylov space for each column, in which the ridge of any strength is a small tridiagonal system."""

    def __init__(self, features: Features, whiten: Whitening, training: NDArray[np.bool_], wanted: Matrix) -> None:
        steps, columns = min(ITERATIONS, len(wanted)), wanted.shape[1]
        self.basis = np.zeros((steps, *wanted.shape), np.float32)
        self.fitted = np.zeros_like(self.basis)  # What each basis vector predicts, for held-out creatives too.
        self._system = np.zeros((columns, steps, steps))
        vector = whiten(wanted) * training
        self._length = np.linalg.norm(vector, axis=0)
        for step in range(steps):
            length = np.linalg.norm(vector, axis=0)
            self.basis[step] = current = vector / np.maximum(length, 1e-12)
            self.fitted[step] = features.times(features.gather(whiten.transposed(current)))
            vector = whiten(self.fitted[step]) * training
            if step:
                self._system[:, step, step - 1] = self._system[:, step - 1, step] = length
                vector -= length * self.basis[step - 1]
            self._system[:, step, step] = diagonal = (vector * current).sum(axis=0)
            vector -= diagonal * current

    def solve(self, strength: float) -> Matrix:
        """How much of each basis vector the solution takes, shaped (steps, columns)."""
        identity = np.eye(len(self.basis))
        mixes = np.linalg.solve(self._system + strength * identity, identity[0])
        return (mixes.T * self._length).astype(np.float32)

"""How good click probabilities are."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def losses(labels: ArrayLike, probabilities: ArrayLike) -> NDArray[np.float64]:
    """The log loss of each row. A label may be a true rate, which gives the expected loss."""
    labels = np.asarray(labels, np.float64)
    probabilities = np.asarray(probabilities, np.float64).clip(1e-12, 1 - 1e-12)
    return -(labels * np.log(probabilities) + (1 - labels) * np.log1p(-probabilities))


def log_loss(labels: ArrayLike, probabilities: ArrayLike) -> float:
    return float(losses(labels, probabilities).mean())

"""The few numbers of a score that tell whether new levels or outages have put it out of date."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from model.estimates.arrays import Mask
from schemas.scores import Rate, Score

# The share by which each may move unannounced. A strength is alpha + beta: 10% of it is 5% of the range's width.
_TOLERANCES = {"ctr": 0.01, "ctr_strength": 0.1, "cvr": 0.01, "cvr_strength": 0.1, "impressions": 0.01, "worn_out": 0}
GIST = np.dtype([(name, "<f4") for name in _TOLERANCES])


def gists_of(scores: Sequence[Score]) -> NDArray[np.void]:
    return np.array(
        [(*_gist(s.ctr), *_gist(s.cvr), s.lifetime.impressions if s.lifetime else 0, s.worn_out) for s in scores], GIST
    )


def have_moved(before: NDArray[np.void], after: NDArray[np.void]) -> Mask:
    same = [np.isclose(before[name], after[name], share, 0, equal_nan=True) for name, share in _TOLERANCES.items()]
    return ~np.asarray(np.all(same, axis=0))


def _gist(rate: Rate | None) -> tuple[float, float]:
    return (rate.mean, rate.alpha + rate.beta) if rate else (np.nan, np.nan)

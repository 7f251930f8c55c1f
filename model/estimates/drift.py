"""How much the account's rates move over time, beyond what chance explains."""

import numpy as np
from msgspec import Struct

from model.estimates.arrays import Floats, ratio
from model.estimates.history import History

WEEK = 7
LEAST_PAIRS = 10
# Relative difference between two periods that is taken as ordinary however steady the account looks.
ORDINARY = 0.04


class Drift(Struct, frozen=True):
    """Relative variances: what a day adds to a rate for good, and what it adds for that day alone."""

    lasting: float = 0.0
    passing: float = 0.0

    @property
    def between_periods(self) -> float:
        """The ordinary relative variance between two periods of several days."""
        return ORDINARY**2 + self.passing / 3


def fit_drift(history: History) -> Drift:
    """Days a week apart differ by more than neighbours only if changes last, and weekdays cancel at that distance."""
    (near, near_error), (far, far_error) = _excess(history, 1), _excess(history, WEEK)
    lasting = _credible(far - near, np.hypot(near_error, far_error)) / (WEEK - 1)
    return Drift(lasting, _credible(near - lasting, near_error) / 2)


def difference(old_trials: Floats, old: Floats, new_trials: Floats, new: Floats) -> tuple[Floats, Floats]:
    """The squared relative difference of two rates, and its mean if they are truly equal (infinite if unknown)."""
    pooled = ratio(old + new, old_trials + new_trials)
    moved = ratio(ratio(new, new_trials) - ratio(old, old_trials), pooled)
    chance = ratio((old_trials + new_trials) * np.maximum(1 - pooled, 0.01), pooled * old_trials * new_trials, np.inf)
    return moved**2, chance


def _excess(history: History, days: int) -> tuple[float, float]:
    """How much more than chance a creative's days this far apart differ, with its standard error."""
    rows = np.flatnonzero(history.streamed & (history.trials > 0))
    keys = (history.creative[rows] << 32) + history.day[rows]
    partner = np.minimum(np.searchsorted(keys, keys + days), len(rows) - 1)
    paired = keys[partner] == keys + days
    old, new = rows[paired], rows[partner[paired]]
    moved, chance = difference(history.trials[old], history.successes[old], history.trials[new], history.successes[new])
    moved, chance = moved[chance < 1], chance[chance < 1]
    if len(moved) < LEAST_PAIRS:
        return 0.0, np.inf
    weight = 1 / (chance + 0.02) ** 2
    weight /= weight.sum()
    # One creative's collapse is its own affair, which fading sees to.
    excess = np.minimum(moved, 0.25 + 12 * chance) - chance
    mean = (weight * excess).sum()
    return float(mean), float(np.sqrt(((weight * (excess - mean)) ** 2).sum()))


def _credible(value: float, error: float) -> float:
    return value if value > 3 * error else 0.0

"""A creative's recent days, and whether its click rate has credibly fallen in them."""

import numpy as np

from model.estimates.arrays import Floats, Mask, ratio, sums
from model.estimates.drift import Drift
from model.estimates.history import History
from model.estimates.tally import Tally

RECENT_DAYS = 7
WORN = 0.9  # Worn out is credibly below this share of the earlier rate.
SIGMAS = 2.33


def recent_periods(history: History) -> Mask:
    """The last seven days of age, or the later half of a shorter life."""
    life = np.zeros(history.creatives)
    np.maximum.at(life, history.creative, history.age * history.streamed)
    return history.streamed & (history.age <= np.minimum(life / 2, RECENT_DAYS - 1)[history.creative])


def worn_out(tally: Tally, history: History, recent: Mask, drift: Drift) -> Mask:
    """Recent days are held against earlier ones size by size, so that a new mix of sizes is not taken for wear."""
    clicks, rows = tally.clicks, recent[history.period_of_row]
    creative, _, pair = tally.placements
    (old_trials, new_trials), (old, new) = (
        sums(pair * 2 + rows, values, 2 * len(creative)).reshape(-1, 2).T
        for values in (clicks.trials, clicks.successes)
    )
    by_size = _shortfall(old_trials, old, new_trials, new)
    shortfall, variance = (sums(creative, values, tally.creatives) for values in by_size)

    # A report names no sizes, so a fall since then must show both as counted and as restated.
    new = history.per_creative(history.successes * recent)
    counted, restated = (
        _credible(*_shortfall(clicks.imported_trials, clicks.imported_successes, trials, new), drift)
        for trials in (tally.per_creative(clicks.trials * rows), history.per_creative(history.trials * recent))
    )
    return _credible(shortfall, variance, drift) | (counted & restated)


def _shortfall(old_trials: Floats, old: Floats, new_trials: Floats, new: Floats) -> tuple[Floats, Floats]:
    """How many fewer of the clicks are recent than if the rate were just `WORN`, and the variance of that."""
    share = ratio(WORN * new_trials, WORN * new_trials + old_trials)
    return (old + new) * share - new, (old + new) * share * (1 - share)


def _credible(shortfall: Floats, variance: Floats, drift: Drift) -> Mask:
    return shortfall - 0.5 > SIGMAS * np.sqrt(variance + variance**2 * drift.between_periods)

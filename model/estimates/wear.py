"""A creative's recent days, and whether its click rate has credibly fallen in them."""

import numpy as np

from model.estimates.arrays import Floats, Mask, ratio
from model.estimates.drift import Drift
from model.estimates.history import History
from model.estimates.placements import Placements
from model.estimates.tally import Tally

RECENT_DAYS = 7
WORN = 0.9  # Worn out is credibly below this share of the earlier rate.
SIGMAS = 2.33


def recent_periods(history: History) -> Mask:
    """The last seven days of age, or the later half of a shorter life."""
    life = np.maximum.reduceat(history.age * history.streamed, history.first)
    return history.streamed & (history.age <= np.minimum(life / 2, RECENT_DAYS - 1)[history.creative])


def worn_out(tally: Tally, placements: Placements, history: History, recent: Mask, drift: Drift) -> Mask:
    """Recent days are held against earlier ones size by size, so that a new mix of sizes is not taken for wear."""
    shortfall, variance = placements.per_creative(_shortfall(*placements.earlier[:2], *placements.recent[:2]))

    # A report names no sizes, so a fall since then must show both as counted and as restated.
    shown, new = placements.per_creative(placements.recent[:2])
    counted, restated = (
        _credible(*_shortfall(tally.clicks.imported_trials, tally.clicks.imported_successes, trials, new), drift)
        for trials in (shown, history.per_creative(history.trials * recent))
    )
    return _credible(shortfall, variance, drift) | (counted & restated)


def _shortfall(old_trials: Floats, old: Floats, new_trials: Floats, new: Floats) -> tuple[Floats, Floats]:
    """How many fewer of the clicks are recent than if the rate were just `WORN`, and the variance of that."""
    share = ratio(WORN * new_trials, WORN * new_trials + old_trials)
    return (old + new) * share - new, (old + new) * share * (1 - share)


def _credible(shortfall: Floats, variance: Floats, drift: Drift) -> Mask:
    return shortfall - 0.5 > SIGMAS * np.sqrt(variance + variance**2 * drift.between_periods)

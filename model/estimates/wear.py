"""A creative's recent days, and whether its click rate has credibly fallen in them."""

import numpy as np

from model.estimates.arrays import Floats, Mask, ratio, sums
from model.estimates.fading import DAILY_NOISE, History
from model.estimates.tally import Tally

RECENT_DAYS = 7
WORN = 0.9  # Worn out is credibly below this share of the earlier rate.
SIGMAS = 2.33


def recent_rows(tally: Tally, history: History) -> Mask:
    """The rows of the last seven days of age, or of the later half of a shorter life."""
    age = history.age[history.day_of_row]
    life = np.zeros(tally.creatives)
    np.maximum.at(life, tally.creative, age)
    return age <= np.minimum(life / 2, RECENT_DAYS - 1)[tally.creative]


def worn_out(tally: Tally, history: History, recent: Mask) -> Mask:
    """Recent days are held against earlier ones size by size, so that a new mix of sizes is not taken for wear."""
    clicks = tally.clicks
    creative, _, pair = tally.placements()
    (old_trials, new_trials), (old, new) = (
        sums(pair * 2 + recent, values, 2 * len(creative)).reshape(-1, 2).T
        for values in (clicks.trials, clicks.successes)
    )
    fallen = _shortfall(old_trials, old, new_trials, new)
    worn = _credible(*(sums(creative, values, tally.creatives) for values in fallen))

    # A report names no sizes, so a fall since then must show both as counted and as restated.
    new = tally.per_creative(clicks.successes * recent)
    recent_days = np.zeros(len(history.age))
    recent_days[history.day_of_row[recent]] = 1
    counted, restated = (
        _credible(*_shortfall(clicks.imported_trials, clicks.imported_successes, trials, new))
        for trials in (tally.per_creative(clicks.trials * recent), history.per_creative(history.trials * recent_days))
    )
    return worn | (counted & restated)


def _shortfall(old_trials: Floats, old: Floats, new_trials: Floats, new: Floats) -> tuple[Floats, Floats, Floats]:
    """How many fewer of the clicks are recent than if the rate were just `WORN`; its variance; and its scale."""
    share = ratio(WORN * new_trials, WORN * new_trials + old_trials)
    variance = (old + new) * share * (1 - share)
    return (old + new) * share - new, variance, variance * DAILY_NOISE


def _credible(shortfall: Floats, variance: Floats, noise: Floats) -> Mask:
    return shortfall - 0.5 > SIGMAS * np.sqrt(variance + noise**2)

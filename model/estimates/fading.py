"""Old evidence gives way to new: slowly in a steady account, faster where rates drift or one has jumped."""

import numpy as np

from model.estimates.arrays import Floats, Mask, later_sums, ratio
from model.estimates.drift import Drift, difference
from model.estimates.history import History

LONGEST_HALF_LIFE = 14  # Days.
# The last so many days are each compared with what came before, which counts for less if the rate has moved.
CHANGE_WINDOWS = (7, 3)
CHANGE_SIGMAS = 3
# However surprising they are, it takes this many expected new successes to cut earlier evidence to 1/e.
OVERTURNING = 10
SHARE_STEPS = 2**32  # Whole numbers, for the same reason as history.TICKS.


def faded(history: History, drift: Drift) -> tuple[Floats, Floats]:
    """Each creative's effective trials and successes: as many as would tell as much about its current rate."""
    weight = np.exp(-history.age * _decay(history, drift)[history.creative])
    for days in CHANGE_WINDOWS:
        recent = history.streamed & (history.age < days)
        trust = _trust_in_earlier(history, weight, recent, drift)
        weight = np.where(recent, weight, weight * trust[history.creative])

    weighted = weight * history.trials
    trials, successes = history.per_creative(weighted), history.per_creative(weight * history.successes)
    # A weighted mean is more precise than the sum of its weights suggests (Kish's effective sample size).
    gain = np.minimum(ratio(trials, history.per_creative(weight * weighted), 1), 2)
    if drift.lasting or drift.passing:
        gain /= 1 + gain * successes * _staleness(history, ratio(weighted, trials[history.creative]), drift)
    return np.maximum(trials, successes) * gain, successes * gain


def _decay(history: History, drift: Drift) -> Floats:
    """Per day of age: a Kalman filter's, for the creative's volume."""
    days = history.per_creative(history.streamed & (history.trials > 0))
    noise = ratio(days, history.per_creative(history.successes * history.streamed), np.inf) + drift.passing
    return np.maximum(np.arccosh(1 + drift.lasting / noise / 2), np.log(2) / LONGEST_HALF_LIFE)


def _trust_in_earlier(history: History, weight: Floats, recent: Mask, drift: Drift) -> Floats:
    """1 while the recent rate agrees with the earlier one, and less the further it has credibly moved."""
    (old_trials, old), (new_trials, new) = (
        (history.per_creative(side * history.trials), history.per_creative(side * history.successes))
        for side in (weight * ~recent, weight * recent)
    )
    moved, chance = difference(old_trials, old, new_trials, new)
    jump = np.maximum(moved - CHANGE_SIGMAS**2 * (chance + drift.between_periods), 0)
    pooled = ratio(old + new, old_trials + new_trials)
    return np.maximum(1 / (1 + jump * pooled * old_trials), np.exp(-pooled * new_trials / OVERTURNING))


def _staleness(history: History, share: Floats, drift: Drift) -> Floats:
    """The relative variance between the current rate and a mean of past ones in these shares."""
    newer = later_sums(np.rint(share * SHARE_STEPS).astype(np.int64), history.last) / SHARE_STEPS
    # Two periods have in common whatever drift came after the later one.
    lasting = history.age * share * np.maximum(2 * (1 - newer) - share, 0)
    return history.per_creative(drift.lasting * lasting + drift.passing * share**2 * history.streamed)

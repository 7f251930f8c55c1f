"""Old evidence gives way to new, on a clock that only the creative's own traffic winds.

A day of age needs both a day on the calendar and some later evidence. So an old log, a pause, or a stray event
dated decades ahead fades nothing.
"""

from dataclasses import dataclass

import numpy as np

from model.estimates.arrays import Floats, Ints, last_rows, later_sums, ratio, sums
from model.estimates.tally import Outcome, Tally

HALF_LIFE_DAYS = 14
SUCCESSES_A_DAY = 10  # Expected later clicks (or conversions) that it takes to age evidence by a day.
# The last so many days are each compared with what came before, which counts for less if the rate has moved.
CHANGE_WINDOWS = (7, 3)
CHANGE_SIGMAS = 3
DAILY_NOISE = 0.04  # The relative difference between two periods that is ordinary however large they are.
# Running sums over many creatives are kept in whole numbers, or rounding would tie a creative to its batch.
TICKS = 4096


@dataclass(frozen=True)
class History:
    """Each creative's days, and after all of those its import, in days of age."""

    creative: Ints
    age: Floats
    trials: Floats
    successes: Floats
    day_of_row: Ints
    creatives: int

    def per_creative(self, values: Floats) -> Floats:
        return sums(self.creative, values, self.creatives)


def history_of(tally: Tally, outcome: Outcome, trials: Floats) -> History:
    """`trials` are the outcome's, restated for banner size."""
    count = tally.creatives
    first = np.ones(len(trials), bool)
    first[1:] = (tally.creative[1:] != tally.creative[:-1]) | (tally.day[1:] != tally.day[:-1])
    day_of_row = np.cumsum(first) - 1
    creative, day = tally.creative[first], tally.day[first]
    trials, successes = sums(day_of_row, trials, len(day)), sums(day_of_row, outcome.successes, len(day))

    streamed = sums(creative, trials, count)
    rate = ratio(sums(creative, successes, count) + outcome.imported_successes, streamed + outcome.imported_trials)
    ticks_a_trial = rate * TICKS / SUCCESSES_A_DAY
    last = last_rows(creative)
    earned = np.rint(trials * ticks_a_trial[creative]).astype(np.int64)
    later = later_sums(earned, last)
    steps = np.minimum(np.diff(day, append=0) * TICKS, later).clip(0)
    age = np.minimum(later_sums(steps, last) + steps, later)

    oldest = np.flatnonzero(np.diff(creative, prepend=-1))
    imported_age = np.zeros(count)
    gap = np.maximum(day[oldest] - tally.imported_day[creative[oldest]], 0) * TICKS
    imported_age[creative[oldest]] = np.minimum(age[oldest] + gap, (later + earned)[oldest])
    return History(
        creative=np.append(creative, np.arange(count)),
        age=np.append(age, imported_age) / TICKS,
        trials=np.append(trials, outcome.imported_trials),
        successes=np.append(successes, outcome.imported_successes),
        day_of_row=day_of_row,
        creatives=count,
    )


def faded(history: History) -> tuple[Floats, Floats]:
    """Each creative's effective trials and successes."""
    weight = np.exp2(-history.age / HALF_LIFE_DAYS)
    streamed = np.arange(len(weight)) < len(weight) - history.creatives
    for days in CHANGE_WINDOWS:
        recent = streamed & (history.age < days)
        weight = np.where(recent, weight, weight * _trust_in_earlier(history, weight, recent)[history.creative])

    trials = history.per_creative(weight * history.trials)
    # A weighted mean is more precise than the sum of its weights suggests (Kish's effective sample size).
    gain = np.minimum(ratio(trials, history.per_creative(weight**2 * history.trials), 1), 2)
    successes = history.per_creative(weight * history.successes) * gain
    return np.maximum(trials * gain, successes), successes


def _trust_in_earlier(history: History, weight: Floats, recent: np.ndarray) -> Floats:
    """1 while the recent rate agrees with the earlier one, and less the further it has credibly moved."""
    side = history.creative * 2 + recent
    (old_trials, new_trials), (old, new) = (
        sums(side, weight * values, 2 * history.creatives).reshape(-1, 2).T
        for values in (history.trials, history.successes)
    )
    pooled = ratio(old + new, old_trials + new_trials)
    moved = ratio(ratio(new, new_trials) - ratio(old, old_trials), pooled)
    noise = ratio(old_trials + new_trials, pooled * old_trials * new_trials, np.inf) + DAILY_NOISE**2
    drift = np.maximum(moved**2 - CHANGE_SIGMAS**2 * noise, 0)
    # However surprising, a handful of new trials cannot overturn a long record.
    return np.maximum(1 / (1 + drift * pooled * old_trials), np.exp(-pooled * new_trials / SUCCESSES_A_DAY))

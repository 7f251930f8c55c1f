"""A creative's evidence by day, on a clock that only its own traffic winds.

A day of age needs both a day on the calendar and some later evidence. So an old log, a pause, or a stray event
dated decades ahead ages nothing.
"""

from dataclasses import dataclass

import numpy as np

from model.estimates.arrays import Floats, Ints, Mask, last_rows, later_sums, ratio, sums
from model.estimates.tally import Outcome, Tally

SUCCESSES_A_DAY = 3  # Expected later clicks (or conversions) that it takes to age evidence by a day.
# Running sums over many creatives are kept in whole numbers, or rounding would tie a creative to its batch.
TICKS = 2**16


@dataclass(frozen=True)
class History:
    """Periods sorted by creative: its import (empty if it has none), then each of its days."""

    creative: Ints
    first: Ints  # For each creative, the position of its import.
    last: Ints  # For each period, the position of its creative's latest.
    streamed: Mask
    day: Ints
    age: Floats  # In days.
    trials: Floats
    successes: Floats
    period_of_row: Ints  # For each row of the tally.

    def per_creative(self, values: Floats | Mask) -> Floats:
        return np.add.reduceat(values, self.first, dtype=np.float64)


def history_of(tally: Tally, outcome: Outcome, trials: Floats) -> History:
    """`trials` are the outcome's, restated for banner size."""
    new_day = np.ones(len(trials), bool)
    new_day[1:] = (tally.creative[1:] != tally.creative[:-1]) | (tally.day[1:] != tally.day[:-1])
    period = np.cumsum(new_day) + tally.creative
    count = int(new_day.sum()) + tally.creatives
    streamed = np.zeros(count, bool)
    streamed[period] = True
    creative, first = np.cumsum(~streamed) - 1, np.flatnonzero(~streamed)

    day = np.zeros(count, np.int64)
    trials, successes = sums(period, trials, count), sums(period, outcome.successes, count)
    day[period], day[first] = tally.day, tally.imported_day
    trials[first], successes[first] = outcome.imported_trials, outcome.imported_successes

    rate = ratio(np.add.reduceat(successes, first), np.add.reduceat(trials, first))
    earned = np.rint(trials * streamed * rate[creative] * (TICKS / SUCCESSES_A_DAY)).astype(np.int64)
    last = last_rows(creative)
    later = later_sums(earned, last)
    steps = np.minimum(np.diff(day, append=0) * TICKS, later).clip(0)
    age = np.minimum(later_sums(steps, last) + steps, later) / TICKS
    return History(creative, first, last, streamed, day, age, trials, successes, period)

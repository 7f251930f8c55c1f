"""Finds the hours in which impressions flowed but a feed of clicks or conversions did not."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from model.evidence import HOUR, Outage

# Seeing none where this many were expected does not happen by chance, even if the rate had halved.
CONCLUSIVE = 30
# An hour beside an outage is part of it if it has less than this share of what was expected.
_DEFICIENT = 0.7


def find_outages(hours: NDArray[np.uint32], counts: NDArray[np.int64], now: float) -> list[Outage]:
    """From the account's impressions, clicks and conversions in each of the sorted hours since the epoch."""
    past = (counts[:, 0] > 0) & (hours.astype(np.int64) * HOUR <= now)
    starts, (shown, clicks, conversions) = hours[past].astype(np.int64) * HOUR, counts[past].T
    return _of_feed("clicks", starts, shown, clicks) + _of_feed("conversions", starts, shown, conversions)


def _of_feed(
    feed: Literal["clicks", "conversions"],
    starts: NDArray[np.int64],
    shown: NDArray[np.int64],
    heard: NDArray[np.int64],
) -> list[Outage]:
    if not heard.any():
        return []
    expected = shown * heard.sum() / shown[heard > 0].sum()
    outages = []
    for first, after in np.flatnonzero(np.diff(heard == 0, prepend=False, append=False)).reshape(-1, 2).tolist():
        # Where events are rare, most hours have none, so only the lower, overall rate is a safe yardstick.
        rate = heard.sum() / (shown.sum() - shown[first:after].sum())
        if rate * shown[first:after].sum() < CONCLUSIVE or heard.sum() < CONCLUSIVE:
            continue
        ongoing = after == len(starts)
        # Conversions that come in batches, dated when they were sent, are late but not lost.
        made_up = not ongoing and heard[after] - rate * shown[after] > _DEFICIENT * rate * shown[first:after].sum()
        if feed == "conversions" and made_up:
            continue
        if first and starts[first] - starts[first - 1] == HOUR:
            first -= bool(heard[first - 1] < _DEFICIENT * expected[first - 1])
        if not ongoing and starts[after] - starts[after - 1] == HOUR:
            after += bool(heard[after] < _DEFICIENT * expected[after])
        outages.append(Outage(feed, float(starts[first]), np.inf if ongoing else float(starts[after - 1] + HOUR)))
    return outages

"""How long conversions take, and so what share of a recent click's conversions has arrived.

A curve holds the share that has arrived at each of `DELAY_EDGES`, and is linear between them.
"""

import numpy as np

from model.estimates.arrays import Floats, Ints, distinct, ratio, sums
from model.evidence import DELAY_BUCKETS, DELAY_EDGES, Ledger

IMMEDIATE = [1.0] * len(DELAY_EDGES)
WIDTHS = np.diff(DELAY_EDGES)
# A goal's own curve and the account's weigh the same when the goal has this many conversions.
POOLING = 20
# A delay is taken to have had room for this many conversions, so that a lone late one cannot stand for hundreds.
LEAST_ROOM = 2
# Clicks are no evidence once a finished outage may have swallowed this share of their conversions.
TOLERATED_LOSS = 0.05


def fit_delays(ledger: Ledger, goals: list[str], goal: Ints) -> dict[str, list[float]]:
    """A curve for each goal that has had a conversion on the stream.

    Long delays are seen only for old clicks, so the conversions at each delay are divided by the clicks that are
    old enough to have shown it. Nothing is assumed of delays longer than the stream is old.
    """
    cells = ledger.cells[ledger.cells["clicks"] > 0]
    cell_goal = goal[cells["creative"]]
    streamed = np.flatnonzero(sums(cell_goal, cells["conversions"], len(goals)))
    if ledger.delays is None or not len(streamed):
        return {goals[g]: IMMEDIATE for g in streamed}

    seen = np.stack([sums(goal, column, len(goals)) for column in ledger.delays.T], axis=1)[streamed]
    youngest, oldest = _ages(cells["start"], cells["end"], _clock(ledger))
    starts, start = np.unique(oldest, return_inverse=True)
    ends, end = np.unique(youngest, return_inverse=True)
    spans, span = distinct(start * len(ends) + end)
    old_enough = _old_enough(ends[spans % len(ends)], starts[spans // len(ends)])
    clicks = sums(cell_goal * len(spans) + span, cells["clicks"], len(goals) * len(spans))
    clicks = clicks.reshape(len(goals), -1)[streamed]
    # In conversions rather than clicks, so that goals with different rates can be pooled.
    room = ratio(seen.sum(1), clicks.sum(1))[:, None] * (clicks @ old_enough)

    account = _curve(seen.sum(0), room.sum(0))
    curves = {}
    for g, own_seen, own_room in zip(streamed, seen, room, strict=True):
        share = own_seen.sum() / (own_seen.sum() + POOLING)
        curves[goals[g]] = np.round(share * _curve(own_seen, own_room) + (1 - share) * account, 5).tolist()
    return curves


def maturity(ledger: Ledger, start: Ints, end: Ints, curves: Floats, goal: Ints) -> Floats:
    """The share of each cell's conversions that has had time to arrive; 0 where an outage spoils the cell."""
    clock = _clock(ledger)
    # A cell dated after the clock has no meaningful age, and is taken as it stands.
    share = np.where(start > ledger.now, 1.0, _arrived(curves, goal, start, end, clock))
    for outage in ledger.outages:
        if outage.feed == "conversions":
            spoiled = (start < outage.end) & (end > outage.start)
            if outage.end <= clock:
                # Whether the feed made up for the gap is unknown, so the loss cannot be corrected for.
                before, after = (_arrived(curves, goal, start, end, time) for time in (outage.start, outage.end))
                spoiled |= (end <= outage.start) & (after - before > TOLERATED_LOSS)
            share[spoiled] = 0
    return share


def _clock(ledger: Ledger) -> float:
    """The time up to which conversions have been heard."""
    lasting = [o.start for o in ledger.outages if o.feed == "conversions" and o.end > ledger.now]
    return min([ledger.now, *lasting])


def _ages(start: Ints, end: Ints, time: float) -> tuple[Floats, Floats]:
    """The ages between which a cell's impressions are taken to be evenly spread."""
    youngest = np.clip(float(time) - end, 0, DELAY_EDGES[-1] - 1)
    return youngest, np.clip(float(time) - start, youngest + 1, DELAY_EDGES[-1])


def _old_enough(youngest: Floats, oldest: Floats) -> Floats:
    """The share of each span of ages that has lived through each bucket, shaped (spans, buckets)."""
    youngest, oldest = youngest[:, None], oldest[:, None]

    def lived(age: Floats) -> Floats:
        inside = np.clip(age - DELAY_EDGES[:-1], 0, WIDTHS)
        return inside**2 / (2 * WIDTHS) + np.maximum(age - DELAY_EDGES[1:], 0)

    return (lived(oldest) - lived(youngest)) / (oldest - youngest)


def _curve(seen: Floats, room: Floats) -> Floats:
    if not seen.any():
        return np.array(IMMEDIATE)
    # A delay that no click is old enough for was dated ahead of the clock: it has arrived all the same.
    early = seen[room <= 0].sum() / seen.sum()
    incidence = np.where(room > 0, seen / np.maximum(room, min(LEAST_ROOM, seen.sum())), 0)
    arrived = early + np.append(0, np.cumsum(incidence))
    return arrived / arrived[-1]


def _arrived(curves: Floats, goal: Ints, start: Ints, end: Ints, time: float) -> Floats:
    """Each cell's curve, averaged over the ages of its impressions."""
    slopes = np.diff(curves) / WIDTHS
    areas = (curves[:, :-1] + curves[:, 1:]) / 2 * WIDTHS
    before = np.cumsum(areas, axis=1) - areas

    def area(age: Floats) -> Floats:
        bucket = np.minimum(np.searchsorted(DELAY_EDGES, age, "right") - 1, DELAY_BUCKETS - 1)
        inside, at = age - DELAY_EDGES[bucket], goal * DELAY_BUCKETS + bucket
        return before.take(at) + inside * (curves[:, :-1].take(at) + slopes.take(at) * inside / 2)

    youngest, oldest = _ages(start, end, time)
    return np.clip((area(oldest) - area(youngest)) / (oldest - youngest), 0, 1)

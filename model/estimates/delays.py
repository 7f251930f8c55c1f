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
# Likewise a creative's own rate and its goal's.
RATE_POOLING = 4
ROUNDS = 8
# A delay is taken to have had room for this many conversions, so that a lone late one cannot stand for hundreds.
LEAST_ROOM = 2
# Clicks are no evidence once a finished outage may have swallowed this share of their conversions.
TOLERATED_LOSS = 0.05


def fit_delays(ledger: Ledger, goals: list[str], goal: Ints) -> dict[str, list[float]]:
    """A curve for each goal that has had a conversion on the stream.

    Long delays are seen only for old clicks, so the conversions at each delay are divided by the clicks that are
    old enough to have shown it. Nothing is assumed of delays longer than the stream is old.
    """
    cells = ledger.cells
    converted = sums(cells["creative"], cells["conversions"], len(goal))
    streamed = np.flatnonzero(sums(goal, converted, len(goals)))
    if ledger.delays is None or not len(streamed):
        return {goals[g]: IMMEDIATE for g in streamed}

    # From here on, goals are numbered among the streamed ones, and the others share one last number.
    count = len(streamed) + 1
    numbers = np.full(len(goals), len(streamed))
    numbers[streamed] = np.arange(len(streamed))
    goal = numbers[goal]
    seen = np.stack([sums(goal, column, count) for column in ledger.delays.T], axis=1)
    own_share = (seen.sum(1) / (seen.sum(1) + POOLING))[:, None]

    clicked = np.flatnonzero(cells["clicks"])
    creative, clicks = cells["creative"][clicked].astype(np.int64), cells["clicks"][clicked].astype(np.float64)
    old_enough, span = _spans(cells["start"][clicked], cells["end"][clicked], _clock(ledger))
    place = goal[creative] * len(old_enough) + span

    # Rates and curves depend on each other: a new creative that converts badly is no sign of long delays.
    curves, matured = np.ones((count, len(DELAY_EDGES))), clicks
    for _ in range(ROUNDS):
        exposure = sums(creative, matured, len(goal))
        typical = ratio(sums(goal, converted, count), sums(goal, exposure, count))[goal]
        rate = typical * (converted + RATE_POOLING) / (typical * exposure + RATE_POOLING)
        room = sums(place, clicks * rate[creative], count * len(old_enough)).reshape(count, -1) @ old_enough
        account = _curves(seen.sum(0, keepdims=True), room.sum(0, keepdims=True))
        curves = own_share * _curves(seen, room) + (1 - own_share) * account
        matured = clicks * (curves[:, :1] + np.diff(curves) @ old_enough.T).take(place)
    return {goals[g]: curve for g, curve in zip(streamed, np.round(curves[:-1], 5).tolist(), strict=True)}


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


def _spans(start: Ints, end: Ints, time: float) -> tuple[Floats, Ints]:
    """The share of each distinct span that has lived through each bucket, shaped (spans, buckets); each cell's span."""
    starts, ends = np.unique(start), np.unique(end)
    spans, span = distinct(np.searchsorted(starts, start) * len(ends) + np.searchsorted(ends, end))
    youngest, oldest = (age[:, None] for age in _ages(starts[spans // len(ends)], ends[spans % len(ends)], time))

    def lived(age: Floats) -> Floats:
        inside = np.clip(age - DELAY_EDGES[:-1], 0, WIDTHS)
        return inside**2 / (2 * WIDTHS) + np.maximum(age - DELAY_EDGES[1:], 0)

    return (lived(oldest) - lived(youngest)) / (oldest - youngest), span


def _curves(seen: Floats, room: Floats) -> Floats:
    """From the conversions seen at each delay, and those there would be if all took that delay; a row a goal."""
    total = seen.sum(1, keepdims=True)
    # A delay that no click is old enough for was dated ahead of the clock: it has arrived all the same.
    early = ratio((seen * (room <= 0)).sum(1, keepdims=True), total)
    incidence = ratio(seen * (room > 0), np.maximum(room, np.minimum(LEAST_ROOM, total)))
    arrived = np.cumsum(np.hstack([early, incidence]), axis=1)
    return ratio(arrived, arrived[:, -1:], 1)


def _arrived(curves: Floats, goal: Ints, start: Ints, end: Ints, time: float) -> Floats:
    """Each cell's curve, averaged over the ages of its impressions."""
    longest = DELAY_EDGES[(curves < 1).sum(1)]
    young = np.flatnonzero(end > (time - longest)[goal])
    curve = goal[young] * DELAY_BUCKETS
    slopes = np.diff(curves) / WIDTHS
    areas = (curves[:, :-1] + curves[:, 1:]) / 2 * WIDTHS
    before = np.cumsum(areas, axis=1) - areas

    def area(age: Floats) -> Floats:
        bucket = np.minimum(np.searchsorted(DELAY_EDGES, age, "right") - 1, DELAY_BUCKETS - 1)
        inside, at = age - DELAY_EDGES[bucket], curve + bucket
        return before.take(at) + inside * (curves[:, :-1].take(at) + slopes.take(at) * inside / 2)

    youngest, oldest = _ages(start[young], end[young], time)
    share = np.ones(len(goal))
    share[young] = np.clip((area(oldest) - area(youngest)) / (oldest - youngest), 0, 1)
    return share

"""The part of a ledger that is evidence, as trials and successes by creative, day and banner size."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from model.estimates.arrays import Floats, Ints, Mask, distinct, numbered, sums
from model.estimates.delays import IMMEDIATE, maturity
from model.evidence import DAY, Ledger


@dataclass(frozen=True)
class Outcome:
    """Impressions and their clicks, or matured clicks and their conversions."""

    # One value a row.
    trials: Floats
    successes: Floats
    # One value a creative.
    imported_trials: Floats
    imported_successes: Floats


@dataclass(frozen=True)
class Tally:
    """Rows sorted by creative and then day."""

    creatives: int
    creative: Ints
    day: Ints
    size: Ints  # Position in `sizes`.
    sizes: list[int]
    imported_day: Ints
    clicks: Outcome
    conversions: Outcome

    def per_creative(self, values: Floats) -> Floats:
        return sums(self.creative, values, self.creatives)

    @cached_property
    def placements(self) -> tuple[Ints, Ints, Ints]:
        """The creative and size of each pair of them that occurs, and the pair of each row."""
        width = max(len(self.sizes), 1)
        pairs, pair = distinct(self.creative * width + self.size)
        return pairs // width, pairs % width, pair


def goals_of(ledger: Ledger) -> tuple[list[str], Ints]:
    """The conversion goals, "" standing for none, and each creative's."""
    return numbered(entry.creative.conversion_goal or "" for entry in ledger.entries)


def tally_of(ledger: Ledger, delays: dict[str, list[float]]) -> Tally:
    cells = ledger.cells
    since = np.array([entry.since for entry in ledger.entries], np.float64)
    current = cells["start"] >= since[cells["creative"]]
    if not current.all():
        cells = cells[current]

    sizes = np.unique(cells["size"])
    days = cells["start"] // DAY
    first_day, width = (days.min(), len(sizes)) if len(days) else (0, 1)
    length = days.max(initial=first_day) - first_day + 1
    creative = cells["creative"].astype(np.int64)
    keys, row = distinct((creative * length + days - first_day) * width + np.searchsorted(sizes, cells["size"]))

    heard: Mask | bool = True
    for outage in ledger.outages:
        if outage.feed == "clicks":
            heard = heard & ((cells["start"] >= outage.end) | (cells["end"] <= outage.start))
    impressions, clicks = (sums(row, cells[name] * heard, len(keys)) for name in ("impressions", "clicks"))

    clicked = np.flatnonzero(cells["clicks"])
    matured, conversions = (sums(row[clicked], x, len(keys)) for x in _conversions(ledger, cells, clicked, delays))

    shown, chosen, converted, until = _imports(ledger)
    tracked = ~np.isnan(converted)
    return Tally(
        creatives=len(ledger.entries),
        creative=keys // (length * width),
        day=keys // width % length + first_day,
        size=keys % width,
        sizes=sizes.tolist(),
        imported_day=(until // DAY).astype(np.int64),
        clicks=Outcome(impressions, clicks, shown, np.minimum(chosen, shown)),
        conversions=Outcome(matured, conversions, chosen * tracked, np.fmin(converted, chosen) * tracked),
    )


def _conversions(
    ledger: Ledger, cells: np.ndarray, clicked: Ints, delays: dict[str, list[float]]
) -> tuple[Floats, Floats]:
    """Matured clicks and conversions of the clicked cells."""
    goals, goal = goals_of(ledger)
    creative, conversions = cells["creative"][clicked], cells["conversions"][clicked]
    # Until the stream has carried a conversion of a goal, its silence says nothing: there may be no such feed.
    tracked = np.array([name in delays for name in goals], bool)[goal] | (sums(creative, conversions, len(goal)) > 0)
    if not tracked.any():
        return np.zeros(len(clicked)), np.zeros(len(clicked))
    curves = np.array([delays.get(name, IMMEDIATE) for name in goals])
    share = maturity(ledger, cells["start"][clicked], cells["end"][clicked], curves, goal[creative])
    return cells["clicks"][clicked] * share * tracked[creative], conversions * (share > 0)


def _imports(ledger: Ledger) -> Floats:
    """Four rows: the imported impressions, clicks, conversions (NaN if not reported) and `until`."""
    columns = np.zeros((4, len(ledger.entries)))
    totals = {i: e.imported for i, e in enumerate(ledger.entries) if e.imported and e.imported_is_evidence}
    if totals:
        rows = [(t.impressions, t.clicks, t.conversions, t.until.timestamp()) for t in totals.values()]
        columns[:, list(totals)] = np.array(rows, np.float64).T
    return columns

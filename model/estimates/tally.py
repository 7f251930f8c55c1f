"""The part of a ledger that is evidence, as trials and successes by creative, day and banner size."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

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

    @property
    def counts(self) -> tuple[Floats, Floats, Floats, Floats]:
        """Impressions, clicks, matured clicks and conversions."""
        return self.clicks.trials, self.clicks.successes, self.conversions.trials, self.conversions.successes


def goals_of(ledger: Ledger) -> tuple[list[str], Ints]:
    """The conversion goals, "" standing for none, and each creative's."""
    return numbered(entry.creative.conversion_goal or "" for entry in ledger.entries)


def tally_of(ledger: Ledger, delays: dict[str, list[float]]) -> Tally:
    cells = _evidence(ledger)
    sizes = np.unique(cells["size"])
    days = cells["start"] // DAY
    first_day, width = (days.min(), len(sizes)) if len(days) else (0, 1)
    length = days.max(initial=first_day) - first_day + 1
    place = (cells["creative"] * length + days - first_day) * width + np.searchsorted(sizes, cells["size"])
    keys, row = distinct(place)

    heard: Mask | bool = True
    for outage in ledger.outages:
        if outage.feed == "clicks":
            heard = heard & ((cells["start"] >= outage.end) | (cells["end"] <= outage.start))
    counts = (cells["impressions"] * heard, cells["clicks"] * heard, *_conversions(ledger, cells, delays))
    impressions, clicks, matured, conversions = (sums(row, values, len(keys)) for values in counts)
    placed, creative = keys // width, keys // (length * width)

    shown, chosen, converted, until = _imports(ledger)
    tracked = ~np.isnan(converted)
    return Tally(
        creatives=len(ledger.entries),
        creative=creative,
        day=placed - creative * length + first_day,
        size=keys - placed * width,
        sizes=sizes.tolist(),
        imported_day=(until // DAY).astype(np.int64),
        clicks=Outcome(impressions, clicks, shown, np.minimum(chosen, shown)),
        conversions=Outcome(matured, conversions, chosen * tracked, np.fmin(converted, chosen) * tracked),
    )


def _evidence(ledger: Ledger) -> dict[str, NDArray]:
    """The columns of the cells that follow each creative's last edit or import."""
    cells = {name: np.ascontiguousarray(ledger.cells[name]) for name in ledger.cells.dtype.names or ()}
    cells["creative"] = cells["creative"].astype(np.int64)
    current = cells["start"] >= np.array([entry.since for entry in ledger.entries], np.float64)[cells["creative"]]
    return cells if current.all() else {name: column[current] for name, column in cells.items()}


def _conversions(ledger: Ledger, cells: dict[str, NDArray], delays: dict[str, list[float]]) -> tuple[Floats, Floats]:
    """Each cell's matured clicks and conversions."""
    goals, goal = goals_of(ledger)
    creative, conversions = cells["creative"], cells["conversions"]
    # Until the stream has carried a conversion of a goal, its silence says nothing: there may be no such feed.
    tracked = np.array([name in delays for name in goals], bool)[goal]
    tracked[creative[conversions > 0]] = True
    if not tracked.any():
        return np.zeros(len(creative)), np.zeros(len(creative))
    curves = np.array([delays.get(name, IMMEDIATE) for name in goals])
    share = maturity(ledger, cells["start"], cells["end"], curves, goal[creative])
    return cells["clicks"] * share * tracked[creative], conversions * (share > 0)


def _imports(ledger: Ledger) -> Floats:
    """Four rows: the imported impressions, clicks, conversions (NaN if not reported) and `until`."""
    columns = np.zeros((4, len(ledger.entries)))
    totals = {i: e.imported for i, e in enumerate(ledger.entries) if e.imported and e.imported_is_evidence}
    if totals:
        rows = [(t.impressions, t.clicks, t.conversions, t.until.timestamp()) for t in totals.values()]
        columns[:, list(totals)] = np.array(rows, np.float64).T
    return columns

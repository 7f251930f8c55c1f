"""What is known about a set of creatives, in the forms that the store, the estimates and the networks exchange."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from schemas.creatives import Creative, Imported
from schemas.scores import Highlight, Launch

HOUR = 3600
DAY = 24 * HOUR

# Stream counts of the impressions dated in [start, end), in seconds since the epoch. A click or conversion belongs
# to its impression's cell. Recent cells span an hour at most and older ones a day. Cells may repeat: they add up.
CELL = np.dtype(
    [
        ("creative", "<i4"),  # Position in Ledger.entries.
        ("start", "<i8"),
        ("end", "<i8"),
        ("size", "<u4"),
        ("impressions", "<i8"),
        ("clicks", "<i8"),
        ("conversions", "<i8"),
    ]
)

# Delays from impression to conversion are counted in buckets: 0 holds those under a second, and b those from
# DELAY_EDGES[b] up to DELAY_EDGES[b + 1] seconds.
DELAY_BUCKETS = 50
DELAY_EDGES = np.append(0.0, 2.0 ** (np.arange(DELAY_BUCKETS) / 2))


class Prediction(Struct, gc=False):
    """What the creative model says of one creative.

    The `held_out` rates come from weights that never trained on its campaign, so they can serve as a prior for
    its own counts. The cvr values are None for a goal whose conversions the model has not seen.
    """

    ctr: float
    cvr: float | None
    held_out_ctr: float
    held_out_cvr: float | None
    highlights: list[Highlight]


class Entry(Struct, gc=False):
    """One creative's standing."""

    creative: Creative
    # Cells that start before this (an edit, or an import's `until`) are in `counts` but are not evidence.
    since: float = float("-inf")
    imported: Imported | None = None
    # False once the text differs from the one that the imported totals were for.
    imported_is_evidence: bool = True
    prediction: Prediction | None = None
    at_launch: Launch | None = None
    retired: bool = False


class Outage(Struct, frozen=True):
    """A span of stream time in which one feed delivered nothing. `end` is infinite while it lasts."""

    feed: Literal["clicks", "conversions"]
    start: float
    end: float = float("inf")


@dataclass(frozen=True)
class Ledger:
    """Creatives with their stream counts."""

    entries: list[Entry]
    cells: NDArray[np.void]
    # The stream's own clock: the wall clock for a live feed, and the latest event's date for a replayed log.
    now: float
    size_names: dict[int, str]
    # Conversions by delay, shaped (entries, DELAY_BUCKETS). Only loaded when the whole account is.
    delays: NDArray[np.int32] | None = None
    outages: list[Outage] = field(default_factory=list)


@dataclass(frozen=True)
class Examples:
    """What the creative model learns from: fractional counts, one value for each creative."""

    creatives: list[Creative]
    # Restated for the account's mix of banner sizes.
    impressions: NDArray[np.float64]
    clicks: NDArray[np.float64]
    # Clicks discounted for those too recent to have converted; 0 where conversions are not tracked.
    matured_clicks: NDArray[np.float64]
    conversions: NDArray[np.float64]

"""Daily counts drawn straight from rates, for histories too long to simulate event by event."""

import numpy as np
from numpy.typing import NDArray

from model.evidence import CELL, DAY, Entry, Ledger
from model.simulation.traffic import SIZE_NAMES
from schemas.creatives import Creative

FIRST_DAY = 20_000  # Since the epoch.


def daily_ledger(creatives: list[Creative], impressions: NDArray, ctr: NDArray, seed: int = 0) -> Ledger:
    """`impressions` and `ctr` broadcast to the shape (creatives, days, sizes), with at most three sizes."""
    shown, rate, _ = np.broadcast_arrays(impressions, ctr, np.empty((len(creatives), 1, 1)))
    creative, day, size = np.indices(shown.shape).reshape(3, -1)
    cells = np.zeros(shown.size, CELL)
    cells["creative"] = creative
    cells["start"] = (FIRST_DAY + day) * DAY
    cells["end"] = cells["start"] + DAY
    cells["size"] = np.array(list(SIZE_NAMES))[size]
    cells["impressions"] = shown.ravel()
    cells["clicks"] = np.random.default_rng(seed).binomial(cells["impressions"], rate.ravel())
    now = (FIRST_DAY + shown.shape[1]) * DAY
    return Ledger([Entry(each) for each in creatives], cells[cells["impressions"] > 0], now, SIZE_NAMES)

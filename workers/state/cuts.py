"""Splits the hour in which a creative was edited, or up to which it was imported, so that the rest is evidence."""

import numpy as np
from numpy.typing import NDArray

from workers.state.store import Store

_CUT = np.dtype([("creative", "<u8"), ("time", "<u4")])


class Cuts:
    """The recent cuts. An event counted before its cut is known falls on the earlier side, so none is taken twice."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._version = None
        self._creatives, self._times = np.zeros(0, np.uint64), np.zeros(0, np.uint32)

    def refresh(self) -> float:
        """Catch up with Redis, and return its time."""
        store = self._store
        now, version = store.run("cuts_version", store.home)
        if version != self._version:
            cuts = np.frombuffer(b"".join(store.redis.zrevrange(store.home.cuts, 0, -1)), _CUT)
            self._creatives, latest = np.unique(cuts["creative"], return_index=True)
            self._times, self._version = cuts["time"][latest], version
        return float(now)

    def split_cells(self, rows: NDArray[np.void]) -> None:
        if len(self._creatives):
            found = np.searchsorted(self._creatives, rows["creative"]) % len(self._creatives)
            cut = self._times[found]
            after = (self._creatives[found] == rows["creative"]) & (rows["time"] >= cut * 1e6) & (cut > rows["start"])
            rows["start"][after] = cut[after]

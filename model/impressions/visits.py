"""The exact running counts of a log of any length and order, in bounded memory.

Each chunk's visits are stored sorted by user, time and row. One window of that order at a time is gathered from all
chunks and counted. A window may end within a user, who could otherwise fill the memory alone.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from model.hashing import NO_USER
from model.impressions.counts import earlier_in_batch
from model.impressions.features import MAX_COUNT
from model.impressions.scratch import ScratchArray

WINDOW_ROWS = 500_000
MARKS_PER_WINDOW = 1000
VISIT = np.dtype([("user", "<u8"), ("time", "<i8"), ("row", "<i8"), ("creative", "<u4")])
COUNTS = np.dtype([("row", "<i8"), ("user", "<u2"), ("pair", "<u2")])
Visit = tuple[int, ...]
AFTER_ALL = (2**64 - 1, 2**63)


class Visits:
    def __init__(self, closing: ExitStack) -> None:
        self._visits = ScratchArray(VISIT, closing)
        self._counts = ScratchArray(COUNTS, closing)
        self._chunk_edges = [0]
        self._row_edges = [0]
        self._marks: list[Visit] = []  # Evenly spaced visits, from which the ends of the windows are chosen.
        self._spacing = max(WINDOW_ROWS // MARKS_PER_WINDOW, 1)

    def add(self, users: NDArray[np.uint64], times: NDArray[np.int64], creatives: NDArray[np.uint32]) -> None:
        order = np.lexsort((times, users))
        order = order[users[order] != NO_USER]
        visits = np.empty(len(order), VISIT)
        visits["user"], visits["time"], visits["creative"] = users[order], times[order], creatives[order]
        visits["row"] = self._row_edges[-1] + order
        self._marks += map(tuple, visits[:: self._spacing].tolist())
        self._visits.append(visits)
        self._chunk_edges.append(len(self._visits))
        self._row_edges.append(self._row_edges[-1] + len(users))

    def counts(self) -> Iterator[tuple[int, NDArray[np.uint16], NDArray[np.uint16]]]:
        """For each chunk: its first row, and each row's earlier impressions of its user, and of its user and creative.

        Earlier means by time, and within one time by row.
        """
        self._count_windows()
        for (first, last), edges in zip(pairwise(self._row_edges), pairwise(self._chunk_edges), strict=True):
            counts = self._counts.read(*edges)
            user, pair = np.zeros((2, last - first), np.uint16)
            user[counts["row"] - first], pair[counts["row"] - first] = counts["user"], counts["pair"]
            yield first, user, pair

    def _count_windows(self) -> None:
        starts, ends = self._chunk_edges[:-1], self._chunk_edges[1:]
        marks = WINDOW_ROWS // self._spacing
        unfinished = _Unfinished()
        for last in [*sorted(self._marks)[marks::marks], AFTER_ALL] if self._marks else []:
            stops = [self._position_after(last, start, end) for start, end in zip(starts, ends, strict=True)]
            spans = list(zip(starts, stops, strict=True))
            visits = np.frombuffer(b"".join(self._visits.read(*span).data for span in spans), VISIT)
            counts = _counted(visits, unfinished)
            for start, stop in spans:
                self._counts.write(start, counts[: stop - start])
                counts = counts[stop - start :]
            unfinished.note(last[0], visits)
            starts = stops

    def _position_after(self, visit: Visit, start: int, end: int) -> int:
        return bisect_right(range(end), visit, start, key=lambda at: self._visits.read(at, at + 1).item())


class _Unfinished:
    """The user with whom the last window ended, and how often they have seen each creative."""

    def __init__(self) -> None:
        self.user = NO_USER
        self.seen: Counter[int] = Counter()

    def note(self, user: int, visits: NDArray[np.void]) -> None:
        if user != self.user:
            self.user, self.seen = user, Counter()
        self.seen.update(visits["creative"][visits["user"] == user].tolist())


def _counted(visits: NDArray[np.void], unfinished: _Unfinished) -> NDArray[np.void]:
    by_time = np.argsort(visits["time"], kind="stable")
    users, creatives = visits["user"][by_time], visits["creative"][by_time]
    user, pair = earlier_in_batch(users, creatives)
    continued = np.flatnonzero(users == unfinished.user)
    user[continued] += unfinished.seen.total()
    pair[continued] += np.fromiter(map(unfinished.seen.__getitem__, creatives[continued].tolist()), np.int64)
    counts = np.empty(len(visits), COUNTS)
    counts["row"] = visits["row"]
    counts["user"][by_time], counts["pair"][by_time] = np.minimum(user, MAX_COUNT), np.minimum(pair, MAX_COUNT)
    return counts

"""A log's features, held on disk so that memory does not grow with the log."""

import secrets
import tempfile
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from model.hashing import NO_USER
from model.impressions.ahead import read_ahead
from model.impressions.columns import hash_chunk, user_keys
from model.impressions.counts import earlier_in_batch
from model.impressions.features import MAX_COUNT, Batch, Features, with_counts
from schemas.errors import UserError

ROWS_COUNTED_AT_ONCE = 1_000_000
VISIT = np.dtype([("user", "<u8"), ("creative", "<u4"), ("row", "<u4")])
COUNTS = np.dtype([("row", "<u4"), ("user", "<u2"), ("pair", "<u2")])


class Spool:
    """Features and labels (False where the log has none), which can be read any number of times.

    The running counts are exact. Each chunk's visits are stored in the order of their users' hashes, so one range
    of users at a time can be gathered from all chunks and counted.
    """

    def __init__(self, directory: Path, chunks: Iterable[pl.DataFrame], rows_counted_at_once: int) -> None:
        self.directory = directory
        self.lengths: list[int] = []
        self.clicks = 0
        self._seed = secrets.randbits(62)
        for chunk in read_ahead(chunks):
            self._add(chunk)
        ranges = len(self) // rows_counted_at_once + 1
        done = [0] * len(self.lengths)
        for number in range(1, ranges + 1) if self.lengths else ():
            self._count_users(np.uint64(2**64 * number // ranges - 1), done)

    def __len__(self) -> int:
        return sum(self.lengths)

    def batches(self, start: int = 0, stop: int | None = None) -> Iterator[Batch]:
        """The rows from `start` up to `stop`, in order."""
        stop = len(self) if stop is None else stop
        first = 0
        for number, length in enumerate(self.lengths):
            if max(start, first) < min(stop, first + length):
                features, labels = self._read(number)
                part = slice(max(start - first, 0), stop - first)
                yield (features, labels) if len(labels[part]) == length else (features.take(part), labels[part])
            first += length

    def _file(self, kind: str, number: int) -> Path:
        return self.directory / f"{number}.{kind}"

    def _add(self, chunk: pl.DataFrame) -> None:
        features = hash_chunk(chunk)
        users = user_keys(chunk, self._seed)
        order = np.argsort(users, kind="stable")
        order = order[users[order] != NO_USER]
        visits = np.empty(len(order), VISIT)
        visits["user"], visits["creative"], visits["row"] = users[order], features.rows["creative"][order], order
        labels = chunk["click"].to_numpy() if "click" in chunk.columns else np.zeros(len(chunk), np.bool_)
        contents = {"features": features.to_bytes(), "visits": visits.tobytes(), "labels": labels.tobytes()}
        for kind, data in contents.items():
            self._file(kind, len(self.lengths)).write_bytes(data)
        self.lengths.append(len(chunk))
        self.clicks += int(labels.sum())

    def _count_users(self, last_user: np.uint64, done: list[int]) -> None:
        parts = [self._visits_until(number, last_user, start) for number, start in enumerate(done)]
        visits = np.concatenate(parts)
        counts = np.empty(len(visits), COUNTS)
        counts["row"] = visits["row"]
        counts["user"], counts["pair"] = np.minimum(earlier_in_batch(visits["user"], visits["creative"]), MAX_COUNT)
        for number, part in enumerate(np.split(counts, np.cumsum([len(part) for part in parts[:-1]], dtype=int))):
            with self._file("counts", number).open("ab") as file:
                file.write(part.tobytes())
            done[number] += len(part)

    def _visits_until(self, number: int, last_user: np.uint64, start: int) -> NDArray[np.void]:
        path = self._file("visits", number)
        if path.stat().st_size == 0:
            return np.empty(0, VISIT)
        visits = np.memmap(path, VISIT, "r")
        stop = bisect_right(visits["user"], last_user, start)
        return np.array(visits[start:stop])

    def _read(self, number: int) -> Batch:
        hashed = Features.from_bytes(self._file("features", number).read_bytes())
        counts = np.fromfile(self._file("counts", number), COUNTS)
        user, pair = np.zeros((2, len(hashed)), np.uint16)
        user[counts["row"]], pair[counts["row"]] = counts["user"], counts["pair"]
        return with_counts(hashed, user, pair), np.fromfile(self._file("labels", number), np.bool_)


@contextmanager
def spooled(chunks: Iterable[pl.DataFrame], rows_counted_at_once: int = ROWS_COUNTED_AT_ONCE) -> Iterator[Spool]:
    with tempfile.TemporaryDirectory(prefix="kikime-") as directory:
        try:
            spool = Spool(Path(directory), chunks, rows_counted_at_once)
        except OSError as error:
            raise UserError(f"Cannot hold the log's features in {directory}: {error.strerror}. Set TMPDIR.") from error
        yield spool

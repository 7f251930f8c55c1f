"""A log's features, held on disk so that memory does not grow with the log."""

import secrets
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
import polars as pl

from model.impressions.ahead import read_ahead
from model.impressions.columns import Memo, hash_chunk, user_keys
from model.impressions.features import ROW, Batch, Features, slices, with_counts
from model.impressions.scratch import ScratchArray
from model.impressions.visits import Visits
from schemas.errors import UserError


class Spool:
    """Features with their running counts, and labels (False where the log has none), to be read any number of times."""

    def __init__(self, chunks: Iterable[pl.DataFrame], closing: ExitStack) -> None:
        self.clicks = 0
        self._rows = ScratchArray(ROW, closing)
        self._context = ScratchArray(np.uint32, closing)
        self._labels = ScratchArray(np.bool_, closing)
        with ExitStack() as counting:
            visits, memo, seed = Visits(counting), Memo(), secrets.randbits(62)
            for chunk in read_ahead(chunks):
                features = hash_chunk(chunk, memo)
                self._add(chunk, features)
                visits.add(
                    user_keys(chunk, seed), chunk["timestamp"].fill_null(0).to_numpy(), features.rows["creative"]
                )
            for first, user, pair in visits.counts():
                hashed = Features(self._rows.read(first, first + len(user)), np.empty(0, np.uint32))
                self._rows.write(first, with_counts(hashed, user, pair).rows)

    def __len__(self) -> int:
        return len(self._rows)

    def batches(self, start: int = 0, stop: int | None = None) -> Iterator[Batch]:
        """The rows from `start` up to `stop`, in order. Where they are cut does not depend on how the log was read."""
        cell = sum(int(self._rows.read(part.start, part.stop)["context_length"].sum()) for part in slices(0, start))
        for part in slices(start, len(self) if stop is None else stop):
            rows = self._rows.read(part.start, part.stop)
            context = self._context.read(cell, cell + int(rows["context_length"].sum()))
            cell += len(context)
            yield Features(rows, context), self._labels.read(part.start, part.stop)

    def _add(self, chunk: pl.DataFrame, features: Features) -> None:
        labels = chunk["click"].to_numpy() if "click" in chunk.columns else np.zeros(len(chunk), np.bool_)
        self._rows.append(features.rows)
        self._context.append(features.context)
        self._labels.append(labels)
        self.clicks += int(labels.sum())


@contextmanager
def spooled(chunks: Iterable[pl.DataFrame]) -> Iterator[Spool]:
    try:
        with ExitStack() as closing:
            spool = Spool(chunks, closing)
            kept = closing.pop_all()
    except OSError as error:
        raise UserError(
            f"Cannot hold the log's features in {tempfile.gettempdir()}: {error.strerror}. Set TMPDIR."
        ) from error
    with kept:
        yield spool

"""Stores creatives, their retirements and their imported totals."""

import math
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import mmh3
import msgspec

from model.hashing import creative_keys
from schemas.creatives import Creative, ImportMessage
from workers.state.store import Store

DIGEST_BYTES = 8


class Change(NamedTuple):
    """As `apply` in lua/apply_catalogue.lua takes it."""

    kind: str
    key: bytes
    body: bytes
    time: float
    covered_until: int = 0


@dataclass(frozen=True)
class CatalogueBatch:
    source: str
    start: int
    end: int
    changes: Sequence[tuple[int, Change]]  # With their offsets.

    def __len__(self) -> int:
        return len(self.changes)


def key_of(creative_id: str) -> bytes:
    return creative_keys([creative_id]).tobytes()


def text_digest(creative: Creative) -> bytes:
    """Equal for two texts that differ only in spacing or character width."""
    parts = (
        "".join(unicodedata.normalize("NFKC", text or "").split()) for text in (creative.title, creative.description)
    )
    return mmh3.hash_bytes("\x1f".join(parts))[:DIGEST_BYTES]


def published(creative: Creative, time: float) -> Change:
    body = text_digest(creative) + msgspec.json.encode(creative)
    return Change("placeholder" if creative.placeholder else "creative", key_of(creative.creative_id), body, time)


def retired(creative_id: str, time: float) -> Change:
    return Change("tombstone", key_of(creative_id), b"", time)


def imported(row: ImportMessage, time: float) -> Change:
    until = math.ceil(row.imported.until.timestamp()) if row.imported else 0
    body = text_digest(row.creative) + msgspec.json.encode(row)
    return Change("import", key_of(row.creative.creative_id), body, time, max(until, 0))


def apply_changes(store: Store, batch: CatalogueBatch) -> int | None:
    """Apply what Redis has not seen, and return how many that was; None if it lacks earlier ones."""
    start = batch.start
    while True:
        changes = [change for offset, change in batch.changes if offset >= start]
        arguments = chain.from_iterable(changes)
        stored, applied = store.run("apply_catalogue", store.home, batch.source, start, batch.end, *arguments)
        if applied:
            return len(changes)
        if not batch.start <= stored < batch.end:
            return None if stored < batch.start else 0
        start = stored

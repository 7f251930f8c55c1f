"""Reads creatives with their predictions and counts, as the estimates take them."""

import math
from collections.abc import Mapping, Sequence

import mmh3
import msgspec
import numpy as np

from model.evidence import CELL, Entry, Ledger, Outage, Prediction
from model.outages import find_outages
from schemas.creatives import Creative, ImportMessage
from schemas.scores import Launch
from workers.state import totals
from workers.state.catalogue import DIGEST_BYTES, key_of, text_digest
from workers.state.cells import read_cells
from workers.state.feeds import Pulse
from workers.state.store import Store

_CHUNK = 2000
_creative = msgspec.json.Decoder(Creative).decode
_import = msgspec.json.Decoder(ImportMessage).decode
_prediction = msgspec.json.Decoder(Prediction).decode
_launch = msgspec.json.Decoder(Launch).decode


def read_entries(store: Store, keys: Sequence[bytes], version: str | None) -> dict[bytes, Entry]:
    """The entries of those keys that have a creative, with the stored predictions of a model version."""
    home, entries = store.home, {}
    hashes = (home.creatives, home.imports, home.placeholders, home.edits, home.retired, home.launches)
    for first in range(0, len(keys), _CHUNK):
        chunk = keys[first : first + _CHUNK]
        pipeline = store.redis.pipeline(transaction=False)
        for name in (*hashes, home.predictions(version or "")):
            pipeline.hmget(name, chunk)
        for key, *stored in zip(chunk, *pipeline.execute(), strict=True):
            if entry := _entry(*stored):
                entries[key] = entry
    return entries


def read_ledger(store: Store, entries: Mapping[bytes, Entry], now: float, outages: list[Outage]) -> Ledger:
    keys, since = list(entries), np.array([entry.since for entry in entries.values()])
    parts = [np.zeros(0, CELL)]
    for first in range(0, len(keys), _CHUNK):
        parts.append(read_cells(store, keys[first : first + _CHUNK], since[first : first + _CHUNK], now))
        parts[-1]["creative"] += first
    return Ledger(list(entries.values()), np.concatenate(parts), now, totals.size_names(store), outages=outages)


def read_account(store: Store, version: str | None) -> tuple[list[bytes], Ledger]:
    """Every creative, retired ones included, and their keys."""
    pulse = Pulse(store)
    entries = read_entries(store, store.creative_keys(), version)
    outages = find_outages(*totals.by_hour(store), pulse.now) + pulse.troubles()
    ledger = read_ledger(store, entries, pulse.now, outages)
    delays = totals.delays(store, np.frombuffer(b"".join(entries), "<u8"))
    return list(entries), Ledger(ledger.entries, ledger.cells, ledger.now, ledger.size_names, delays, outages)


def read_creative(store: Store, creative_id: str, version: str | None) -> Ledger:
    """A ledger of one creative, or of none if it is unknown."""
    pulse = Pulse(store)
    outages = find_outages(*totals.by_hour(store), pulse.now)
    return read_ledger(store, read_entries(store, [key_of(creative_id)], version), pulse.now, outages)


def store_predictions(
    store: Store, version: str, creatives: Mapping[bytes, Creative], predictions: Sequence[Prediction]
) -> None:
    items = [
        (key, _definition_digest(creative) + msgspec.json.encode(prediction))
        for (key, creative), prediction in zip(creatives.items(), predictions, strict=True)
    ]
    pipeline = store.redis.pipeline(transaction=False)
    for first in range(0, len(items), _CHUNK):
        pipeline.hset(store.home.predictions(version), mapping=dict(items[first : first + _CHUNK]))
    # The version may have been pruned while this process stood still. Listed again, it will be pruned again.
    pipeline.sadd(store.home.stored_versions("creatives"), version)
    pipeline.hincrby(store.home.meta, "changes")
    pipeline.execute()


def store_launches(store: Store, entries: Mapping[bytes, Entry]) -> None:
    launches = {
        key: text_digest(entry.creative) + msgspec.json.encode(entry.at_launch) for key, entry in entries.items()
    }
    store.redis.hset(store.home.launches, mapping=launches)


def _definition_digest(creative: Creative) -> bytes:
    return mmh3.hash_bytes(msgspec.json.encode(creative))[:DIGEST_BYTES]


def _entry(
    published: bytes | None,
    imported: bytes | None,
    placeholder: bytes | None,
    edited_at: bytes | None,
    retired_at: bytes | None,
    launch: bytes | None,
    prediction: bytes | None,
) -> Entry | None:
    """The ad server's word on a creative outranks a report's, and either outranks a placeholder."""
    if not (definition := published or imported or placeholder):
        return None
    text = definition[:DIGEST_BYTES]
    row = _import(imported[DIGEST_BYTES:]) if imported else None
    creative = row.creative if row and not published else _creative(definition[DIGEST_BYTES:])
    entry = Entry(creative, retired=retired_at is not None)
    if edited_at:
        entry.since = float(edited_at)
    if imported and row and row.imported:
        until = math.ceil(row.imported.until.timestamp())
        entry.imported = row.imported
        # Totals from before an edit are another text's, even if a report shows them beside today's.
        entry.imported_is_evidence = imported.startswith(text) and until > entry.since
        entry.since = max(entry.since, until)
    if launch and launch.startswith(text):
        entry.at_launch = _launch(launch[DIGEST_BYTES:])
    if prediction and prediction.startswith(_definition_digest(creative)):
        entry.prediction = _prediction(prediction[DIGEST_BYTES:])
    return entry

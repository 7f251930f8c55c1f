"""Publishes the scores of the creatives in the outbox."""

import threading
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import msgspec
import numpy as np

from model.estimates.gists import gists_of
from model.estimates.scoring import score_ledger
from model.evidence import Entry, Ledger
from schemas.creatives import Creative
from schemas.scores import Launch, Score
from workers.broker.sender import Sender
from workers.serving import ServingModel, sound_predictions
from workers.state.feeds import Pulse
from workers.state.leases import Lease
from workers.state.ledgers import read_entries, read_ledger, store_launches, store_predictions
from workers.state.levels import Fitted, read_levels
from workers.state.models import Damaged
from workers.state.outbox import CLAIM_SECONDS, RECEIPT, Claim, Lane, Outbox
from workers.state.store import Store

_MOST_SCORES = 1000
_MOST_PREDICTIONS = 32
# When very many counts move, scoring them is kept to this share of a core.
_DUTY = 0.2
# A model predicts in one thread at a time.
_predicting = threading.Lock()


class Publisher:
    def __init__(self, store: Store, model: ServingModel[Any], lanes: Sequence[Lane]) -> None:
        self._store, self._model = store, model
        self._outbox, self._sender = Outbox(store), Sender(store.settings)
        self._turn = Lease(store, "collect")
        self._version: str | None = None
        self._fitted, self._levels_version = Fitted(), ""
        self._most = {lane: _MOST_SCORES if lane in lanes else 0 for lane in Lane}
        self._collected_at = self._spent_on_counts = 0.0
        self.published = 0

    async def publish_some(self, hurry: bool = False) -> bool:
        """One round: (1) claim, (2) read and score, (3) wait for Kafka, (4) acknowledge. False if idle."""
        if self._most[Lane.COUNTS]:
            self._collect(hurry)
        claim, began = self._outbox.claim(self._version, self._most), time.monotonic()
        cpu_before = time.thread_time()
        model = self._model.get(claim.serving)
        if claim.serving != self._version:
            self._version = claim.serving
            return True
        if not claim.keys:
            return False
        if claim.levels_version != self._levels_version:
            self._fitted, self._levels_version = read_levels(self._store), claim.levels_version

        stored = read_entries(self._store, claim.keys, claim.serving)
        postponed = self._predict(stored, claim.serving, model)
        self._most[claim.lane] = self._next_claim_size(claim, len(postponed))
        self._outbox.add(list(postponed), claim.lane)
        # Counts may come before their creative. Its log is still read, since that is what folds it.
        unknown = dict.fromkeys(set(claim.keys) - stored.keys(), _UNKNOWN)
        entries = {key: entry for key, entry in stored.items() if key not in postponed}
        ledger = read_ledger(self._store, entries, Pulse(self._store).now, self._fitted.outages)
        if unknown:
            read_ledger(self._store, unknown, ledger.now, [])
        self._note_launches(list(entries), ledger, claim)
        scores = (
            score_ledger(ledger, self._fitted.levels, claim.serving, claim.sequence, datetime.now(UTC))
            if entries
            else []
        )

        if time.monotonic() - began < CLAIM_SECONDS:
            await self._send(claim, entries, scores)
        if claim.lane == Lane.COUNTS:
            self._spent_on_counts += time.thread_time() - cpu_before
        return len(postponed) < len(claim.keys)

    def _next_claim_size(self, claim: Claim, postponed: int) -> int:
        """Small while creatives wait for their predictions, so that they are not read over and over."""
        if postponed:
            return max(len(claim.keys) - postponed, _MOST_PREDICTIONS)
        return min(_MOST_SCORES, 2 * self._most[claim.lane])

    def _collect(self, hurry: bool) -> None:
        """Coalesces moving counts: across all workers, they are queued at most once an interval."""
        interval, waited = self._store.settings.publish_interval, time.monotonic() - self._collected_at
        if not hurry and (
            waited < max(interval, self._spent_on_counts / _DUTY) or self._outbox.waiting(Lane.COUNTS) > _MOST_SCORES
        ):
            return
        if hurry or self._turn.hold(interval):
            self._outbox.collect()
        self._collected_at, self._spent_on_counts = time.monotonic(), 0.0

    def _predict(self, entries: dict[bytes, Entry], version: str | None, model: Any) -> set[bytes]:
        """Fill in some missing predictions, and return the keys whose prediction must wait."""
        missing = [key for key, entry in entries.items() if needs_prediction(entry)]
        if not version or not missing or self._model.has_failed(version):
            return set()
        if model:
            creatives = {key: entries[key].creative for key in missing[:_MOST_PREDICTIONS]}
            try:
                with _predicting:
                    predictions = sound_predictions(model, list(creatives.values()))
            except Damaged as error:
                self._model.condemn(version, error)
                return set(missing)
            for key, prediction in zip(creatives, predictions, strict=True):
                entries[key].prediction = prediction
            store_predictions(self._store, version, creatives, predictions)
        return {key for key in missing if not entries[key].prediction}

    def _note_launches(self, keys: list[bytes], ledger: Ledger, claim: Claim) -> None:
        """Keep the first prediction of each text, if it was made on arrival or before any results."""
        cells, launched = ledger.cells, {}
        since = np.array([entry.since for entry in ledger.entries])
        has_results = set(cells["creative"][cells["start"] >= since[cells["creative"]]].tolist())
        first_score = (
            self._outbox.receipts(keys)["time"] == 0 if claim.lane == Lane.ARRIVED else np.zeros(len(keys), bool)
        )
        for i, (key, entry) in enumerate(zip(keys, ledger.entries, strict=True)):
            if claim.serving and entry.prediction and not entry.at_launch:
                reported = entry.imported and entry.imported_is_evidence and entry.imported.impressions
                if not reported and (first_score[i] or i not in has_results):
                    entry.at_launch = Launch(entry.prediction.ctr, entry.prediction.cvr, claim.serving)
                    launched[key] = entry
        if launched:
            store_launches(self._store, launched)

    async def _send(self, claim: Claim, entries: dict[bytes, Entry], scores: list[Score]) -> None:
        pairs = zip(entries.values(), scores, strict=True)
        messages = [None if entry.retired else msgspec.json.encode(score) for entry, score in pairs]
        keys = [score.creative_id.encode() for score in scores]
        await self._sender.send(self._store.settings.topic("scores"), messages, keys)
        receipts = np.empty(len(scores), RECEIPT)
        receipts["time"], receipts["gist"] = time.time(), gists_of(scores)
        receipts["version"] = [0 if needs_prediction(entry) else int(claim.serving or 0) for entry in entries.values()]
        self._outbox.acknowledge(claim, list(entries), receipts, messages)
        self.published += len(messages)


_UNKNOWN = Entry(Creative("", "", ""))


def needs_prediction(entry: Entry) -> bool:
    return not (entry.prediction or entry.retired or entry.creative.placeholder)

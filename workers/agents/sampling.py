"""Records some users' impressions with their features as they stood just before."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from model.evidence import DAY
from model.hashing import NO_USER
from model.impressions.counts import earlier_in_batch
from model.impressions.features import hash_fields, with_counts
from workers.state.connection import REDIS_ERRORS
from workers.state.rows import IMPRESSION, EventBatch
from workers.state.samples import record_samples
from workers.state.store import Store
from workers.state.users import user_counts

# The share of users that is sampled halves for each stretch of this length by which recording is ahead of its
# allowance. So it settles where the sample spans about a day, whatever the traffic.
_HALVING_SECONDS = DAY / 250
_CALLS_TO_FILL = 20


@dataclass(frozen=True)
class Choice:
    # For each batch, the positions of its chosen impressions. The rest is for all of those together.
    positions: list[NDArray[np.intp]]
    rows: NDArray[np.void]
    of_user: NDArray[np.int64]
    of_user_and_creative: NDArray[np.int64]


class Sampler:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._paid_off_at = 0.0

    def choose(self, batches: Sequence[EventBatch]) -> Choice | None:
        """Call this before the batches are counted."""
        if not self._store.settings.sample_size:
            return None
        halvings = int(max(0, self._paid_off_at - time.monotonic()) // _HALVING_SECONDS)
        highest = np.uint64((2**64 - 1) >> halvings)
        # One call must not use up the allowance of days, nor bring more than the sample holds.
        positions, room = [], 1 + self._store.settings.sample_size // _CALLS_TO_FILL
        for batch in batches:
            positions.append(np.flatnonzero(_draws(batch.impressions) <= highest)[:room])
            room -= len(positions[-1])
        parts = (
            batch.impressions[chosen].tobytes() for batch, chosen in zip(batches, positions, strict=True) if len(chosen)
        )
        if not len(rows := np.frombuffer(b"".join(parts), IMPRESSION)):
            return None
        of_user, of_pair = user_counts(self._store, rows["user"], rows["creative"])
        return Choice(positions, rows, of_user[:, 0], of_pair[:, 0])

    def record(self, choice: Choice, batches: Sequence[EventBatch], counted: Sequence[NDArray[np.bool_]]) -> None:
        """Record those of the chosen that were counted just now, and so are no repeats."""
        shares = list(zip(batches, choice.positions, counted, strict=True))
        new = np.concatenate([was_counted[chosen] for _, chosen, was_counted in shares])
        if not new.any():
            return
        rows = choice.rows[new]
        messages = [batch.messages[i] for batch, chosen, was in shares for i in chosen[was[chosen]].tolist()]
        hashed = hash_fields(messages, [message.creative_id for message in messages], rows["time"])
        of_user, of_pair = earlier_in_batch(rows["user"], rows["creative"])
        features = with_counts(hashed, of_user + choice.of_user[new], of_pair + choice.of_user_and_creative[new])
        # The events are counted by now, and a sample that lacks a few rows is as good.
        with suppress(*REDIS_ERRORS):
            ahead = record_samples(self._store, rows["id"], features, self._store.time())
            self._paid_off_at = time.monotonic() + ahead


def _draws(rows: NDArray[np.void]) -> NDArray[np.uint64]:
    return np.where(rows["user"] == NO_USER, rows["id"]["rest"], rows["user"])

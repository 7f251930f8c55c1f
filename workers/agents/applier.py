"""Carries batches into Redis from a thread, so that Redis counts one batch while Python reads the next."""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import TypeVar

from redis.exceptions import OutOfMemoryError

from workers.agents.sampling import Sampler
from workers.broker.clients import describe
from workers.ops import metrics
from workers.ops.monitor import Monitor
from workers.state.catalogue import CatalogueBatch, apply_changes
from workers.state.connection import REDIS_ERRORS
from workers.state.events import EventCounter
from workers.state.rows import EventBatch
from workers.state.store import Store

T = TypeVar("T")

# A script blocks Redis while it runs, for about 5 µs an event.
_EVENTS_PER_CALL = 6000
_MOST_WAITING = 2 * _EVENTS_PER_CALL


class Applier:
    """Never skips: whatever Redis refuses is tried again until it is taken."""

    def __init__(self, store: Store, monitor: Monitor) -> None:
        self._store, self._monitor = store, monitor
        self._counter, self._sampler = EventCounter(store), Sampler(store)
        self._waiting: deque[EventBatch] = deque()
        self._arrived = threading.Event()
        # Partitions for which Redis lacks earlier messages than were just offered.
        self.behind: set[str] = set()

    def holds(self, source: str) -> bool:
        return any(batch.source == source for batch in self._waiting.copy())

    async def put(self, batch: EventBatch) -> None:
        while sum(map(len, self._waiting.copy())) > _MOST_WAITING or len(self._waiting) > 200:
            await asyncio.sleep(0.002)
        self._waiting.append(batch)
        self._arrived.set()

    async def drain(self) -> None:
        while self._waiting:
            await asyncio.sleep(0.01)

    async def apply_changes(self, batch: CatalogueBatch, role: str) -> None:
        applied = await asyncio.to_thread(self._insist, role, lambda: apply_changes(self._store, batch))
        if applied is None:
            self.behind.add(batch.source)
        metrics.EVENTS.labels(role, "counted").inc(applied or 0)

    def run(self) -> None:
        """Blocks for ever."""
        while True:
            self._arrived.wait()
            self._arrived.clear()
            while batches := self._next_batches():
                self._apply(batches)
                for _ in batches:
                    self._waiting.popleft()

    def _next_batches(self) -> list[EventBatch]:
        batches, events = [], 0
        for batch in self._waiting.copy():
            if events and events + len(batch) > _EVENTS_PER_CALL:
                break
            batches.append(batch)
            events += len(batch)
        return batches

    def _apply(self, batches: list[EventBatch]) -> None:
        choice = self._insist("events", lambda: self._sampler.choose(batches))
        applied = self._insist("events", lambda: self._counter.apply(batches))
        if choice:
            self._sampler.record(choice, batches, applied.counted)
        self.behind |= applied.behind
        for name, amount in applied.outcomes.items():
            metrics.EVENTS.labels(*name.split()).inc(amount)

    def _insist(self, what: str, write: Callable[[], T]) -> T:
        checks, check = self._monitor.health.ready, f"writing {what}"
        while True:
            try:
                if not self._monitor.refusal:
                    result = write()
                    checks.report(check, None)
                    return result
            except OutOfMemoryError:
                checks.report(check, "Redis is out of memory, so counting is paused")
            except REDIS_ERRORS as error:
                checks.report(check, f"Redis is not taking writes ({describe(error)})")
            time.sleep(0.5)

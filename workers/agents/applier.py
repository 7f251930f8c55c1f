"""Carries batches into Redis from threads, so that Redis counts one batch while Python reads the next."""

import asyncio
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle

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

# A script blocks Redis while it runs, for about 6 µs an event.
_EVENTS_PER_CALL = 6000
_MOST_WAITING = 3 * _EVENTS_PER_CALL
# Redis runs one lane's script and has a second's at hand, while the third makes its small calls or reads a reply.
_LANES = 3


class _Lane:
    """The waiting batches of some partitions, in order. One thread applies them."""

    def __init__(self) -> None:
        self.waiting: deque[EventBatch] = deque()
        self.arrived = threading.Event()

    def next_batches(self) -> list[EventBatch]:
        batches, events = [], 0
        for batch in self.waiting.copy():
            if events and events + len(batch) > _EVENTS_PER_CALL:
                break
            batches.append(batch)
            events += len(batch)
        return batches


class Applier:
    """Never skips: whatever Redis refuses is tried again until it is taken."""

    def __init__(self, store: Store, monitor: Monitor) -> None:
        self._store, self._monitor = store, monitor
        self._sampler, self._lanes = Sampler(store), [_Lane() for _ in range(_LANES)]
        self._lane_of: defaultdict[str, _Lane] = defaultdict(cycle(self._lanes).__next__)
        # Partitions for which Redis lacks earlier messages than were just offered.
        self.behind: set[str] = set()

    def holds(self, source: str) -> bool:
        return any(batch.source == source for batch in self._waiting())

    async def put(self, batch: EventBatch) -> None:
        while sum(map(len, waiting := self._waiting())) > _MOST_WAITING or len(waiting) > 200:
            await asyncio.sleep(0.002)
        lane = self._lane_of[batch.source]
        lane.waiting.append(batch)
        lane.arrived.set()

    async def drain(self) -> None:
        while self._waiting():
            await asyncio.sleep(0.01)

    async def apply_changes(self, batch: CatalogueBatch, role: str) -> None:
        applied = await asyncio.to_thread(self._insist, role, lambda: apply_changes(self._store, batch))
        if applied is None:
            self.behind.add(batch.source)
        metrics.EVENTS.labels(role, "counted").inc(applied or 0)

    async def run(self) -> None:
        # Lanes never end, and on one core they would leave the default pool a single thread.
        loop, threads = asyncio.get_running_loop(), ThreadPoolExecutor(_LANES, "lane")
        await asyncio.gather(*(loop.run_in_executor(threads, self._work, lane) for lane in self._lanes))

    def _waiting(self) -> list[EventBatch]:
        return [batch for lane in self._lanes for batch in lane.waiting.copy()]

    def _work(self, lane: _Lane) -> None:
        counter = EventCounter(self._store)
        while True:
            lane.arrived.wait()
            lane.arrived.clear()
            while batches := lane.next_batches():
                self._apply(counter, batches)
                for _ in batches:
                    lane.waiting.popleft()

    def _apply(self, counter: EventCounter, batches: list[EventBatch]) -> None:
        choice = self._insist("events", lambda: self._sampler.choose(batches))
        applied = self._insist("events", lambda: counter.apply(batches))
        if choice:
            self._sampler.record(choice, batches, applied.counted)
        self.behind |= applied.behind
        for name, amount in applied.outcomes.items():
            metrics.EVENTS.labels(*name.split()).inc(amount)

    def _insist[T](self, what: str, write: Callable[[], T]) -> T:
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

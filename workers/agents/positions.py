"""Keeps the consumer where Redis says it should be, and measures whether it makes progress.

Faust may drop fetches in a rebalance, Kafka's committed offsets may be anywhere, and Redis may lose its tail. All
are mended the same way: a partition that has lag and is not moving is read again from its stored offset. Reading
again is always safe.
"""

import asyncio
import time

from workers.agents.adapter import Consumer
from workers.agents.applier import Applier
from workers.ops.monitor import Monitor
from workers.ops.progress import Progress

_REPORT_EVERY = 2.0
_PATIENCE = 2.0


class Positions:
    def __init__(self, consumer: Consumer, applier: Applier, monitor: Monitor) -> None:
        self._consumer, self._applier, self._monitor = consumer, applier, monitor
        self._positions: dict[str, int | None] = {}
        # For each partition with lag: its stored offset, and since when it has stood there.
        self._standing: dict[str, tuple[int, float]] = {}
        self._sought_at: dict[str, float] = {}
        self._well_since = time.monotonic()

    async def run(self) -> None:
        seen, reported_at = None, 0.0
        while True:
            await asyncio.sleep(0.05)
            if self._monitor.health.ready.problems().keys() - {"offsets", "consumer", "scorer"}:
                self._well_since = time.monotonic()
            if (progress := self._monitor.progress) is not seen and progress:
                await self._steer(seen := progress)
                if time.monotonic() - reported_at > _REPORT_EVERY:
                    await self._consumer.report(progress.applied)
                    reported_at = time.monotonic()
            self._judge()

    async def _steer(self, progress: Progress) -> None:
        now, before = time.monotonic(), self._positions
        self._positions = await self._consumer.steer({}, progress.blocked)
        seeks, standing = {}, {}
        for source, position in self._positions.items():
            if source not in progress.applied or source in progress.blocked or not progress.lag(source):
                continue
            stored = progress.applied[source]
            offset, since = self._standing.get(source, (None, now))
            standing[source] = stored, since if offset == stored else now
            stuck = now - max(standing[source][1], self._sought_at.get(source, 0)) > _PATIENCE
            lost = stuck and position == before.get(source) and not self._applier.holds(source)
            if position != stored and (lost or source in self._applier.behind):
                seeks[source], self._sought_at[source] = stored, now
        self._standing = standing
        self._applier.behind.clear()
        if seeks:
            await self._consumer.steer(seeks, progress.blocked)

    def _judge(self) -> None:
        """Time spent in an outage, which a restart would not cure, does not count toward a stall."""
        limit, now = self._monitor.settings.stall_timeout, time.monotonic()
        stalled = [
            source for source, (_, since) in self._standing.items() if now - max(since, self._well_since) > limit
        ]
        problem = f"lag and no progress for {limit:g} s on {', '.join(sorted(stalled))}" if stalled else None
        # This loop waits on the consumer's thread, so a check that is not renewed means that the thread has hung.
        self._monitor.health.live.report("progress", problem, renew_within=limit)

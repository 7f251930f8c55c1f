"""`kikime worker`: the agents, the sweep and the scorer, run together."""

import asyncio
import gc
import sys
from contextlib import suppress
from typing import Any, NoReturn

from aiohttp import web

from schemas.feed import Feed
from workers.agents.adapter import App, Consumer
from workers.agents.agents import Agents
from workers.agents.applier import Applier
from workers.agents.positions import Positions
from workers.ops import metrics
from workers.ops.endpoints import ops_routes
from workers.ops.health import STARTING
from workers.ops.logs import log_as_json
from workers.ops.monitor import Monitor
from workers.ops.service import run_service
from workers.scoring.supervisor import ScorerProcess
from workers.settings import Settings
from workers.state.connection import REDIS_ERRORS
from workers.state.expiry import Sweeper
from workers.state.offsets import topic_of
from workers.state.store import Store

_NEARLY_FULL = 0.9


def run_worker(settings: Settings) -> NoReturn:
    log_as_json("worker")
    # The thread that feeds Redis needs the interpreter only for moments, and Redis idles while it waits for it.
    sys.setswitchinterval(0.0005)
    worker = _Worker(settings)
    app = web.Application()
    app.add_routes(ops_routes("worker", worker.monitor, worker.details))
    run_service("worker", settings, app, worker.run)


class _Worker:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._feed = Feed.load(settings.feed)
        self.monitor = Monitor(settings)
        self._scorer = ScorerProcess(settings, self.monitor.health)
        self._consumer: Consumer | None = None
        self.monitor.health.ready.report("consumer", STARTING)
        metrics.start_event_counts()

    def details(self) -> dict[str, Any]:
        return {
            "partitions": sorted(self._consumer.assigned() if self._consumer else ()),
            "scorer": self._scorer.report,
        }

    async def run(self) -> None:
        self.monitor.start()
        store = await self.monitor.connected()
        app, applier = App(self._settings), Applier(store, self.monitor)
        agents = Agents(app, store, self._feed, applier, self.monitor.health)
        jobs = (self._consume(app, applier), applier.run(), self._sweep(store), self._scorer.run())
        running = [agents.failure, *map(asyncio.ensure_future, jobs)]
        try:
            ended, _ = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
        except asyncio.CancelledError:
            await self._drain(applier)
            raise
        ended.pop().result()

    async def _consume(self, app: App, applier: Applier) -> None:
        await app.start()
        # Collections would otherwise keep walking the modules while records come and go.
        gc.freeze()
        gc.set_threshold(50_000)
        assert isinstance(app.consumer, Consumer)
        self._consumer = app.consumer
        self.monitor.health.ready.report("consumer", None)
        steering = asyncio.ensure_future(Positions(self._consumer, applier, self.monitor).run())
        await asyncio.wait(
            [steering, asyncio.ensure_future(app.wait_for_stopped())], return_when=asyncio.FIRST_COMPLETED
        )
        if steering.done():
            steering.result()
        raise RuntimeError("Faust has stopped") from app.crash_reason

    async def _sweep(self, store: Store) -> None:
        sweeper = Sweeper(store)
        while True:
            await asyncio.sleep(1)
            progress, deployment = self.monitor.progress, self.monitor.deployment
            if (
                not progress
                or not deployment
                or progress.blocked
                or progress.look.extents.missing
                or self.monitor.refusal
            ):
                continue
            look = progress.look
            ends = {s: end for s, end in look.extents.ends.items() if topic_of(s) in self._settings.event_topics}
            with suppress(*REDIS_ERRORS):  # The monitor reports them.
                urgent = deployment.redis_fullness > _NEARLY_FULL
                for feed, amount in (await asyncio.to_thread(sweeper.sweep, look.redis_time, ends, urgent)).items():
                    metrics.EVENTS.labels(feed, "unmatched").inc(amount)

    async def _drain(self, applier: Applier) -> None:
        """Apply what has been read, publish its scores, and hand the partitions over. Exactness needs none of it."""
        self.monitor.health.ready.report("consumer", "stopping")
        if self._consumer:
            self._consumer.stop_flow()
            with suppress(TimeoutError):
                await asyncio.wait_for(applier.drain(), 2)
                await asyncio.wait_for(self._consumer.leave(), 2)
        await self._scorer.stop()

"""Runs the scorer as a child process, so that model work never holds up the agents or the endpoints."""

import asyncio
import logging
import multiprocessing
import os
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess

import msgspec

from workers.ops import metrics
from workers.ops.health import STARTING, Health
from workers.scoring.report import Report
from workers.settings import Settings

log = logging.getLogger(__name__)

_DRAIN_SECONDS = 3


class ScorerProcess:
    def __init__(self, settings: Settings, health: Health) -> None:
        self._settings, self._health = settings, health
        self._process: BaseProcess | None = None
        self._stopping = False
        self.report = Report()
        health.ready.report("scorer", STARTING)

    async def run(self) -> None:
        """Keep a scorer running."""
        # The other cores are for the agents and Redis. This is set here, since numpy reads it as the child starts.
        os.environ.setdefault("OMP_NUM_THREADS", "1")
        context = multiprocessing.get_context("spawn")
        while True:
            ours, theirs = context.Pipe()
            self._process = context.Process(target=_score, args=(self._settings, theirs), daemon=True)
            self._process.start()
            theirs.close()
            await asyncio.to_thread(self._listen, ours)
            await asyncio.to_thread(self._process.join)
            if self._stopping:
                await asyncio.Future()
            self._health.ready.report("scorer", f"it ended with status {self._process.exitcode}, and is starting again")
            await asyncio.sleep(1)

    async def stop(self) -> None:
        self._stopping = True
        if self._process:
            self._process.terminate()
            await asyncio.to_thread(self._process.join, _DRAIN_SECONDS)
            self._process.kill()

    def _listen(self, pipe: Connection) -> None:
        published = 0
        with pipe:
            while True:
                try:
                    self.report = report = msgspec.json.decode(pipe.recv_bytes(), type=Report)
                except EOFError, OSError:
                    return
                metrics.SCORES.inc(report.published - published)
                published = report.published
                self._health.ready.report("scorer", report.problem)
                self._health.warnings.report("model", report.model_problem)
                limit = max(self._settings.stall_timeout, 60)
                stalled = f"the scorer has been stuck for {limit:g} s" if report.busy_seconds > limit else None
                self._health.live.report("scorer", stalled, renew_within=limit)


def _score(settings: Settings, pipe: Connection) -> None:
    from workers.scoring.process import run_scorer

    run_scorer(settings, pipe)

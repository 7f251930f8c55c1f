"""`kikime trainer`: any number may run, and the one that holds the lease trains."""

import asyncio
import logging
import os
import time
from contextlib import suppress
from typing import Any, NoReturn

from aiohttp import web

from workers.broker.clients import describe
from workers.ops.endpoints import ops_routes
from workers.ops.logs import log_as_json
from workers.ops.monitor import Monitor
from workers.ops.service import run_service
from workers.settings import Settings
from workers.state.connection import REDIS_ERRORS
from workers.state.leases import Lease
from workers.trainer.creatives import CreativeRounds
from workers.trainer.impressions import ImpressionRounds
from workers.trainer.rounds import Rounds

log = logging.getLogger(__name__)

_EVERY = 0.5


def run_trainer(settings: Settings) -> NoReturn:
    log_as_json("trainer")
    os.nice(5)  # Counting and scoring come first on a shared machine.
    trainer, app = _Trainer(settings), web.Application()
    app.add_routes(ops_routes("trainer", trainer.monitor, trainer.details))
    run_service("trainer", settings, app, trainer.run)


class _Trainer:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.monitor = Monitor(settings)
        self._active = False
        self._rounds: list[Rounds] = []

    def details(self) -> dict[str, Any]:
        return {"active": self._active, "training": [rounds.kind for rounds in self._rounds if rounds.training]}

    async def run(self) -> None:
        self.monitor.start()
        store = await self.monitor.connected()
        lease = Lease(store, "trainer")
        self._rounds = [kind(store, self.monitor, lease) for kind in (CreativeRounds, ImpressionRounds)]
        try:
            await asyncio.gather(self._hold(lease), *(asyncio.to_thread(self._train, each) for each in self._rounds))
        finally:
            with suppress(*REDIS_ERRORS):
                lease.release()

    async def _hold(self, lease: Lease) -> None:
        while True:
            with suppress(*REDIS_ERRORS):  # The monitor reports them.
                active = await asyncio.to_thread(lease.hold, self._settings.session_timeout)
                if active != self._active:
                    log.info("this trainer is active" if active else "another trainer has taken over")
                self._active = active
            await asyncio.sleep(_EVERY)

    def _train(self, rounds: Rounds) -> None:
        warnings, check = self.monitor.health.warnings, f"training on {rounds.kind}"
        while True:
            try:
                if self._active and not self.monitor.refusal:
                    rounds.step()
            except REDIS_ERRORS:
                pass
            except Exception as error:
                # The serving model stays, and the next round may have better data.
                log.exception("%s failed", check)
                warnings.report(check, describe(error), lasting=2 * self._settings.train_interval)
            time.sleep(_EVERY)

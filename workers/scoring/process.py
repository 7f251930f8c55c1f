"""The scorer's process: publishes in its main thread, refits the levels in another, and ends with its worker."""

import asyncio
import os
import signal
import threading
import time
from multiprocessing.connection import Connection

import msgspec

from workers.broker.clients import describe
from workers.broker.sender import SendFailed
from workers.ops.logs import log_as_json
from workers.scoring.publisher import Publisher
from workers.scoring.refitting import Refitter
from workers.scoring.report import Report
from workers.serving import ServingModel, creative_model_reader
from workers.settings import Settings
from workers.state.connection import REDIS_ERRORS
from workers.state.models import Registry
from workers.state.store import Store

_IDLE_SECONDS = 0.015


def run_scorer(settings: Settings, pipe: Connection) -> None:
    log_as_json("scorer")
    # The other cores are for the agents and Redis, and more workers are the way to score faster.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the worker too, which then stops this in order.
    # A thread that fails takes the process with it, and the worker starts another.
    report_failure = threading.excepthook
    threading.excepthook = lambda failure: (report_failure(failure), os._exit(1))
    asyncio.run(_Scorer(Store(settings), pipe).run())
    os._exit(0)


class _Scorer:
    def __init__(self, store: Store, pipe: Connection) -> None:
        self._pipe = pipe
        self._model = ServingModel(Registry(store, "creatives"), creative_model_reader(store.settings))
        self._publisher, self._refitter = Publisher(store, self._model), Refitter(store)
        self._problem: str | None = None
        self._round_began = time.monotonic()
        self._stopping = False

    async def run(self) -> None:
        signal.signal(signal.SIGTERM, lambda *_: setattr(self, "_stopping", True))
        for job in (self._report, self._refitter.run):
            threading.Thread(target=job, daemon=True).start()
        while True:
            self._round_began, draining = time.monotonic(), self._stopping
            try:
                busy = await self._publisher.publish_some(hurry=draining)
                self._problem = None
            except (*REDIS_ERRORS, SendFailed) as error:
                busy, self._problem = False, f"cannot publish scores: {describe(error)}"
                await asyncio.sleep(0.5)
            if draining and not busy:
                return
            await asyncio.sleep(0 if busy else _IDLE_SECONDS)

    def _report(self) -> None:
        while True:
            version, model = self._model.loaded or (None, None)
            report = Report(
                pid=os.getpid(),
                published=self._publisher.published,
                busy_seconds=round(time.monotonic() - self._round_began, 3),
                problem=self._problem,
                model_version=version,
                model=model.describe() if model else None,
                model_problem=self._model.problem,
            )
            try:
                self._pipe.send_bytes(msgspec.json.encode(report))
                # The worker never writes, so the pipe turns readable only when the worker is gone.
                if not self._pipe.poll(0.25):
                    continue
            except OSError:
                pass
            os._exit(0)

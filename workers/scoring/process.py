"""The scorer's process: publishes in two threads, refits the levels in a third, and ends with its worker."""

import asyncio
import os
import signal
import sys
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
from workers.state.outbox import Lane
from workers.state.store import Store

_IDLE_SECONDS = 0.015
_LANES = ([Lane.ARRIVED], [Lane.COUNTS, Lane.BULK])


def run_scorer(settings: Settings, pipe: Connection) -> None:
    log_as_json("scorer")
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the worker too, which then stops this in order.
    # A thread that fails takes the process with it, and the worker starts another.
    report_failure = threading.excepthook
    threading.excepthook = lambda failure: (report_failure(failure), os._exit(1))
    # A new creative's round must not wait long for the interpreter while another thread scores in bulk.
    sys.setswitchinterval(0.001)
    _Scorer(Store(settings), pipe).run()
    os._exit(0)


class _Scorer:
    def __init__(self, store: Store, pipe: Connection) -> None:
        self._pipe, self._refitter = pipe, Refitter(store)
        self._model = ServingModel(Registry(store, "creatives"), creative_model_reader(store.settings))
        # New creatives have a publisher to themselves, so that neither they nor moving counts wait for the other.
        self._publishers = [Publisher(store, self._model, lanes) for lanes in _LANES]
        self._round_began = dict.fromkeys(self._publishers, time.monotonic())
        self._problems: dict[Publisher, str | None] = dict.fromkeys(self._publishers)
        self._stopping = False

    def run(self) -> None:
        signal.signal(signal.SIGTERM, lambda *_: setattr(self, "_stopping", True))
        publishing = [threading.Thread(target=asyncio.run, args=[self._publish(each)]) for each in self._publishers]
        for thread in (*publishing, threading.Thread(target=self._report), threading.Thread(target=self._refitter.run)):
            thread.start()
        for thread in publishing:
            thread.join()

    async def _publish(self, publisher: Publisher) -> None:
        while True:
            self._round_began[publisher], draining = time.monotonic(), self._stopping
            try:
                busy = await publisher.publish_some(hurry=draining)
                self._problems[publisher] = None
            except (*REDIS_ERRORS, SendFailed) as error:
                busy, self._problems[publisher] = False, f"cannot publish scores: {describe(error)}"
                await asyncio.sleep(0.5)
            if draining and not busy:
                return
            await asyncio.sleep(0 if busy else _IDLE_SECONDS)

    def _report(self) -> None:
        while True:
            version, model = self._model.loaded or (None, None)
            report = Report(
                pid=os.getpid(),
                published=sum(publisher.published for publisher in self._publishers),
                busy_seconds=round(time.monotonic() - min(self._round_began.values()), 3),
                problem=next(filter(None, self._problems.values()), None),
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

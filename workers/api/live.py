"""Follows a deployment in Redis: its published scores, serving models and levels."""

import asyncio
import gc
import threading
from contextlib import suppress
from typing import Any

from model.estimates.levels import Levels
from workers.api.board import Board
from workers.api.errors import Refusal
from workers.api.messages import ModelHistory, ModelsReply
from workers.api.source import Source
from workers.ops.health import STARTING, Checks
from workers.ops.monitor import Monitor
from workers.serving import ServingModel, creative_model_reader, read_impression_model
from workers.settings import Settings
from workers.state.connection import REDIS_ERRORS
from workers.state.levels import read_levels
from workers.state.levels_version import levels_version
from workers.state.models import KINDS, Kind, Registry
from workers.state.published import scores_since
from workers.state.store import Store

_EVERY = 0.2


class Live(Source):
    live = True

    def __init__(self, settings: Settings) -> None:
        super().__init__(Monitor(settings))
        health = self.monitor.health
        health.ready = _Readiness(health.warnings)
        health.ready.report("loading", STARTING)
        self._registries: dict[Kind, Registry] = {}
        self._models: dict[Kind, ServingModel[Any]] = {}
        self._serving: dict[Kind, str | None] = {}
        self._position = 0
        self._latest_levels: bytes | None = None
        self._levels: tuple[bytes | None, Levels] = None, Levels()
        self._started = False
        self._catching_up, self._reading_levels = threading.Lock(), threading.Lock()

    async def run(self) -> None:
        self.monitor.start()
        while not (store := self.monitor.store) or not self.monitor.deployment:
            if refusal := self.monitor.refusal:
                raise refusal
            await asyncio.sleep(0.02)
        readers = (creative_model_reader(self.settings), read_impression_model)
        for kind, read in zip(KINDS, readers, strict=True):
            self._registries[kind] = Registry(store, kind)
            self._models[kind] = ServingModel[Any](self._registries[kind], read)
        while True:
            with suppress(*REDIS_ERRORS):  # The monitor reports them.
                await asyncio.to_thread(self._follow, store)
            await asyncio.sleep(_EVERY)

    def details(self) -> dict[str, Any]:
        loaded = {kind: (self._loaded(kind) or [None])[0] for kind in KINDS}
        return {"live": True, "loaded": loaded, "lag_seconds": max(self.monitor.delays.values(), default=0)}

    def creative_model(self) -> Any:
        self._check_started()
        if not (loaded := self._loaded("creatives")) and self._serving["creatives"]:
            raise Refusal(503, self._models["creatives"].problem or "the creative model is loading")
        return loaded

    def impression_model(self) -> Any:
        self._check_started()
        return self._loaded("impressions")

    def history(self) -> ModelsReply:
        self.store()
        return ModelsReply(_history(self._registries["creatives"]), _history(self._registries["impressions"]))

    def levels(self) -> Levels:
        """Read when needed, since a large account's are large and most requests do without."""
        with self._reading_levels, suppress(Refusal, *REDIS_ERRORS):
            if (latest := self._latest_levels) != self._levels[0]:
                self._levels = latest, read_levels(self.store()).levels
        if self._latest_levels and not self._levels[0]:
            raise Refusal(503, "cannot use Redis, which holds the account's levels")
        return self._levels[1]

    def store(self) -> Store:
        """Refuses at once during an outage, or every request would wait for its timeout."""
        self._check_started()
        if self._redis_problem() or not (store := self.monitor.store):
            raise Refusal(503, "cannot use Redis; /health/ready says why")
        return store

    def latest_board(self) -> Board:
        self._check_started()
        with suppress(Refusal, *REDIS_ERRORS):
            self._catch_up(self.store())
        return self.board

    def _follow(self, store: Store) -> None:
        settled = True
        for kind, model in self._models.items():
            self._serving[kind] = version = self._registries[kind].standing().serving
            settled &= bool(model.get(version) or not version or model.has_failed(version))
            self.monitor.health.warnings.report(f"{kind} model", model.problem if model.has_failed(version) else None)
        self._latest_levels = levels_version(store)
        self._catch_up(store)
        if settled and not self._started:
            self.board.table()
            gc.freeze()  # Or each full collection would walk every score while the ad server waits.
            self._started = True
            self.monitor.health.ready.report("loading", None)

    def _catch_up(self, store: Store) -> None:
        with self._catching_up:
            position, messages = scores_since(store, self._position)
            if went_back := position < self._position:  # Redis was emptied, or restored from a snapshot.
                position, messages = scores_since(store, 0)
            self.board.update(messages, whole=went_back)
            self._position = position

    def _loaded(self, kind: Kind) -> tuple[str, Any] | None:
        """While a new version loads, the one before it answers."""
        return self._models[kind].loaded if self._serving.get(kind) else None

    def _check_started(self) -> None:
        if not self._started:
            raise Refusal(503, "cannot use Redis yet" if self._redis_problem() else "scores and models are loading")

    def _redis_problem(self) -> bool:
        return "redis" in self.monitor.health.ready.problems()


class _Readiness(Checks):
    """Kafka is watched for the page's sake. No answer needs it, so its troubles must not turn the ad server away."""

    def __init__(self, warnings: Checks) -> None:
        super().__init__()
        self._warnings = warnings

    def report(self, name: str, *arguments: Any, **options: Any) -> None:
        report = self._warnings.report if name in ("kafka", "offsets") else super().report
        report(name, *arguments, **options)


def _history(registry: Registry) -> ModelHistory:
    standing, records = registry.standing(), registry.records()
    description = next((record.description for record in records if record.version == standing.serving), {})
    return ModelHistory(standing.serving, description, standing.held, standing.waiting, records[::-1])

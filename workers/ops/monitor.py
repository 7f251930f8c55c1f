"""Watches Redis and Kafka, each from its own thread so that one's outage cannot be blamed on the other."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable

from kafka.errors import KafkaError

from schemas.errors import UserError
from workers.broker.clients import client_options, describe
from workers.broker.topics import Topics
from workers.ops.deployment import Deployment, read_deployment
from workers.ops.health import STARTING, Health
from workers.ops.progress import Delays, Look, Progress, survey
from workers.settings import Settings
from workers.state.connection import REDIS_ERRORS
from workers.state.feeds import FEEDS, note_lag
from workers.state.store import Store

log = logging.getLogger(__name__)

_EVERY = 1.0
_SILENCE = 6.0


class Monitor:
    """Its attributes are the latest readings, or None before the first."""

    def __init__(self, settings: Settings, watch_kafka: bool = True) -> None:
        self.settings = settings
        self.health = Health()
        self.store: Store | None = None
        self.deployment: Deployment | None = None
        self.progress: Progress | None = None
        self.delays: dict[str, float] = {}
        # Set while the state in Redis must not be written to.
        self.refusal: UserError | None = None
        self._fatal: UserError | None = None
        self._probes = {"redis": self._probe_redis}
        if watch_kafka:
            client_options(settings)  # Bad security settings fail at once.
            self._probes["kafka"] = self._probe_kafka
        self._topics: Topics | None = None
        self._topics_exist = False
        self._look: Look | None = None
        self._redis_time = 0.0
        self._delays = Delays()

    def start(self) -> None:
        for name, probe in self._probes.items():
            self.health.ready.report(name, STARTING)
            threading.Thread(target=self._watch, args=(name, probe), name=name, daemon=True).start()

    async def connected(self) -> Store:
        """Wait for the servers, however long. Raises UserError for what waiting would not cure."""
        while not (self.store and self.deployment and (self.progress or "kafka" not in self._probes)):
            if error := self._fatal or self.refusal:
                raise error
            await asyncio.sleep(0.02)
        return self.store

    def _watch(self, name: str, probe: Callable[[], str | None]) -> None:
        while True:
            try:
                problem = probe()
            except Exception as error:
                log.exception("the check of %s failed", name)
                problem = describe(error)
            self.health.ready.report(name, problem, _SILENCE)
            starting = not problem and not self.progress and "kafka" in self._probes
            time.sleep(_EVERY / 10 if starting else _EVERY)

    def _probe_redis(self) -> str | None:
        try:
            self.store = store = self.store or Store(self.settings)
            memory = store.check()
            self.refusal = None
            self.deployment = read_deployment(store, memory)
            if self._look:
                self._survey(store, self._look)
            self._redis_time = store.time()
        except UserError as error:
            self.refusal = error
            return str(error)
        except REDIS_ERRORS as error:
            return f"cannot use Redis ({describe(error)})"
        return None

    def _survey(self, store: Store, look: Look) -> None:
        self.progress = progress = survey(store, look)
        self.delays = self._delays.update(progress)
        self.health.ready.report("offsets", "; ".join(dict.fromkeys(progress.blocked.values())) or None)
        impressions = self.delays.get(self.settings.topic("impressions"), 0)
        for feed in FEEDS:
            if (behind := self.delays.get(self.settings.topic(feed), 0) - impressions) > self.settings.feed_timeout:
                note_lag(store, feed, behind)

    def _probe_kafka(self) -> str | None:
        try:
            self._topics = topics = self._topics or Topics(self.settings)
            if not self._topics_exist:
                topics.create_missing()
                self.health.warnings.report("topics", "; ".join(topics.wrong_policies()) or None)
                self._topics_exist = True
            redis_time, applied = self._redis_time, self.progress.applied if self.progress else {}
            self._look = look = Look(topics.extents(self.settings.input_topics), redis_time, applied)
        except UserError as error:
            self._fatal = error
            return str(error)
        except (KafkaError, OSError) as error:
            if self._topics:
                self._topics.close()
                self._topics = None
            return f"cannot use Kafka at {self.settings.kafka} ({describe(error)})"
        return f"topic {', '.join(look.extents.missing)} is missing" if look.extents.missing else None

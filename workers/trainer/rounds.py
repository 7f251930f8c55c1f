"""When to train, and what becomes of the verdict. The two models differ only in what they learn from."""

import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from model.verdict import Verdict
from workers.ops.monitor import Monitor
from workers.state.leases import Lease
from workers.state.models import Kind, Record, Registry
from workers.state.store import Store

log = logging.getLogger(__name__)

_FIRST_REST = 2.0


class Rounds(ABC):
    kind: Kind

    def __init__(self, store: Store, monitor: Monitor, lease: Lease) -> None:
        self.store, self.monitor, self._lease = store, monitor, lease
        self.registry = Registry(store, self.kind)
        self.training = False
        self._judged: object = None
        self._rest_until, self._rest = 0.0, _FIRST_REST

    @abstractmethod
    def evidence(self) -> object:
        """Something that differs whenever there is more to learn from; None while it is best left to settle."""

    @abstractmethod
    def reader(self) -> Callable[[bytes], Any]:
        """Makes a model of stored weights."""

    @abstractmethod
    def fine_tune(self, version: str | None, serving: Any) -> Verdict[Any]: ...

    def prepare(self, model: Any, version: str) -> None:  # noqa: B027
        """Whatever must be in Redis before a version serves."""

    def step(self) -> None:
        """Train if it is time to. Blocks meanwhile."""
        standing = self.registry.standing()
        if pause := self._pause(standing.held):
            self._judged = None
            self.registry.note_waiting(pause)
            return
        evidence = self.evidence()
        if evidence is None or (evidence, standing.serving) == self._judged or not self._is_due(standing.serving):
            return
        began, self.training = time.monotonic(), True
        try:
            self._train(standing.serving)
            self._judged = evidence, self.registry.standing().serving
        finally:
            self.training = False
            # A first model is tried for soon, and then ever less often.
            self._rest = min(max(1.5 * self._rest, time.monotonic() - began), self.store.settings.train_interval)
            self._rest_until = time.monotonic() + self._rest

    def _pause(self, held: bool) -> str:
        if held:
            return "A rollback holds; `kikime models release` lets training go on."
        feeds = self.monitor.deployment.failing_feeds if self.monitor.deployment else []
        return f"Paused while the feed of {' and '.join(feeds)} is silent or lagging." if feeds else ""

    def _is_due(self, serving: str | None) -> bool:
        if time.monotonic() < self._rest_until:
            return False
        latest = self.registry.records()[-1].created_at.timestamp() if serving else 0
        return time.time() - latest >= self.store.settings.train_interval

    def _train(self, base: str | None) -> None:
        verdict = self.fine_tune(base, self.registry.load(base, self.reader()) if base else None)
        # A feed may have failed, or been found to have, during training.
        waiting = verdict.reason if verdict.outcome == "waiting" else self._pause(held=False)
        self.registry.note_waiting(waiting)
        if waiting:
            return
        record = Record(self.registry.next_version(), "rejected", verdict.reason, verdict.figures)
        if model := verdict.model:
            record.outcome, record.description = "promoted", model.describe()
            self.prepare(model, record.version)
            if refusal := self.registry.promote(record, model.to_bytes(), self._lease, base):
                record.outcome, record.reason = "rejected", f"It passed the gate, but {refusal}."
        if record.outcome == "rejected":
            self.registry.note(record)
            self.registry.prune()
        log.info("%s model %s %s: %s", self.kind, record.version, record.outcome, record.reason)

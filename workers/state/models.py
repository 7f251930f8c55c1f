"""Model versions: which one serves, what the gate said of each, and their weights."""

import hashlib
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, Literal

import msgspec

from schemas.errors import UserError
from workers.state.leases import Lease
from workers.state.store import Store

Kind = Literal["creatives", "impressions"]
KINDS: tuple[Kind, ...] = ("creatives", "impressions")
KEPT_WEIGHTS = 5
KEPT_RECORDS = 500


class Record(msgspec.Struct):
    """One candidate. `published` means put in from a file, past no gate, and `withdrawn` rolled back from."""

    version: str
    outcome: Literal["promoted", "published", "rejected", "damaged", "withdrawn"]
    reason: str
    figures: dict[str, float] = {}
    description: dict[str, Any] = {}
    checksum: str = ""
    created_at: datetime = msgspec.field(default_factory=lambda: datetime.now(UTC))


class Standing(msgspec.Struct):
    serving: str | None
    held: bool
    # Why the trainer last did nothing, or empty.
    waiting: str


class Damaged(UserError):
    """A version cannot be served anywhere."""


class Registry:
    def __init__(self, store: Store, kind: Kind) -> None:
        self._store, self._redis, self._home = store, store.redis, store.home
        self.kind = kind
        self._highest_seen = 0

    def standing(self) -> Standing:
        names = [f"{self.kind}:{name}" for name in ("serving", "held", "waiting", "versions")]
        serving, held, waiting, versions = self._redis.hmget(self._home.meta, names)
        self._highest_seen = max(self._highest_seen, int(versions or 0))
        return Standing(serving.decode() if serving else None, bool(held), (waiting or b"").decode())

    def records(self) -> list[Record]:
        """Oldest first."""
        records = (msgspec.json.decode(text, type=Record) for text in self._redis.hvals(self._home.models(self.kind)))
        return sorted(records, key=lambda record: int(record.version))

    def weights(self, version: str) -> bytes:
        record = self._redis.hget(self._home.models(self.kind), version)
        weights: bytes | None = self._redis.get(self._home.weights(self.kind, version))
        if not record or not weights:
            raise Damaged("its weights are missing")
        if _checksum(weights) != msgspec.json.decode(record, type=Record).checksum:
            raise Damaged("its weights do not match their checksum")
        return weights

    def next_version(self) -> str:
        self._highest_seen = self._store.run("next_version", self._home, self.kind, self._highest_seen)
        return str(self._highest_seen)

    def promote(self, record: Record, weights: bytes, lease: Lease | None = None, base: str | None = None) -> str:
        """Serve a new version. With a trainer's lease this may be refused, and then the reason is returned."""
        record.checksum = _checksum(weights)
        fence = (lease.key, lease.holder, base or "") if lease else ()
        arguments = (self.kind, record.version, msgspec.json.encode(record), weights, *fence)
        refusal: bytes = self._store.run("promote", self._home, *arguments)
        self.prune()
        return refusal.decode()

    def note(self, record: Record) -> None:
        self._redis.hset(self._home.models(self.kind), record.version, msgspec.json.encode(record))

    def note_waiting(self, reason: str) -> None:
        self._redis.hset(self._home.meta, f"{self.kind}:waiting", reason)

    def roll_back(self) -> str:
        """Serve the version before the serving one, and hold it there. Returns its id."""
        serving = self.standing().serving
        if not serving or not (previous := self._before(serving)):
            raise UserError(f"there is no earlier {self.kind[:-1]} model to roll back to")
        if not self._store.run("step_back", self._home, self.kind, serving, previous, 1):
            raise UserError("the serving model changed just now; see `kikime models list`")
        self._amend(serving, outcome="withdrawn")
        return previous

    def release(self) -> bool:
        return bool(self._redis.hdel(self._home.meta, f"{self.kind}:held"))

    def condemn(self, version: str, reason: str) -> None:
        """Mark a version as damaged, and serve the one before it."""
        self._store.run("step_back", self._home, self.kind, version, self._before(version) or "", 0)
        self._amend(version, outcome="damaged", reason=reason)

    def load(self, version: str, read: Callable[[bytes], Any]) -> Any:
        """The version's model. A damaged one is condemned before the error is raised."""
        try:
            return read(self.weights(version))
        except Damaged as error:
            self.condemn(version, str(error))
            raise

    def prune(self) -> None:
        """Drop old weights and records, and whatever a killed trainer left behind."""
        records, serving = self.records(), self.standing().serving
        usable = [record.version for record in records if record.outcome in ("promoted", "published")]
        kept = {*usable[-KEPT_WEIGHTS:], serving}
        newest = int(records[-1].version) if records else 0
        for stored in self._redis.smembers(self._home.stored_versions(self.kind)):
            if (version := stored.decode()) not in kept and int(version) <= newest:
                self._redis.unlink(self._home.weights(self.kind, version))
                if self.kind == "creatives":
                    self._redis.unlink(self._home.predictions(version))
                self._redis.srem(self._home.stored_versions(self.kind), version)
        if old := [record.version for record in records[:-KEPT_RECORDS] if record.version not in kept]:
            self._redis.hdel(self._home.models(self.kind), *old)

    def _amend(self, version: str, **changes: str) -> None:
        for record in self.records():
            if record.version == version:
                self.note(msgspec.structs.replace(record, **changes))

    def _before(self, version: str) -> str | None:
        for record in reversed(self.records()):
            usable = record.outcome in ("promoted", "published") and int(record.version) < int(version)
            if usable and self._redis.exists(self._home.weights(self.kind, record.version)):
                return record.version
        return None


def _checksum(weights: bytes) -> str:
    return hashlib.sha256(weights).hexdigest()

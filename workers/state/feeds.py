"""The stream's clock, and whether the click and conversion feeds are keeping up with the impressions."""

from collections import defaultdict
from typing import Literal

from model.evidence import Outage
from model.outages import CONCLUSIVE
from workers.state import totals
from workers.state.store import Store

Feed = Literal["clicks", "conversions"]
FEEDS: tuple[Feed, ...] = ("clicks", "conversions")
_LAG_NOTE_SECONDS = 10


class Pulse:
    """One reading of all shards."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.wall = store.time()
        self._shards = [
            defaultdict(float, {name.decode(): float(value) for name, value in store.redis.hgetall(shard.meta).items()})
            for shard in store.shards
        ]

    @property
    def now(self) -> float:
        """The latest event's date, plus the time since it came."""
        latest, heard_at = max((shard["latest"], shard["latest:at"]) for shard in self._shards)
        return min(self.wall, latest + self.wall - heard_at) if latest else self.wall

    @property
    def changes(self) -> list[float]:
        """Differs whenever any count does."""
        return [shard["changes"] for shard in self._shards]

    @property
    def applied_until(self) -> float:
        """Every event that reached Kafka before this time has been applied."""
        return min(shard["horizon"] for shard in self._shards)

    @property
    def open_impressions(self) -> int:
        return int(sum(shard["open:entries"] for shard in self._shards))

    @property
    def impressions_flow(self) -> bool:
        return self.wall - self._latest("shown:at") < max(self._store.settings.feed_timeout, 60)

    def troubles(self) -> list[Outage]:
        """The feeds that are silent or lagging at this moment."""
        store = self._store
        impressions, *responses = totals.by_size(store)[1].sum(axis=0).tolist()
        found = []
        for feed, total in zip(FEEDS, responses, strict=True):
            before = sum(shard[f"{feed}:impressions"] for shard in self._shards)
            missed = (impressions - before) * total / max(before, 1)
            if missed >= CONCLUSIVE and self.wall - self._latest(f"{feed}:at") > store.settings.feed_timeout:
                found.append(Outage(feed, self._latest(f"{feed}:latest")))
            elif behind := store.redis.get(store.home.lease(f"lagging:{feed}")):
                found.append(Outage(feed, self.now - float(behind)))
        return found

    def _latest(self, name: str) -> float:
        return max(shard[name] for shard in self._shards)


def note_lag(store: Store, feed: Feed, seconds: float) -> None:
    store.redis.set(store.home.lease(f"lagging:{feed}"), seconds, ex=_LAG_NOTE_SECONDS)

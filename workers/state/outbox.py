"""The creatives that need a new score, who is publishing which, and what was last published.

A creative stays queued or claimed until Kafka has taken its score, and no two publishers hold it at once. A claim
that runs out is queued again, both then and if its late publisher comes back, so the last score is always right.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from model.estimates.gists import GIST
from workers.state.store import Store

CLAIM_SECONDS = 8
_LANE = 1e10
_CHUNK = 5000

# What a published score said, to tell whether new levels have moved it. Version 0 is none.
RECEIPT = np.dtype([("time", "<f8"), ("version", "<u4"), ("gist", GIST)])


class Lane(IntEnum):
    ARRIVED = 0
    COUNTS = 1
    BULK = 2


@dataclass(frozen=True)
class Claim:
    serving: str | None
    levels_version: str
    sequence: int
    lane: Lane
    keys: list[bytes]


class Outbox:
    def __init__(self, store: Store) -> None:
        self._store, self._redis, self._home = store, store.redis, store.home

    def add(self, keys: Sequence[bytes], lane: Lane) -> None:
        for first in range(0, len(keys), _CHUNK):
            self._store.run("enqueue", self._home, b"".join(keys[first : first + _CHUNK]), lane.value)

    def collect(self) -> None:
        """Queue the creatives whose counts have moved. The shards' marks are cleared only after that."""
        for shard in self._store.shards:
            if marks := self._redis.xrange(shard.dirty, count=2000):
                keys = np.unique(np.frombuffer(b"".join(fields[b"creatives"] for _, fields in marks), "<u8"))
                self.add(keys.view("V8").tolist(), Lane.COUNTS)
                self._redis.xdel(shard.dirty, *(mark for mark, _ in marks))

    def waiting(self, lane: Lane) -> int:
        return int(self._redis.zcount(self._home.due, lane * _LANE, (lane + 1) * _LANE))

    def oldest_wait(self, now: float) -> float:
        """Seconds for which the most overdue new creative or moved count has gone unpublished."""
        times = [now]
        for lane in (Lane.ARRIVED, Lane.COUNTS):
            first = self._redis.zrangebyscore(self._home.due, lane * _LANE, (lane + 1) * _LANE, 0, 1, withscores=True)
            times += [score - lane * _LANE for _, score in first]
        for shard in self._store.shards:
            times += [int(mark.split(b"-")[0]) / 1000 for mark, _ in self._redis.xrange(shard.dirty, count=1)]
        return now - min(times)

    def claim(self, version: str | None, most: Mapping[Lane, int]) -> Claim:
        """Take some creatives from one lane. None are given if `version` is not the one that serves."""
        arguments = (version or "", CLAIM_SECONDS, *(most[lane] for lane in Lane))
        serving, levels_version, sequence, lane, keys = self._store.run("claim", self._home, *arguments)
        listed = np.frombuffer(keys, "V8").tolist()
        return Claim(serving.decode() or None, levels_version.decode(), sequence, Lane(lane), listed)

    def acknowledge(
        self, claim: Claim, keys: Sequence[bytes], receipts: NDArray[np.void], messages: Iterable[bytes | None]
    ) -> None:
        rows = zip(keys, receipts.view(f"V{RECEIPT.itemsize}").tolist(), (m or b"" for m in messages), strict=True)
        arguments = (part for row in rows for part in row)
        self._store.run(
            "acknowledge", self._home, claim.sequence, b"".join(claim.keys), claim.levels_version, *arguments
        )

    def receipts(self, keys: Sequence[bytes]) -> NDArray[np.void]:
        """All zero for a creative that has never been published."""
        blank = bytes(RECEIPT.itemsize)
        chunks = (self._redis.hmget(self._home.receipts, keys[at : at + _CHUNK]) for at in range(0, len(keys), _CHUNK))
        return np.frombuffer(b"".join(receipt or blank for chunk in chunks for receipt in chunk), RECEIPT)

"""The same joins and counts without kikime's scripts, as the peers' docs advise: batches, pipelines, pre-aggregation.

It takes two round trips a batch. It is right for a single process only, keeps no offsets and publishes no scores,
all of which favours the peers.
"""

import os
import struct
import time
from collections import Counter
from collections.abc import Iterable
from datetime import datetime

import mmh3
import msgspec
from redis import Redis

KAFKA, PREFIX, GROUP = (os.environ[name] for name in ("KIKIME_KAFKA", "KIKIME_PREFIX", "PEER_GROUP"))
ROLES = ("impressions", "clicks", "conversions")
TOPICS = [f"{PREFIX}.{role}" for role in ROLES]
BATCH = 5000
DAY = 86_400
NEVER = float("inf")


class Event(msgspec.Struct, gc=False):
    impression_id: str | int
    timestamp: int | datetime
    creative_id: str | None = None
    user_id: str | None = None
    device_ip: str = ""
    device_id: str = ""
    device_model: str = ""
    width: int = 0
    height: int = 0


class Join(msgspec.Struct, array_like=True, gc=False):
    times: list[float]
    counted: int = 0
    creative: str | None = None
    size: int = 0
    user: int = 0


_read_event, _read_join = msgspec.json.Decoder(Event).decode, msgspec.msgpack.Decoder(Join).decode
_redis, _expiring = Redis.from_url(os.environ["KIKIME_REDIS"], protocol=2), set()


def count(messages: Iterable[tuple[str, bytes]]) -> None:
    """Each is a topic and a value."""
    events = [(TOPICS.index(topic), _read_event(value)) for topic, value in messages]
    if not events:
        return
    keys = [mmh3.hash_bytes(str(event.impression_id)) for _, event in events]
    joins = {key: _read_join(stored) for key, stored in zip(keys, _redis.mget(keys), strict=True) if stored}
    changed, cells, users = {}, Counter(), Counter()
    for key, (kind, event) in zip(keys, events, strict=True):
        join = joins.get(key) or joins.setdefault(key, Join([NEVER, NEVER, NEVER]))
        at = event.timestamp / 1000 if type(event.timestamp) is int else event.timestamp.timestamp()
        if at >= join.times[kind]:
            continue
        join.times[kind], changed[key] = at, join
        if kind == 0:
            who = event.user_id or f"{event.device_ip}|{event.device_id}|{event.device_model}"
            join.creative, join.size = event.creative_id, mmh3.hash(f"{event.width}x{event.height}")
            join.user = mmh3.hash64(who, 7)[0]
        shown, clicked, converted = join.times
        if shown != NEVER:
            reached = 1 if clicked - shown > DAY else 2 if converted - shown > 7 * DAY else 3
            for outcome in range(join.counted, reached):
                cells[join.creative, join.size, int(shown // 3600), outcome] += 1
                users[join.user, join.creative, outcome] += 1
            join.counted = reached

    pipeline, today, sizes = _redis.pipeline(transaction=False), int(time.time() // DAY), Counter()
    command = pipeline.execute_command
    for key, join in changed.items():
        command("SET", key, msgspec.msgpack.encode(join), b"EX", b"691200" if join.counted > 1 else b"172800")
    for (creative, size, hour, outcome), amount in cells.items():
        command("HINCRBY", f"creative:{creative}", f"{size}:{hour}:{outcome}", amount)
        sizes[f"{size}:{outcome}"] += amount
    for field, amount in sizes.items():
        command("HINCRBY", "sizes", field, amount)
    for (user, creative, outcome), amount in users.items():
        key = f"users:{today}:{user & 0x3FFF}"
        command("HINCRBY", key, struct.pack("<qB", user, outcome) + creative.encode(), amount)
        if key not in _expiring:
            _expiring.add(key)
            command("EXPIRE", key, 7 * DAY)
    command("INCRBY", "processed", len(events))
    pipeline.execute()

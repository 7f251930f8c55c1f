"""The account's latest fitted levels, which one worker at a time refits and all of them score with."""

import mmh3
import msgspec

from model.estimates.levels import Levels
from model.evidence import HOUR, Outage
from workers.state.feeds import Pulse
from workers.state.store import Store
from workers.state.summary import Summary


class Fitted(msgspec.Struct):
    levels: Levels = msgspec.field(default_factory=Levels)
    outages: list[Outage] = []


def evidence_stamp(store: Store) -> str:
    """Differs whenever a refit could give other levels. It also turns over hourly, as clicks mature."""
    pulse = Pulse(store)
    home = store.redis.hmget(store.home.meta, ["changes", "creatives:serving"])
    return repr((home, pulse.changes, [outage.feed for outage in pulse.troubles()], pulse.wall // HOUR))


def fitted_stamp(store: Store) -> str:
    return str((store.redis.hget(store.home.meta, "levels:stamp") or b"").decode())


def note_fitted(store: Store, stamp: str) -> None:
    store.redis.hset(store.home.meta, "levels:stamp", stamp)


def write_levels(store: Store, fitted: Fitted, summary: Summary) -> None:
    data = msgspec.msgpack.encode(fitted)
    store.redis.set(store.home.levels, data)
    notes = {"levels": mmh3.hash_bytes(data).hex(), "levels:summary": msgspec.json.encode(summary)}
    store.redis.hset(store.home.meta, mapping=notes)


def read_levels(store: Store) -> Fitted:
    data = store.redis.get(store.home.levels)
    return msgspec.msgpack.decode(data, type=Fitted) if data else Fitted()

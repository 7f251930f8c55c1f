"""How far each partition has been applied. Redis decides this; what is committed to Kafka only serves lag monitors."""

from collections.abc import Mapping

from workers.state.keys import Place
from workers.state.store import Store


def source_name(topic: str, partition: int) -> str:
    return f"{topic}:{partition}"


def topic_of(source: str) -> str:
    return source.rpartition(":")[0]


def places_of(store: Store, source: str) -> list[Place]:
    return [store.home] if topic_of(source) in store.settings.catalogue_topics else list(store.shards)


def applied_offsets(store: Store, beginnings: Mapping[str, int]) -> dict[str, int]:
    """The lowest stored offset of each partition. One never seen starts at its beginning."""
    stored = {place.root: store.redis.hgetall(place.offsets) for place in store.places}

    def offset(place: Place, source: str) -> int:
        if (found := stored[place.root].get(source.encode())) is None:
            found = store.run("first_offset", place, source, beginnings[source])
        return int(found)

    return {source: min(offset(place, source) for place in places_of(store, source)) for source in beginnings}


def known_topic_ids(store: Store, current: Mapping[str, str]) -> dict[str, str]:
    """The id that each topic had when it was first read."""
    known = {topic.decode(): id_.decode() for topic, id_ in store.redis.hgetall(store.home.topic_ids).items()}
    for topic in current.keys() - known.keys():
        store.redis.hsetnx(store.home.topic_ids, topic, current[topic])
    return {**current, **known}


def count_gaps(store: Store) -> int:
    return int(store.redis.hlen(store.home.gaps))


def skip_gaps(store: Store, beginnings: Mapping[str, int]) -> list[str]:
    """Record the offsets that Kafka deleted before they were applied, and go on after them. Returns the ranges."""
    gaps = []
    for source, offset in applied_offsets(store, beginnings).items():
        if offset < beginnings[source]:
            gaps.append(f"{source} offsets {offset} to {beginnings[source] - 1}")
            store.redis.hset(store.home.gaps, gaps[-1], store.time())
            for place in places_of(store, source):
                store.run("move_offset", place, source, beginnings[source])
    return gaps


def adopt_topic(store: Store, topic: str, topic_id: str) -> None:
    """Forget how far a topic was read, so that the one now under its name is read from its beginning."""
    store.redis.hset(store.home.gaps, f"{topic} whatever was unread when {topic_id} replaced it", store.time())
    for place in store.places:
        if sources := [source for source in store.redis.hkeys(place.offsets) if topic_of(source.decode()) == topic]:
            store.redis.hdel(place.offsets, *sources)
    store.redis.hset(store.home.topic_ids, topic, topic_id)


def catalogue_stamp(store: Store) -> int:
    """Rises with every creative or imported row."""
    return sum(map(int, store.redis.hvals(store.home.offsets)))

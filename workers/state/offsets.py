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
    stored = {place.root: store.redis.hgetall(place.offsets) for place in (store.home, *store.shards)}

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

"""Tells a reader whether the levels that it holds are still the latest."""

from workers.state.store import Store


def levels_version(store: Store) -> bytes | None:
    version: bytes | None = store.redis.hget(store.home.meta, "levels")
    return version

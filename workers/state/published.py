"""The score messages as last published, for readers that would rather not replay the topic."""

from collections.abc import Sequence

from workers.state.catalogue import key_of
from workers.state.store import Store

_CHUNK = 2000


def score_message(store: Store, creative_id: str) -> bytes | None:
    message: bytes | None = store.redis.hget(store.home.scores, key_of(creative_id))
    return message


def scores_since(store: Store, position: int) -> tuple[int, dict[bytes, bytes | None]]:
    """The messages published after a position (0 for all) by creative key, None if retired, and the next position."""
    latest = int(store.redis.hget(store.home.meta, "position") or 0)
    keys: Sequence[bytes] = store.redis.zrangebyscore(store.home.published, f"({position}", "+inf")
    messages: dict[bytes, bytes | None] = {}
    for first in range(0, len(keys), _CHUNK):
        chunk = keys[first : first + _CHUNK]
        messages.update(zip(chunk, store.redis.hmget(store.home.scores, chunk), strict=True))
    return latest, messages

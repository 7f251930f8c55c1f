"""kikime's own decoding and Redis scripts, for another consumer to call. No sampling, sweeping or scoring."""

import os
from collections.abc import Iterable

from schemas.feed import Feed
from workers.agents.decoding import EventReader
from workers.agents.fetch import Fetch
from workers.settings import settings_from
from workers.state.events import EventCounter
from workers.state.store import Store

_store = Store(settings_from(os.environ))
_counter = EventCounter(_store)
_readers = {topic: EventReader(_store.settings, Feed(), topic) for topic in _store.settings.event_topics}


def count_fetches(fetches: Iterable[tuple[str, int, int, list]]) -> None:
    """Each is a topic, a partition, the first offset, and the records from there on, each with a `value`."""
    wholes = (Fetch(topic, number, start, start + len(records), records) for topic, number, start, records in fetches)
    _counter.apply([_readers[fetch.topic].read(fetch, _store.salt)[0] for fetch in wholes])

import json
import secrets
from collections import Counter
from types import SimpleNamespace

import pytest

from schemas.feed import Feed
from tests.support.pipeline import variables_of
from workers.agents.decoding import CatalogueReader, EventReader
from workers.agents.fetch import Fetch
from workers.settings import settings_from
from workers.state.catalogue import apply_changes
from workers.state.events import EventCounter
from workers.state.ledgers import read_account
from workers.state.offsets import applied_offsets
from workers.state.store import Store


class Bench:
    """A store on a real Redis, fed fetches as the agents feed it. Each role has one partition, kept in `logs`."""

    def __init__(self, url, **settings):
        self.settings = settings_from(variables_of({"redis": url, "prefix": secrets.token_hex(4)} | settings))
        self.store = Store(self.settings)
        self.counter, self.outcomes = EventCounter(self.store), Counter()
        self.logs = {role: [] for role in ("creatives", "impressions", "clicks", "conversions")}
        applied_offsets(self.store, dict.fromkeys(self.ends(), 0))

    def ends(self):
        return {f"{self.settings.topic(role)}:0": len(log) for role, log in self.logs.items()}

    def event_ends(self):
        return {source: end for source, end in self.ends().items() if "creatives" not in source}

    def append(self, messages):
        for role, body in messages:
            log = self.logs[role]
            log.append(SimpleNamespace(offset=len(log), timestamp=0, key=None, value=json.dumps(body).encode()))

    def batch(self, role, start, end):
        topic = self.settings.topic(role)
        fetch = Fetch(topic, 0, start, end, self.logs[role][start:end])
        if role == "creatives":
            return CatalogueReader(role, Feed()).read(fetch)[0]
        return EventReader(self.settings, Feed(), topic).read(fetch, self.store.salt)[0]

    def apply(self, role, start, end):
        if role == "creatives":
            return apply_changes(self.store, self.batch(role, start, end))
        applied = self.counter.apply([self.batch(role, start, end)])
        self.outcomes += applied.outcomes
        return applied

    def feed(self, *messages):
        starts = {role: len(log) for role, log in self.logs.items()}
        self.append(messages)
        for role, log in self.logs.items():
            for start in range(starts[role], len(log), 5000):
                self.apply(role, start, min(start + 5000, len(log)))

    def counts(self):
        ledger = read_account(self.store, None)[1]
        return {
            entry.creative.creative_id: tuple(
                int(ledger.cells[name][ledger.cells["creative"] == i].sum())
                for name in ("impressions", "clicks", "conversions")
            )
            for i, entry in enumerate(ledger.entries)
        }


@pytest.fixture(scope="session")
def bench(redis):
    return lambda url=redis.url, **settings: Bench(url, **settings)

"""Turns a fetch into a batch for Redis, and dead letters for what cannot be read."""

from operator import attrgetter
from typing import Any

import numpy as np

from schemas.creatives import ImportMessage
from schemas.dead_letters import DeadLetter
from schemas.feed import MESSAGES, Feed
from schemas.reading import Unreadable, decoder_of, read_all, read_one
from schemas.times import NOT_A_TIME, to_micros
from workers.agents.fetch import Fetch
from workers.settings import Settings
from workers.state import catalogue
from workers.state.catalogue import CatalogueBatch, Change
from workers.state.rows import CLICKS, CONVERSIONS, EventBatch, impression_rows, response_rows


class EventReader:
    def __init__(self, settings: Settings, feed: Feed, topic: str) -> None:
        self.roles = settings.roles_of(topic)
        self._decode = feed.decoder(self.roles)
        self._zone = settings.timezone

    def read(self, fetch: Fetch, salt: str) -> tuple[EventBatch, list[DeadLetter]]:
        records = fetch.records
        messages, reasons = read_all(list(map(attrgetter("value"), records)), self._decode)
        readable = np.delete(np.arange(len(records)), list(reasons))
        if len(records) == fetch.end - fetch.start:
            offsets = np.arange(fetch.start, fetch.end)
        else:
            offsets = np.array([record.offset for record in records], np.int64)

        def events(role: str) -> tuple[list[Any], Any, Any]:
            """One type's messages with their times and offsets, less those whose time cannot be read."""
            chosen, positions = messages, readable
            if self.roles != [role]:
                which = [i for i, m in enumerate(messages) if type(m) is MESSAGES[role]] if role in self.roles else []
                chosen, positions = [messages[i] for i in which], readable[which]
            micros = to_micros(list(map(attrgetter("timestamp"), chosen)), self._zone)
            if (bad := np.isnan(micros)).any():
                reasons.update(dict.fromkeys(positions[bad].tolist(), NOT_A_TIME))
                chosen, micros, positions = [chosen[i] for i in np.flatnonzero(~bad)], micros[~bad], positions[~bad]
            return chosen, micros, offsets[positions]

        shown = events("impressions")
        impressions, size_names = impression_rows(*shown, salt)
        responses = np.concatenate(
            [response_rows(CLICKS, *events("clicks")), response_rows(CONVERSIONS, *events("conversions"))]
        )
        batch = EventBatch(fetch.source, fetch.start, fetch.end, impressions, responses, size_names, shown[0])
        return batch, _dead_letters(fetch, reasons)


class CatalogueReader:
    def __init__(self, role: str, feed: Feed) -> None:
        self.role = role
        self._decode: Any = feed.decoder([role]) if role == "creatives" else decoder_of(ImportMessage)

    def read(self, fetch: Fetch) -> tuple[CatalogueBatch, list[DeadLetter]]:
        changes, reasons = [], {}
        for position, record in enumerate(fetch.records):
            try:
                changes.append((record.offset, self._change(record)))
            except Unreadable as error:
                reasons[position] = str(error)
        return CatalogueBatch(fetch.source, fetch.start, fetch.end, changes), _dead_letters(fetch, reasons)

    def _change(self, record: Any) -> Change:
        time = max(record.timestamp or 0, 0) / 1000
        if self.role == "imports":
            return catalogue.imported(read_one(record.value, self._decode), time)
        if record.value is not None:
            return catalogue.published(read_one(record.value, self._decode).creative(), time)
        try:
            return catalogue.retired(record.key.decode(), time)
        except (AttributeError, UnicodeError):
            raise Unreadable("a tombstone's key must be the `creative_id` in UTF-8") from None


def _dead_letters(fetch: Fetch, reasons: dict[int, str]) -> list[DeadLetter]:
    records = ((fetch.records[position], reason) for position, reason in sorted(reasons.items()))
    return [DeadLetter.of(fetch.topic, fetch.partition, r.offset, reason, r.key, r.value) for r, reason in records]

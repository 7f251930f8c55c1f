"""One Faust agent for each input topic."""

import asyncio
from collections.abc import AsyncIterable, Awaitable, Callable

import msgspec

from schemas.dead_letters import DeadLetter
from schemas.feed import Feed
from workers.agents.adapter import App
from workers.agents.applier import Applier
from workers.agents.decoding import CatalogueReader, EventReader
from workers.agents.fetch import Fetch
from workers.broker.sender import Sender, SendFailed
from workers.ops import metrics
from workers.ops.health import Health
from workers.state.store import Store


class Agents:
    """Each fetch is (1) read, (2) has its dead letters acknowledged by Kafka, and only then (3) applied."""

    def __init__(self, app: App, store: Store, feed: Feed, applier: Applier, health: Health) -> None:
        self._app, self._store, self._applier, self._health = app, store, applier, health
        self._settings = store.settings
        self._sender = Sender(self._settings)
        # Faust would skip the fetch and carry on. The worker awaits this, and ends instead.
        self.failure: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        for role in ("creatives", "imports"):
            self._add_catalogue_agent(CatalogueReader(role, feed))
        for topic in self._settings.event_topics:
            self._add_event_agent(topic, EventReader(self._settings, feed, topic))

    def _add_catalogue_agent(self, reader: CatalogueReader) -> None:
        async def handle(fetch: Fetch) -> None:
            batch, letters = reader.read(fetch)
            await self._bury(letters, reader.role)
            await self._applier.apply_changes(batch, reader.role)

        self._add_agent(reader.role, self._settings.topic(reader.role), handle)

    def _add_event_agent(self, topic: str, reader: EventReader) -> None:
        async def handle(fetch: Fetch) -> None:
            batch, letters = reader.read(fetch, self._store.salt)
            await self._bury(letters, reader.roles[0])
            await self._applier.put(batch)

        self._add_agent("+".join(reader.roles), topic, handle)

    def _add_agent(self, name: str, topic: str, handle: Callable[[Fetch], Awaitable[None]]) -> None:
        @self._app.agent(self._app.fetches(topic), name=name)
        async def agent(fetches: AsyncIterable[Fetch]) -> None:
            async for fetch in fetches:
                try:
                    await handle(fetch)
                except Exception as error:
                    self.failure.set_exception(error)
                    return

    async def _bury(self, letters: list[DeadLetter], role: str) -> None:
        if not letters:
            return
        values = list(map(msgspec.json.encode, letters))
        while True:
            try:
                await self._sender.send(self._settings.topic("dead-letters"), values)
                break
            except SendFailed as error:
                self._health.ready.report("dead letters", str(error))
                await asyncio.sleep(1)
        self._health.ready.report("dead letters", None)
        metrics.EVENTS.labels(role, "unreadable").inc(len(letters))

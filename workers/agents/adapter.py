"""Adapts Faust and aiokafka so that an agent gets a whole fetch as one event.

This is the only module that reaches into either library. Faust spends over 100 µs on each record and aiokafka 3 µs,
so neither sees single records. Faust's acknowledgements, commits and seeks are off: Redis holds the offsets.
"""

import asyncio
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import count
from typing import Any

import aiokafka
import faust
from aiokafka.consumer import fetcher
from aiokafka.errors import KafkaError
from aiokafka.structs import ConsumerRecord, TopicPartition
from faust.app.base import BootStrategy
from faust.transport.drivers import aiokafka as driver

from workers.agents.fetch import Fetch
from workers.broker.clients import client_options
from workers.settings import Settings
from workers.state.offsets import source_name

MOST_RECORDS = 4000
# A pause after a small fetch lets the next be larger, which at moderate load saves most of the CPU.
_LINGER_SECONDS = 0.01
# Faust drops a record whose offset is lower than the last, as a rewind's would be. It is given these instead.
_serial_numbers = count(1)


class _WholeFetches(fetcher.PartitionRecords):
    next_fetch_offset: int

    def _unpack_records(self) -> Iterator[ConsumerRecord]:
        start = self.next_fetch_offset
        records: list[Any] = []
        while self._records.has_next():
            batch = self._records.next_batch()
            if not batch.validate_crc():
                raise aiokafka.errors.CorruptRecordException(f"invalid CRC in {self._tp}")
            if not self._is_hidden(batch):
                # A fetch from the middle of a batch brings all of it.
                records += batch if batch.base_offset >= start else (r for r in batch if r.offset >= start)
            end = max(self.next_fetch_offset, batch.next_offset)
            while len(records) > MOST_RECORDS:
                yield self._event(start, records[MOST_RECORDS].offset, records[:MOST_RECORDS])
                start, records = self.next_fetch_offset, records[MOST_RECORDS:]
            self.next_fetch_offset = end
        yield self._event(start, self.next_fetch_offset, records)

    def _is_hidden(self, batch: Any) -> bool:
        """Transaction markers, and the batches of aborted transactions."""
        if not batch.is_transactional:
            return bool(batch.is_control_batch)
        self._consume_aborted_up_to(batch.base_offset)
        aborted = batch.producer_id in self._aborted_producers
        if aborted and batch.is_control_batch and self._contains_abort_marker(batch):
            self._aborted_producers.discard(batch.producer_id)
        return bool(aborted or batch.is_control_batch)

    def _event(self, start: int, end: int, records: list[Any]) -> ConsumerRecord:
        self.next_fetch_offset = end
        fetch = Fetch(self._tp.topic, self._tp.partition, start, end, records)
        return ConsumerRecord(*self._tp, next(_serial_numbers), 0, 0, None, fetch, None, -1, 0, ())


class _ConsumerThread(driver.AIOKafkaConsumerThread):
    _was_small = False

    def _create_worker_consumer(self, transport: Any) -> aiokafka.AIOKafkaConsumer:
        settings: Settings = transport.app.settings
        session_ms = int(settings.session_timeout * 1000)
        return aiokafka.AIOKafkaConsumer(
            **client_options(settings),
            group_id=settings.prefix,
            isolation_level="read_committed",
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            # Short, or an idle broker's wait would hold up a partition that has become ready.
            fetch_max_wait_ms=100,
            max_partition_fetch_bytes=512 * 1024,
            max_poll_records=6,
            session_timeout_ms=session_ms,
            heartbeat_interval_ms=min(1000, session_ms // 4),
            rebalance_timeout_ms=session_ms,
            request_timeout_ms=session_ms + 5000,
            # Waiting out a Redis outage is no reason to leave the group; liveness catches a real stall.
            max_poll_interval_ms=2**31 - 1,
            metadata_max_age_ms=5000,
        )

    async def _fetch_records(self, *arguments: Any, **options: Any) -> Any:
        if self._was_small:
            await asyncio.sleep(_LINGER_SECONDS)
        fetched = await super()._fetch_records(*arguments, **options)
        events = [event for events in fetched.values() for event in events]
        self._was_small = 0 < len(events) < 6 and sum(len(event.value.records) for event in events) < 500
        return fetched


class Consumer(driver.Consumer):
    def _new_consumer_thread(self) -> _ConsumerThread:
        return _ConsumerThread(self, loop=self.loop, beacon=self.beacon)

    async def perform_seek(self) -> None:
        """Kafka's committed offsets may be ahead of Redis's, so Positions does the seeking."""

    def verify_event_path(self, now: float, tp: Any) -> None:
        """Faust's stall detector only logs, and expects commits. Positions measures progress."""

    def on_buffer_full(self, tp: Any) -> None:
        """A full buffer holds up the fetching by itself. Faust would also drop what is fetched meanwhile."""

    async def steer(self, seeks: Mapping[str, int], blocked: Mapping[str, str]) -> dict[str, int | None]:
        """Seek, and pause exactly the blocked partitions. Returns the position of each assigned partition."""
        return await self._thread.call_thread(self._steer, seeks, blocked)

    async def report(self, offsets: Mapping[str, int]) -> None:
        """Commit offsets for the sake of lag monitors. Nothing depends on it, so a failure is let pass."""
        await self._thread.call_thread(self._report, offsets)

    async def leave(self) -> None:
        await self._thread.call_thread(self._thread._ensure_consumer().stop)

    def assigned(self) -> dict[str, TopicPartition]:
        return {source_name(*partition): partition for partition in self._thread._ensure_consumer().assignment()}

    async def _steer(self, seeks: Mapping[str, int], blocked: Mapping[str, str]) -> dict[str, int | None]:
        consumer, positions = self._thread._ensure_consumer(), {}
        for source, partition in self.assigned().items():
            (consumer.pause if source in blocked else consumer.resume)(partition)
            if source in seeks:
                consumer.seek(partition, seeks[source])
            state = consumer._subscription.subscription.assignment.state_value(partition)
            positions[source] = state.position if state.has_valid_position else None
        return positions

    async def _report(self, offsets: Mapping[str, int]) -> None:
        if mine := {partition: offsets[source] for source, partition in self.assigned().items() if source in offsets}:
            with suppress(KafkaError, TimeoutError):
                await asyncio.wait_for(self._thread._ensure_consumer().commit(mine), 2)


class _Transport(driver.Transport):
    Consumer = Consumer


class _Unchanged(faust.Schema):
    def loads_value(self, app: Any, message: Any, **_: Any) -> Any:
        return message.value


class _ConsumerOnly(BootStrategy):
    enable_web = False
    enable_kafka_producer = False


class App(faust.App):
    """A Faust app with no web server, producer or tables, whose topics yield `Fetch` objects."""

    BootStrategy = _ConsumerOnly

    def __init__(self, settings: Settings) -> None:
        fetcher.PartitionRecords = _WholeFetches
        self.settings = settings
        super().__init__(
            settings.prefix,
            loop=asyncio.get_running_loop(),
            web_enabled=False,
            topic_allow_declare=False,
            topic_disable_leader=True,
            # Counted in fetches here.
            stream_buffer_maxsize=2,
            stream_recovery_delay=0,
            stream_wait_empty=False,
        )

    def fetches(self, topic: str) -> faust.TopicT:
        return self.topic(topic, schema=_Unchanged(), acks=False)

    def _new_transport(self) -> _Transport:
        return _Transport(self.conf.broker_consumer, self)

    def _create_directories(self) -> None:
        """Nothing is kept on disk."""

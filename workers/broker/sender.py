"""Produces many messages at once, a record batch at a time."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

from aiokafka import AIOKafkaProducer
from aiokafka.errors import KafkaError
from aiokafka.partitioner import murmur2

from workers.broker.clients import client_options, describe
from workers.settings import Settings

# Under the broker's default limit of 1 MB. Nothing is compressed, so that a consumer needs no codec.
_BATCH_BYTES = 900_000
_TIMEOUT = 20


class SendFailed(Exception):
    """Kafka did not acknowledge every message. Some may have been written all the same."""


class Sender:
    """Idempotent, and keeps each partition's order. For use within one event loop."""

    def __init__(self, settings: Settings) -> None:
        self._options = client_options(settings)
        self._producer: AIOKafkaProducer | None = None
        self._lock = asyncio.Lock()

    async def send(
        self,
        topic: str,
        values: Sequence[bytes | None],
        keys: Sequence[bytes] | None = None,
        spread: Sequence[int] | None = None,
    ) -> None:
        """Return once Kafka has acknowledged all. Messages with one key, or else one `spread`, share a partition."""
        if not values:
            return
        async with self._lock:
            try:
                async with asyncio.timeout(_TIMEOUT):
                    await self._send(topic, values, keys, spread)
            except (KafkaError, TimeoutError, OSError) as error:
                # An idempotent producer retries for ever, so it is replaced rather than left with stale messages.
                await self.close()
                raise SendFailed(f"Kafka did not take messages for {topic} ({describe(error)})") from None

    async def close(self) -> None:
        producer, self._producer = self._producer, None
        if producer:
            with suppress(KafkaError, TimeoutError):
                await asyncio.wait_for(producer.stop(), 1)
            if task := producer._sender.sender_task:
                task.cancel()
            await producer.client.close()

    async def _send(
        self, topic: str, values: Sequence[bytes | None], keys: Sequence[bytes] | None, spread: Sequence[int] | None
    ) -> None:
        if not self._producer:
            self._producer = AIOKafkaProducer(
                **self._options,
                enable_idempotence=True,
                max_batch_size=_BATCH_BYTES,
                request_timeout_ms=10_000,
                metadata_max_age_ms=30_000,
            )
            await self._producer.start()
        partitions = len(await self._producer.partitions_for(topic))
        positions = defaultdict(list)
        for position, number in enumerate(map(_key_hash, keys) if keys else spread or range(len(values))):
            positions[number % partitions].append(position)
        sends = (self._to_partition(self._producer, topic, *share, values, keys) for share in positions.items())
        await asyncio.gather(*sends)

    @staticmethod
    async def _to_partition(
        producer: AIOKafkaProducer,
        topic: str,
        partition: int,
        positions: list[int],
        values: Sequence[bytes | None],
        keys: Sequence[bytes] | None,
    ) -> None:
        batch = producer.create_batch()
        for position in positions:
            key, value = keys[position] if keys else None, values[position]
            if batch.append(key=key, value=value, timestamp=None) is None:
                await (await producer.send_batch(batch, topic, partition=partition))
                batch = producer.create_batch()
                batch.append(key=key, value=value, timestamp=None)
        await (await producer.send_batch(batch, topic, partition=partition))


@lru_cache(maxsize=200_000)
def _key_hash(key: bytes) -> int:
    """As Java's and kafka-python's producers choose a partition."""
    return int(murmur2(key)) & 0x7FFFFFFF

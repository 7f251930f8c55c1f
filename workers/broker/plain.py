"""Reading and writing whole topics with kafka-python, for the commands."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import Any

from kafka import KafkaConsumer, KafkaProducer, TopicPartition

from schemas.errors import UserError
from workers.broker.clients import client_options, reaching_kafka
from workers.settings import Settings

_TIMEOUT_MS = 10_000
_IDLE_POLLS = 30


def produce(settings: Settings, messages: Iterable[tuple[str, bytes | None, bytes | None]]) -> None:
    """Send (topic, key, value) messages, and return once Kafka has acknowledged all."""
    with reaching_kafka(settings):
        options = {"bootstrap_timeout_ms": _TIMEOUT_MS, "linger_ms": 20, "batch_size": 256 * 1024, "acks": "all"}
        with closing(KafkaProducer(**client_options(settings), **options)) as producer:
            sent = [producer.send(topic, key=key, value=value) for topic, key, value in messages]
            producer.flush()
            for future in sent:
                future.get()


def read_topic(settings: Settings, topic: str, follow: bool = False) -> Iterator[list[Any]]:
    """Lists of records up to the topic's present end, then an empty list; with `follow`, then those that come."""
    options = {
        "bootstrap_timeout_ms": _TIMEOUT_MS,
        "isolation_level": "read_committed",
        "enable_auto_commit": False,
        "auto_offset_reset": "earliest",
        "allow_auto_create_topics": False,
        "fetch_max_wait_ms": 100,
        "max_poll_records": 20_000,
        # In pure Python this costs more than all the rest. TCP and the broker have checked them.
        "check_crcs": False,
    }
    with reaching_kafka(settings), closing(KafkaConsumer(**client_options(settings), **options)) as consumer:
        if topic not in consumer.topics():
            raise UserError(f"there is no topic {topic}; start `kikime worker`, or check KIKIME_PREFIX")
        partitions = [TopicPartition(topic, number) for number in consumer.partitions_for_topic(topic)]
        consumer.assign(partitions)
        consumer.seek_to_beginning()
        ends, idle = consumer.end_offsets(partitions), 0
        while any(consumer.position(partition) < end for partition, end in ends.items()):
            fetched = consumer.poll(1000)
            yield from fetched.values()
            if (idle := 0 if fetched else idle + 1) > _IDLE_POLLS:
                raise UserError(f"Kafka at {settings.kafka} stopped answering part-way through {topic}")
        yield []
        while follow:
            yield from consumer.poll(1000).values()


def latest_by_key(batches: Iterable[list[Any]]) -> dict[bytes, bytes | None]:
    """The last value of each key, None for a tombstone, among the records before the first empty list."""
    latest: dict[bytes, Any] = {}
    for records in batches:
        if not records:
            break
        for record in records:
            before = latest.get(record.key)
            # Adding partitions moves a key, and then only the time says which record is the later.
            if not before or before.partition == record.partition or before.timestamp <= record.timestamp:
                latest[record.key] = record
    return {key: record.value for key, record in latest.items()}

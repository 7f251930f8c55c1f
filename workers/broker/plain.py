"""Reading whole topics with kafka-python, for the commands."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import Any

from kafka import KafkaConsumer, TopicPartition

from schemas.errors import UserError
from workers.broker.clients import plain_options, reaching_kafka
from workers.settings import Settings

_TIMEOUT_MS = 10_000
_IDLE_POLLS = 30


def read_topic(settings: Settings, topic: str, follow: bool = False) -> Iterator[list[Any]]:
    """Lists of records up to the present end, then an empty one, then with `follow` what each poll brings."""
    options = {
        "isolation_level": "read_committed",
        "enable_auto_commit": False,
        "auto_offset_reset": "earliest",
        "allow_auto_create_topics": False,
        "fetch_max_wait_ms": 100,
        "max_poll_records": 20_000,
        # In pure Python this costs more than all the rest. TCP and the broker have checked them.
        "check_crcs": False,
    }
    with (
        reaching_kafka(settings),
        closing(KafkaConsumer(**plain_options(settings, _TIMEOUT_MS), **options)) as consumer,
    ):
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
            yield [record for records in consumer.poll(500).values() for record in records]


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

"""No framework: librdkafka's batches straight into kikime's store."""

from collections import defaultdict

import joins
import msgspec
from confluent_kafka import Consumer
from our_store import count_fetches


class Record(msgspec.Struct, gc=False):
    value: bytes


options = {"auto.offset.reset": "earliest", "fetch.queue.backoff.ms": 10, "fetch.wait.max.ms": 100}
consumer = Consumer({"bootstrap.servers": joins.KAFKA, "group.id": joins.GROUP, **options})
consumer.subscribe(joins.TOPICS)
while True:
    runs = defaultdict(list)
    for message in consumer.consume(joins.BATCH, 0.05):
        runs[message.topic(), message.partition()].append(message)
    if runs:
        count_fetches((*source, run[0].offset(), [Record(m.value()) for m in run]) for source, run in runs.items())

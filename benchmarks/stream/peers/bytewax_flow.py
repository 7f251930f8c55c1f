"""Bytewax: a Kafka source in batches, and a sink that takes each batch whole. `store` makes that kikime's store."""

import sys
from itertools import groupby

import bytewax.operators as op
import joins
from bytewax.connectors.kafka import KafkaSource
from bytewax.dataflow import Dataflow
from bytewax.outputs import DynamicSink, StatelessSinkPartition
from bytewax.testing import run_main


class Pipelines(StatelessSinkPartition):
    def write_batch(self, items: list) -> None:
        for first in range(0, len(items), joins.BATCH):
            joins.count((item.topic, item.value) for item in items[first : first + joins.BATCH])


class OurStore(StatelessSinkPartition):
    def write_batch(self, items: list) -> None:
        from our_store import count_fetches

        for (topic, partition), run in groupby(items, lambda item: (item.topic, item.partition)):
            records = list(run)
            count_fetches([(topic, partition, records[0].offset, records)])


class Sink(DynamicSink):
    def build(self, *_: object) -> StatelessSinkPartition:
        return OurStore() if "store" in sys.argv else Pipelines()


flow = Dataflow("peer")
source = KafkaSource([joins.KAFKA], joins.TOPICS, batch_size=joins.BATCH, add_config={"fetch.queue.backoff.ms": 10})
op.output("redis", op.input("kafka", flow, source), Sink())
run_main(flow)

"""Quix Streams: raw bytes into a batching sink, with checkpoints by count."""

import joins
from quixstreams import Application
from quixstreams.sinks import BatchingSink, SinkBatch


class Sink(BatchingSink):
    def write(self, batch: SinkBatch) -> None:
        for chunk in batch.iter_chunks(joins.BATCH):
            joins.count((batch.topic, item.value) for item in chunk)


app = Application(
    joins.KAFKA,
    consumer_group=joins.GROUP,
    auto_offset_reset="earliest",
    commit_interval=0.5,
    commit_every=4 * joins.BATCH,
    consumer_extra_config={"fetch.queue.backoff.ms": 10},
    loglevel="WARNING",
)
sink = Sink()
for topic in joins.TOPICS:
    app.dataframe(app.topic(topic, value_deserializer="bytes")).sink(sink)
app.run()

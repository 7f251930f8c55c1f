"""Faust as its docs teach batching: one agent a topic, each calling `take()`, on uvloop."""

import asyncio
import tempfile

import faust
import joins
import uvloop


async def main() -> None:
    app = faust.App(
        joins.GROUP,
        broker=f"kafka://{joins.KAFKA}",
        datadir=tempfile.mkdtemp(dir="."),
        web_enabled=False,
        topic_allow_declare=False,
        topic_disable_leader=True,
        broker_max_poll_records=joins.BATCH,
        stream_buffer_maxsize=4 * joins.BATCH,
        loop=asyncio.get_running_loop(),
    )
    for topic in joins.TOPICS:

        @app.agent(app.topic(topic, value_serializer="raw"), name=topic)
        async def agent(stream: faust.StreamT, topic: str = topic) -> None:
            async for values in stream.take(joins.BATCH, within=0.25):
                joins.count((topic, value) for value in values)

    await app.start()
    await app.wait_for_stopped()


uvloop.run(main())

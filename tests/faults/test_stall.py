from contextlib import closing

from kafka import KafkaAdminClient
from kafka.protocol.admin import AlterClientQuotasRequest

from tests.support.progress import problem
from tests.support.streams import Load


def limit_reading(pipeline, *, remove=False):
    """kafka-python has the request for quotas, but no method that sends it."""
    quota = [("client-id", pipeline.settings.prefix)], [("consumer_byte_rate", 1.0, remove)]
    request = AlterClientQuotasRequest(entries=[quota], validate_only=False)
    with closing(KafkaAdminClient(bootstrap_servers=pipeline.kafka.address)) as admin:

        async def send():
            return await admin._manager.send(request)

        assert [entry.error_code for entry in admin._manager.run(send).entries] == [0]


def test_liveness_holds_through_idleness_and_fails_on_lag_with_no_progress(pipeline):
    worker = pipeline.worker(stall_timeout="3s")
    worker.stays_live(seconds=4)
    with Load(pipeline) as load:
        # The broker answers everything else, so this is no outage: the worker is connected and gets nothing.
        limit_reading(pipeline)
        problem(worker, "lag and no progress", "live")
        limit_reading(pipeline, remove=True)
        worker.stop()
        worker.start()
    pipeline.settle(load.expected)
    assert not worker.problems("live")

import subprocess

from tests.support.progress import problem
from tests.support.streams import Load


def limit_reading(pipeline, *change):
    tool = [*pipeline.kafka._java, "kafka.admin.ConfigCommand", "--bootstrap-server", pipeline.kafka.address]
    subprocess.run([*tool, "--alter", "--client", pipeline.settings.prefix, *change], check=True, capture_output=True)


def test_liveness_holds_through_idleness_and_fails_on_lag_with_no_progress(pipeline):
    worker = pipeline.worker(stall_timeout="3s")
    worker.stays_live(seconds=4)
    with Load(pipeline) as load:
        # The broker answers everything else, so this is no outage: the worker is connected and gets nothing.
        limit_reading(pipeline, "--add-config", "consumer_byte_rate=1")
        problem(worker, "lag and no progress", "live")
        limit_reading(pipeline, "--delete-config", "consumer_byte_rate")
        worker.stop()
        worker.start()
    pipeline.settle(load.expected)
    assert not worker.problems("live")

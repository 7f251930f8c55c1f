"""Apache Kafka and Redis, with a deployment that has creatives and a trained model."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from benchmarks.stream.workloads import Workload
from model.simulation.ads import simulate_ads
from model.simulation.traffic import creative_message
from tests.support.accounts import write_report
from tests.support.pipeline import Pipeline, Running, kikime
from tests.support.waiting import wait_for
from workers.local.kafka import ApacheKafka
from workers.local.redis import RedisServer
from workers.state.ledgers import read_account
from workers.state.store import Store

# What the tests shorten is put back to its default. KIKIME_ENCODER can name another encoder to measure.
ENCODER = os.environ.get("KIKIME_ENCODER", "")
DEFAULTS = {"encoder": ENCODER, "session_timeout": "", "publish_interval": ""}


class Rig:
    def __init__(self, kafka: ApacheKafka, redis: RedisServer, directory: Path) -> None:
        self.kafka, self.redis, self.directory = kafka, redis, directory

    def deployment(self, **settings: object) -> Pipeline:
        return Pipeline(self.kafka, self.redis.url, self.directory, quiet=True, **DEFAULTS | settings)

    def model(self, seed: int = 0) -> Path:
        """The default model, trained on simulated ads."""
        if not (folder := self.directory / f"model-{seed}").exists():
            report = write_report(self.directory / "report.csv", simulate_ads(500, seed=100 + seed))
            kikime("creatives", "train", report, "--out", folder, variables={"KIKIME_ENCODER": ENCODER})
        return folder

    def stock(self, pipeline: Pipeline, creatives: int) -> Running:
        """Returns a worker that has scored this many creatives with the model, and has it in memory."""
        worker = pipeline.worker()
        pipeline.produce(("creatives", creative_message(ad.creative)) for ad in simulate_ads(creatives))
        wait_for(pipeline.is_idle, 600)
        pipeline.run("models", "publish", self.model())
        wait_for(lambda: worker.status()["scorer"]["model_version"] and pipeline.is_rested(), 600)
        return worker


@contextmanager
def open_rig() -> Iterator[Rig]:
    with (
        tempfile.TemporaryDirectory(prefix="kikime-bench-") as scratch,
        ApacheKafka(Path(scratch, "kafka")) as kafka,
        RedisServer(Path(scratch, "redis")) as redis,
    ):
        yield Rig(kafka, redis, Path(scratch))


def send(pipeline: Pipeline, workload: Workload) -> None:
    producer = pipeline.producer(compression_type=workload.mix.compression, linger_ms=20, enable_idempotence=True)
    pipeline.produce(workload.messages(), producer)


def stored_counts(store: Store, creatives: int) -> np.ndarray:
    """Of the first so many."""
    ledger, counts = read_account(store, None)[1], np.zeros((creatives, 3), np.int64)
    numbers = np.array([int(entry.creative.creative_id.removeprefix("ad")) - 1 for entry in ledger.entries])
    for column, name in enumerate(("impressions", "clicks", "conversions")):
        np.add.at(counts[:, column], numbers[ledger.cells["creative"]], ledger.cells[name])
    return counts


def megabytes(*pids: int, field: str = "VmRSS") -> float:
    lines = (line for pid in pids for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return sum(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6

"""One worker's events a second beside its peers', from a backlog on Apache Kafka. Every run's counts are checked.

python -m benchmarks.stream.throughput [--events N] [--runs N] [--only NAME...]
"""

import argparse
import secrets
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from redis import Redis

from benchmarks.peer_environments import peer_python
from benchmarks.stream.rig import Rig, open_rig, send, stored_counts
from benchmarks.stream.workloads import OTHER, TYPICAL, Mix, Workload
from tests.support.pipeline import Pipeline
from tests.support.waiting import wait_for
from workers.local.process import Process
from workers.state.store import Store
from workers.state.transfer import export_state, restore_state

PEERS = Path(__file__).parent / "peers"
SHARED = ("redis[hiredis]==8.2.1", "msgspec==0.23.0", "mmh3", "numpy")
BYTEWAX, QUIX = ("bytewax[kafka]==0.21.1", *SHARED), ("quixstreams==3.28.2", *SHARED)
# Each peer's packages (none for kikime's own environment), script and arguments.
CONTENDERS = {
    "kikime": None,
    "kikime, no sampling": None,
    "Bytewax": (BYTEWAX, "bytewax_flow.py"),
    "Quix Streams": (QUIX, "quix_app.py"),
    "Faust take()": (None, "faust_take.py"),
    "Bytewax, our store": (BYTEWAX, "bytewax_flow.py", "store"),
    "librdkafka loop, our store": (None, "bare_loop.py", "store"),
}
# Faust's `take()` gets a shorter backlog of the same mix, or a run would take minutes.
SLOW, SLOW_SHARE = "Faust take()", 0.15


class Race:
    def __init__(self, rig: Rig, mix: Mix, events: int) -> None:
        self._rig, self._redis = rig, Redis(port=rig.redis.port)
        self._redis.flushall()
        self._long, self._short = (
            (rig.deployment(), Workload(mix, events)),
            (rig.deployment(), Workload(mix, int(events * SLOW_SHARE))),
        )
        self._start = rig.directory / "start.gz"
        rig.stock(self._long[0], mix.creatives).stop()
        export_state(self._long[0].store, self._start)
        for pipeline, workload in (self._long, self._short):
            send(pipeline, workload)

    def run(self, name: str) -> float:
        pipeline, workload = self._short if name == SLOW else self._long
        peer = CONTENDERS[name]
        self._redis.flushall()
        if our_store := not peer or "store" in peer:
            restore_state(pipeline.settings, self._start)
            store = Store(pipeline.settings)
        with self._peer(pipeline, *peer) if peer else self._worker(pipeline, store, name) as process:
            if our_store:
                rate = _rate(lambda: sum(map(int, self._redis.hvals(store.shards[0].offsets))), len(workload), process)
            else:
                rate = _rate(lambda: int(self._redis.get("processed") or 0), len(workload), process)
        creatives = workload.mix.creatives
        counts = stored_counts(store, creatives) if our_store else self._peer_counts(creatives)
        assert (counts == workload.expected).all(), f"{name} counted {counts.sum(0)}, not {workload.expected.sum(0)}"
        return rate

    def _worker(self, pipeline: Pipeline, store: Store, name: str) -> Process:
        """Counting is held back until the model is in memory, as it is in a worker that has been running."""
        self._redis.set(store.shards[0].paused, "the race has not begun")
        worker = pipeline.start("worker", sample_size="0" if "no sampling" in name else "")
        wait_for(lambda: worker.get("/status")[0] and worker.status()["scorer"]["model_version"], 300)
        wait_for(lambda: not self._redis.exists(store.home.due) and worker.status()["partitions"], 300)
        self._redis.delete(store.shards[0].paused)
        return worker

    def _peer(self, pipeline: Pipeline, packages: tuple[str, ...] | None, script: str, *arguments: str) -> Process:
        python = peer_python(script.removesuffix(".py"), packages) if packages else sys.executable
        variables = pipeline.variables | {"PEER_GROUP": secrets.token_hex(4), "PYTHONPATH": str(PEERS.parents[2])}
        command = ["env", "-C", self._rig.directory, python, PEERS / script, *arguments]
        return _Peer(script, command, self._rig.directory / f"{script}.log", variables)

    def _peer_counts(self, creatives: int) -> np.ndarray:
        counts = np.zeros((creatives, 3), np.int64)
        for number in range(creatives):
            for field, amount in self._redis.hgetall(f"creative:ad{number + 1}").items():
                counts[number, int(field[-1:])] += int(amount)
        return counts


class _Peer(Process):
    def stop(self, timeout: float = 0) -> None:
        self.kill()


def _rate(processed: Callable[[], int], total: int, process: Process) -> float:
    """From the first progress to the end, which leaves out starting and joining the group."""
    process.wait_until(processed, 300)
    began, head_start = time.perf_counter(), processed()
    process.wait_until(lambda: processed() >= total, 3600)
    return (total - head_start) / (time.perf_counter() - began)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--mix", choices=[TYPICAL.name, OTHER.name])
    parser.add_argument("--only", nargs="+", choices=CONTENDERS, default=list(CONTENDERS))
    options = parser.parse_args()
    with open_rig() as rig:
        for mix in (mix for mix in (TYPICAL, OTHER) if options.mix in (None, mix.name)):
            race = Race(rig, mix, options.events)
            runs = [{name: race.run(name) for name in options.only} for _ in range(options.runs)]
            print(f"\n{mix.name} mix, {options.events:,} events: median events/s (range), and the first's over it")
            rates = {name: [run[name] for run in runs] for name in options.only}
            for name, each in rates.items():
                ratio = statistics.median(rates[options.only[0]]) / statistics.median(each)
                print(
                    f"{name:28}{statistics.median(each):9,.0f} ({min(each):,.0f}-{max(each):,.0f})  {ratio:.2f}x",
                    flush=True,
                )


if __name__ == "__main__":
    main()

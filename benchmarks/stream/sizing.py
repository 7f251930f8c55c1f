"""What an event, a user and a creative cost in CPU and memory, and whether memory levels off. Simulated traffic.

python -m benchmarks.stream.sizing [--events N] [--soak N]
"""

import argparse
import dataclasses
import os
import time
from pathlib import Path

import numpy as np
from redis import Redis

from benchmarks.stream.rig import Rig, megabytes, open_rig, send, stored_counts
from benchmarks.stream.workloads import TYPICAL, Workload
from tests.support.waiting import wait_for

SHORT_WINDOWS = {"click_window": "10s", "conversion_window": "20s", "grace": "10s", "user_retention": "30s"}
# The rate is that of a billion impressions a day.
SOAK_LOT, SOAK_RATE = 50_000, 12_500


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def bytes_freed(redis: Redis, pattern: bytes) -> int:
    """By deleting the keys, which counts the allocator's rounding and Redis's own tables too."""
    before, keys = redis.info("memory")["used_memory"], list(redis.scan_iter(pattern, 10_000))
    for first in range(0, len(keys), 10_000):
        redis.delete(*keys[first : first + 10_000])
    time.sleep(2)  # Redis shrinks its tables in the background.
    return before - redis.info("memory")["used_memory"]


def costs(rig: Rig, events: int) -> None:
    workload, redis = Workload(TYPICAL, events), Redis(port=rig.redis.port)
    with rig.deployment() as pipeline:
        worker, store = rig.stock(pipeline, TYPICAL.creatives), pipeline.store
        redis.set(store.shards[0].paused, "the backlog is being written")
        send(pipeline, workload)
        pids = {"Agents": worker.pid, "Scorer": worker.status()["scorer"]["pid"], "Redis": rig.redis.process.pid}
        before = {name: cpu_seconds(pid) for name, pid in pids.items()}
        redis.delete(store.shards[0].paused)
        wait_for(lambda: sum(map(int, redis.hvals(store.shards[0].offsets))) == len(workload), 3600)
        for name, pid in pids.items():
            print(f"{name}: {1e6 * (cpu_seconds(pid) - before[name]) / len(workload):.1f} µs of CPU an event")
        wait_for(pipeline.is_rested, 600)
    assert (stored_counts(store, TYPICAL.creatives) == workload.expected).all()
    shard, home = store.shards[0].root, store.home.root
    impressions = int(redis.hget(store.shards[0].meta, "open:entries"))
    sampled = int(redis.hget(store.home.meta, "samples:unlabelled") or 0)
    for name, pattern, number in (
        ("open impression", shard + b"open:*", impressions),
        ("event in a user's counts", shard + b"users:*", workload.expected.sum()),
        ("sampled impression", home + b"samples:*", sampled),
        ("model version", home + b"weights:*", 1),
        ("creative's prediction", home + b"predictions:*", TYPICAL.creatives),
        ("creative's counts", shard + b"cells:*", TYPICAL.creatives),
        ("creative, besides", home + b"*", TYPICAL.creatives),
    ):
        print(f"{bytes_freed(redis, pattern) / number:,.0f} bytes for each {name} ({number:,})", flush=True)


def soak(rig: Rig, events: int) -> None:
    mix, lots = dataclasses.replace(TYPICAL, users=10**9), events // SOAK_LOT
    with rig.deployment(**SHORT_WINDOWS) as pipeline:
        worker, expected = rig.stock(pipeline, mix.creatives), np.zeros((mix.creatives, 3), np.int64)
        print(f"\nAt most {SOAK_RATE:,} events/s with {SHORT_WINDOWS}")
        print("    Events  Open impressions  Redis MB  Worker MB       Lag")
        before = cpu_seconds(redis := rig.redis.process.pid)
        for lot in range(1, lots + 1):
            due, workload = time.monotonic() + SOAK_LOT / SOAK_RATE, Workload(mix, SOAK_LOT, seed=lot, hours=0)
            send(pipeline, workload)
            expected += workload.expected
            time.sleep(max(0, due - time.monotonic()))
            if lot % max(lots // 10, 1) == 0:
                status = worker.status()
                state, memory = status["deployment"], megabytes(worker.pid, status["scorer"]["pid"])
                figures = lot * SOAK_LOT, state["open_impressions"], state["redis_bytes"] / 1e6, memory
                print("{:10,}{:18,}{:10.0f}{:11.0f}{:10,}".format(*figures, sum(status["lag"].values())), flush=True)
        print(f"Redis, sweeping included: {1e6 * (cpu_seconds(redis) - before) / events:.1f} µs of CPU an event")
        wait_for(pipeline.is_idle, 600)
        assert (stored_counts(pipeline.store, mix.creatives) == expected).all()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=3_000_000, help="To measure costs by; 0 leaves that part out.")
    parser.add_argument("--soak", type=int, default=10_000_000, help="With short windows; 0 leaves that part out.")
    options = parser.parse_args()
    with open_rig() as rig:
        for part, events in ((costs, options.events), (soak, options.soak)):
            if events:
                Redis(port=rig.redis.port).flushall()
                part(rig, events)


if __name__ == "__main__":
    main()

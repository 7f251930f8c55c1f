"""How long a score takes at half of a worker's full load, and how long a change of model takes. Simulated traffic.

python -m benchmarks.stream.latency [--seconds N] [--swap CREATIVES]
"""

import argparse
import multiprocessing
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection

import msgspec
import numpy as np
from confluent_kafka import Consumer, TopicPartition
from redis import Redis

from benchmarks.stream.rig import Rig, megabytes, open_rig, stored_counts
from benchmarks.stream.throughput import Race
from benchmarks.stream.workloads import TYPICAL, Workload
from model.simulation.ads import simulate_ads
from model.simulation.traffic import creative_message
from schemas.scores import Counts
from tests.support.pipeline import Pipeline, Running
from tests.support.waiting import wait_for
from workers.settings import EVENTS
from workers.state.models import Registry

TICK, NEW_CREATIVE_EVERY = 0.01, 0.25
SWAP_LOAD = 5000


class Seen(msgspec.Struct, gc=False):
    creative_id: str
    model_version: str | None
    counts: Counts
    predicted: dict | None


def _listen(address: str, topic: str, pipe: Connection) -> None:
    consumer = Consumer({"bootstrap.servers": address, "group.id": "listener", "log_level": 0})
    partitions = [TopicPartition(topic, n) for n in consumer.list_topics(topic, 30).topics[topic].partitions]
    consumer.assign([TopicPartition(topic, p.partition, consumer.get_watermark_offsets(p, 30)[1]) for p in partitions])
    pipe.send("listening")
    heard = []
    while not pipe.poll():
        values = [message.value() for message in consumer.consume(10_000, 0.005)]
        heard.append((time.monotonic(), values))
    pipe.send([(at, msgspec.json.decode(value, type=Seen)) for at, values in heard for value in values])


@contextmanager
def listening(pipeline: Pipeline) -> Iterator[list[tuple[float, Seen]]]:
    """After the block, the list holds each score published during it, with when a consumer got it."""
    context, heard = multiprocessing.get_context("spawn"), []
    ours, theirs = context.Pipe()
    arguments = (pipeline.kafka.address, pipeline.settings.topic("scores"), theirs)
    context.Process(target=_listen, args=arguments, daemon=True).start()
    ours.recv()
    yield heard
    time.sleep(1)
    ours.send("enough")
    heard += ours.recv()


def send_paced(
    pipeline: Pipeline, workload: Workload, rate: float, each_tick: Callable[[float], object]
) -> tuple[np.ndarray, float]:
    """Returns when each event was due, so that a late producer counts against kikime, and the rate achieved."""
    topics = {role: pipeline.settings.topic(role) for role in EVENTS}
    messages = [(topics[role], value) for role, value in workload.messages()]
    producer = pipeline.producer(compression_type=workload.mix.compression, linger_ms=20, enable_idempotence=True)
    for topic in topics.values():
        producer.list_topics(topic, 30)
    step, began, produce = round(rate * TICK), time.monotonic(), producer.produce
    for first in range(0, len(messages), step):
        time.sleep(max(0, began + first / rate - time.monotonic()))
        for topic, value in messages[first : first + step]:
            produce(topic, value)
        producer.poll(0)
        each_tick(time.monotonic() - began)
    assert not producer.flush(60)
    return began + np.arange(len(messages)) // step * step / rate, len(messages) / (time.monotonic() - began)


def event_latencies(workload: Workload, due: np.ndarray, heard: list[tuple[float, Seen]]) -> np.ndarray:
    """A creative's nth event of a kind has arrived with the first score that counts n of that kind."""
    history = defaultdict(list)
    for at, score in heard:
        history[score.creative_id].append((at, *msgspec.structs.astuple(score.counts)))
    creative, latencies = workload.creative[workload.number], []
    for number in range(workload.mix.creatives):
        scores, its = np.array(history[f"ad{number + 1}"]).reshape(-1, 4), workload.first & (creative == number)
        for kind in range(3):
            times = due[its & (workload.kind == kind)]
            showing = np.searchsorted(scores[:, 1 + kind], np.arange(1, len(times) + 1))
            latencies.append(scores[showing, 0] - times)
    return np.concatenate(latencies)


def under_load(rig: Rig, rate: float, seconds: float) -> None:
    pipeline, workload = rig.deployment(), Workload(TYPICAL, int(rate * seconds))
    worker, producer, sent = rig.stock(pipeline, TYPICAL.creatives), pipeline.producer(linger_ms=0), {}
    topic, drafts = pipeline.settings.topic("creatives"), simulate_ads(int(10 * seconds / NEW_CREATIVE_EVERY), 7)
    producer.list_topics(topic, 30)

    def publish_creative(elapsed: float) -> None:
        if elapsed > len(sent) * NEW_CREATIVE_EVERY:
            number, creative = 10**6 + len(sent), creative_message(drafts[len(sent)].creative)
            # The number makes it a text that no cache has.
            message = msgspec.to_builtins(creative) | {"creative_id": f"ad{number}"}
            message["title"] += f" No.{time.time_ns() % 10**6}"
            producer.produce(topic, msgspec.json.encode(message), message["creative_id"])
            sent[message["creative_id"]] = time.monotonic()

    with pipeline, listening(pipeline) as heard:
        due, achieved = send_paced(pipeline, workload, rate, publish_creative)
        wait_for(pipeline.is_idle, 600)
        memory = _memory(worker)
        assert (stored_counts(pipeline.store, TYPICAL.creatives) == workload.expected).all()
    scored = {score.creative_id: at for at, score in reversed(heard) if score.predicted}
    print(f"At {achieved:,.0f} events/s for {seconds:g} s, over {TYPICAL.creatives:,} creatives:")
    _print_spread("Event to published score", event_latencies(workload, due, heard))
    _print_spread("New creative to its score", np.array([scored[name] - at for name, at in sent.items()]))
    print(f"  {memory}", flush=True)


def model_swap(rig: Rig, creatives: int) -> None:
    pipeline, workload = rig.deployment(), Workload(TYPICAL, 40 * SWAP_LOAD)
    with pipeline:
        worker, registry = rig.stock(pipeline, creatives), Registry(pipeline.store, "creatives")
        folder, before, began = rig.model(seed=1), registry.standing().serving, time.monotonic()
        with listening(pipeline) as heard:
            pipeline.run("models", "publish", folder)
            swapped = time.monotonic()
            send_paced(pipeline, workload, SWAP_LOAD, lambda _: None)
            wait_for(pipeline.is_rested, 1200, every=1)
        assert (stored_counts(pipeline.store, TYPICAL.creatives) == workload.expected).all()
        memory = _memory(worker)
    scored = {score.creative_id: at for at, score in reversed(heard) if score.model_version != before}
    assert len(scored) == creatives
    print(f"A change of model over {creatives:,} creatives, while {SWAP_LOAD:,} events/s are counted:")
    print(f"  Predicting them all, before the change: {swapped - began:.1f} s")
    print(f"  From the change to the last new score: {max(scored.values()) - swapped:.1f} s\n  {memory}", flush=True)


def _memory(worker: Running) -> str:
    agents, scorer = (megabytes(pid, field="VmHWM") for pid in (worker.pid, worker.status()["scorer"]["pid"]))
    return f"Peak memory: {agents + scorer:.0f} MB (agents {agents:.0f}, scorer {scorer:.0f})"


def _print_spread(name: str, seconds: np.ndarray) -> None:
    median, p99 = 1000 * np.percentile(seconds, [50, 99])
    print(f"  {name}: median {median:.0f} ms, p99 {p99:.0f} ms, of {len(seconds):,}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=30, help="Of load; 0 leaves that part out.")
    parser.add_argument("--rate", type=float, help="Events a second, in place of half of what a worker manages.")
    parser.add_argument("--swap", type=int, default=100_000, help="Creatives to score again; 0 leaves that part out.")
    options = parser.parse_args()
    with open_rig() as rig:
        if options.seconds:
            rate = options.rate or Race(rig, TYPICAL, 600_000).run("kikime") / 2
            Redis(port=rig.redis.port).flushall()
            under_load(rig, rate, options.seconds)
        if options.swap:
            model_swap(rig, options.swap)


if __name__ == "__main__":
    main()

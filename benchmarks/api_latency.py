"""The time to answer each endpoint of `kikime serve` over HTTP, as a simulated account grows.

python -m benchmarks.api_latency [CREATIVES...]

One client asks one thing at a time, over a connection that it keeps. The creative model has no pretrained encoder, so
the drafts' times are the API's own.
"""

import json
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from http.client import HTTPConnection
from multiprocessing import get_context
from pathlib import Path
from random import Random
from urllib.parse import quote

import numpy as np

from model.simulation.ads import Ad, simulate_ads
from model.simulation.traffic import creative_message, simulate_traffic
from tests.api.support import log_rows, write_log
from tests.support.accounts import write_report
from tests.support.pipeline import Pipeline
from tests.support.streams import DAY
from tests.support.waiting import wait_for
from workers.local.kafka import open_kafka
from workers.local.redis import RedisServer

Request = tuple[str, object]  # A path, and the body of a POST.
ACTIVE, IMPRESSIONS = 1000, 100_000  # The creatives with traffic, and ten days of it.
CONTEXT_FIELDS = 15
IMPRESSIONS_A_SECOND = 2000
SECONDS, LONG_SECONDS = 0.6, 5


class Questions:
    """Each differs from the last, so that no cache answers it."""

    def __init__(self, ads: list[Ad]) -> None:
        self._ads, self._random = ads, Random(0)

    def predict(self, candidates: int) -> Request:
        ids = [ad.creative.creative_id for ad in self._random.sample(self._ads, candidates)]
        return "/v1/impressions/predict", self._slot() | {"candidates": ids}

    def features(self) -> Request:
        return "/v1/features", self._slot() | {"creative_id": self._active()}

    def drafts(self, number: int, explain: bool) -> Request:
        chosen = (ad.creative for ad in self._random.sample(self._ads, number))
        drafts = [creative_message(each) | {"title": f"{each.title}{self._random.randrange(10**6)}"} for each in chosen]
        return "/v1/creatives/predict", {"creatives": drafts, "explain": explain}

    def all(self) -> dict[str, Callable[[], Request]]:
        return {
            "predict, 500 candidates": lambda: self.predict(500),
            "features": self.features,
            "5 drafts, explained": lambda: self.drafts(5, True),
            "50 drafts, explained": lambda: self.drafts(50, True),
            "50 drafts": lambda: self.drafts(50, False),
            "500 drafts": lambda: self.drafts(500, False),
            "leaderboard": lambda: ("/v1/scores", None),
            "leaderboard, 500 rows": lambda: ("/v1/scores?limit=500", None),
            "leaderboard, last page": lambda: (f"/v1/scores?offset={len(self._ads) - 50}", None),
            "leaderboard, searched": lambda: (f"/v1/scores?q={quote('無料')}&genre=games&sort=ctr", None),
            "CSV of all": lambda: ("/v1/scores?format=csv", None),
            "one creative": lambda: (f"/v1/scores/{self._active()}", None),
        } | {
            path: lambda path=path: (path, None)  # type: ignore[misc]
            for path in ("/v1/models", "/status", "/metrics", "/health/ready", "/openapi.json", "/")
        }

    def _active(self) -> str:
        return self._random.choice(self._ads[:ACTIVE]).creative.creative_id

    def _slot(self) -> dict[str, object]:
        context = {f"field{number}": self._random.randrange(100) for number in range(CONTEXT_FIELDS)}
        user = f"u{self._random.randrange(IMPRESSIONS // 8)}"
        return {"user_id": user, "width": 300, "height": 250, "context": context}


def milliseconds(url: str, question: Callable[[], Request], seconds: float, rest: float = 0) -> list[float]:
    times: list[float] = []
    with closing(HTTPConnection(url.removeprefix("http://"), timeout=120)) as connection:
        until = time.monotonic() + seconds
        while time.monotonic() < until:
            path, body = question()
            data = json.dumps(body).encode() if body else None
            began = time.perf_counter()
            connection.request("POST" if body else "GET", path, data)
            reply = connection.getresponse()
            content = reply.read()
            times.append(1000 * (time.perf_counter() - began))
            assert reply.status == 200, content
            time.sleep(rest)
    return times


def stream(pipeline: Pipeline, ads: list[Ad]) -> None:
    """Keeps the scores of the active creatives moving, until after the ad server has been timed."""
    producer, began = pipeline.producer(), time.time()
    for step in range(20 * (LONG_SECONDS + 2)):
        now = time.time()
        traffic = simulate_traffic(ads[:ACTIVE], IMPRESSIONS_A_SECOND // 20, now - 1, now, seed=len(ads) + step)
        pipeline.produce(traffic.events(now), producer)
        time.sleep(max(0, began + step / 20 - time.time()))


@contextmanager
def meanwhile(work: Callable[[], object]) -> Iterator[None]:
    """In a process, since a thread would hold up the client that is being timed."""
    (process := get_context("fork").Process(target=work)).start()
    yield
    process.join()
    assert process.exitcode == 0


def measure(pipeline: Pipeline, url: str, ads: list[Ad]) -> None:
    def row(name: str, question: Callable[[], Request], seconds: float = LONG_SECONDS, rest: float = 0) -> None:
        times = milliseconds(url, question, seconds, rest)
        tail = f"{np.quantile(times, 0.99):9.1f}" if len(times) >= 200 else ""
        print(f"  {name:42} {len(times):8} {np.median(times):9.1f} {tail}", flush=True)

    questions = Questions(ads)
    everything, fifty = questions.all(), partial(questions.predict, 50)
    print(f"{f'{len(ads):,} creatives':44} requests median ms    p99 ms", flush=True)
    row("leaderboard, first after the creatives came", everything["leaderboard"], SECONDS, rest=SECONDS)
    row("predict, 50 candidates", fifty)
    for name, question in everything.items():
        row(name, question, SECONDS)
    with meanwhile(partial(milliseconds, url, everything["CSV of all"], 2)):
        row("predict, 50 candidates, during exports", fifty, 2)
    with meanwhile(partial(stream, pipeline, ads)):
        time.sleep(1)
        with meanwhile(partial(row, "leaderboard, streaming", everything["leaderboard"], rest=1)):
            row("predict, 50 candidates, streaming", fifty, rest=0.002)


def publish_models(pipeline: Pipeline, directory: Path) -> None:
    folder, report = directory / "models", write_report(directory / "report.csv", simulate_ads(300, seed=9))
    pipeline.run("creatives", "train", report, "--out", folder)
    pipeline.run("impressions", "train", write_log(directory / "log.csv", log_rows(6000, users=400)), "--out", folder)
    for kind in ("creatives", "impressions"):
        pipeline.run("models", "publish", folder, "--kind", kind)


def main(sizes: list[int]) -> None:
    with (
        tempfile.TemporaryDirectory(prefix="kikime-bench-") as scratch,
        open_kafka(Path(scratch, "kafka")) as kafka,
        RedisServer(Path(scratch, "redis")) as redis,
        Pipeline(kafka, redis.url, Path(scratch), quiet=True, cache=scratch, publish_interval="") as pipeline,
    ):
        publish_models(pipeline, Path(scratch))
        ads, serve, now = simulate_ads(max(sizes)), pipeline.start("serve"), time.time()
        pipeline.worker()
        pipeline.produce(simulate_traffic(ads[:ACTIVE], IMPRESSIONS, now - 10 * DAY, now).events(now))
        for before, size in zip([0, *sizes], sizes, strict=False):
            pipeline.produce(("creatives", creative_message(ad.creative)) for ad in ads[before:size])
            wait_for(pipeline.is_rested, 900)
            measure(pipeline, serve.ready().url, ads[:size])


if __name__ == "__main__":
    main(sorted(map(int, sys.argv[1:])) or [1000, 10_000, 100_000])

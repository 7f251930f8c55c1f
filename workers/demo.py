"""Drives the real pipeline with simulated ads whose true rates are known, and shows the scores closing in on them."""

import sys
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import count, islice
from pathlib import Path

import msgspec
from scipy.stats import spearmanr

from model.evidence import HOUR
from model.simulation.ads import Ad, simulate_ads
from model.simulation.traffic import creative_message, simulate_traffic
from schemas.errors import UserError
from schemas.scores import Score
from workers.broker.bulk import Messages, send_all
from workers.broker.plain import read_topic
from workers.cli.printing import shortened, table_text
from workers.local.stack import Service, local_servers, stop_together
from workers.ranking import read_score
from workers.settings import EVENTS, Settings, settings_from

_ADS, _NEW_ADS, _IMPRESSIONS = 400, 60, 400_000
_TRAFFIC_SECONDS, _LOTS, _SIMULATED_HOURS = 25, 60, 12
_REPORT_EVERY, _PATIENCE = 2.5, 180
_NEXT = """
Try next:
  kikime demo --keep                                browse these ads and try drafts on the page
  kikime creatives train report.csv --out my-model  learn from your own ad report, with no servers
  kikime serve --model my-model                     rank drafts with that model
  kikime local --dir servers                        Kafka and Redis for your own stream"""


def run_demo(settings: Settings, keep: bool) -> None:
    print("Starting Kafka and Redis. Every ad and event in this demo is simulated.", file=sys.stderr)
    with (
        tempfile.TemporaryDirectory(prefix="kikime-demo-") as scratch,
        local_servers(Path(scratch), settings) as variables,
    ):
        variables |= {
            "KIKIME_ENCODER": settings.encoder or "none",
            "KIKIME_CACHE": str(settings.cache),
            "KIKIME_TRAIN_INTERVAL": "8s",
            "KIKIME_LABEL_DELAY": "2s",
            "OMP_NUM_THREADS": "1",
        }
        services = [Service(role, variables, Path(scratch)) for role in ("worker", "trainer", "serve")]
        try:
            for service in services:
                service.start()
            _Demo(settings_from(variables), services).run()
            if keep:
                print(f"\nThe page is at {services[-1].url}. For other commands:")
                print(
                    "".join(f"  export {n}={v}\n" for n, v in variables.items() if "KAFKA" in n or "REDIS" in n), end=""
                )
                print("Ctrl-C stops everything.", flush=True)
                with suppress(KeyboardInterrupt):
                    threading.Event().wait()
        finally:
            stop_together(services)
    print(_NEXT)


class _Demo:
    def __init__(self, settings: Settings, services: list[Service]) -> None:
        self._settings, self._services = settings, services
        self._began = time.monotonic()
        self._scores: dict[str, Score] = {}
        self._batches = read_topic(settings, settings.topic("scores"), follow=True)
        self._failure: UserError | None = None

    def run(self) -> None:
        ads = simulate_ads(_ADS, seed=1)
        print(f"The page is at {self._services[-1].url} while this runs.")
        print(f"\n1. {_ADS} ads go live, and {_SIMULATED_HOURS} hours of their traffic stream in.")
        print("   Agreement is the rank correlation of the scores with the true rates: 0 is chance and 1 is perfect.\n")
        print("Seconds  Scored  Impressions  Clicks  Conversions  Model  Agreement", flush=True)
        self._publish(ads)
        for _ in self._updates(0):
            if self._scores:
                break
        threading.Thread(target=self._stream, args=[ads], daemon=True).start()
        for _ in self._updates(_REPORT_EVERY):
            scores = self._of(ads)
            totals = [sum(getattr(score.counts, name) for score in scores) for name in EVENTS]
            version = max((int(score.model_version or 0) for score in scores), default=0)
            line = "{:7.0f}  {:6}  {:11,}  {:6,}  {:11,}  {:>5}  {:>9}"
            print(
                line.format(time.monotonic() - self._began, len(scores), *totals, version or "-", self._agreement(ads)),
                flush=True,
            )
            if totals[0] == _IMPRESSIONS and version:
                break
        print(
            "\nThe best five, by conversions per 1,000 impressions. 〔Brackets〕 mark what the model attends to most.\n"
        )
        self._show(ads)

        new_ads = simulate_ads(_NEW_ADS, seed=2, prefix="new-")
        self._publish(new_ads)
        for _ in self._updates(0):
            if sum(score.predicted is not None for score in self._of(new_ads)) == _NEW_ADS:
                break
        print(
            f"\n2. {_NEW_ADS} new ads are scored before their first impression. Agreement: {self._agreement(new_ads)}\n"
        )
        self._show(new_ads)

    def _publish(self, ads: list[Ad]) -> None:
        values = [msgspec.json.encode(creative_message(ad.creative)) for ad in ads]
        keys = [ad.creative.creative_id.encode() for ad in ads]
        send_all(self._settings, ["creatives"], [Messages("creatives", values, keys)], yes=False)

    def _stream(self, ads: list[Ad]) -> None:
        now = time.time()
        events = simulate_traffic(ads, _IMPRESSIONS, now - _SIMULATED_HOURS * HOUR, now, seed=1).events(until=now)
        try:
            send_all(self._settings, EVENTS, _paced(events), yes=False)
        except UserError as error:
            self._failure = error

    def _updates(self, every: float) -> Iterator[None]:
        """Reads scores, and yields once in a while. Raises UserError if a part of the pipeline has failed."""
        deadline, last = time.monotonic() + _PATIENCE, time.monotonic()
        for records in self._batches:
            self._scores.update((record.key.decode(), read_score(record.value)) for record in records)
            for service in self._services:
                service.wait_until(lambda service=service: service.running)  # type: ignore[misc]
            if self._failure or time.monotonic() > deadline:
                raise self._failure or UserError(
                    f"the demo got stuck; the trainer's log ends: {self._services[1].output()[-600:]}"
                )
            if time.monotonic() - last >= every:
                last = time.monotonic()
                yield

    def _of(self, ads: list[Ad]) -> list[Score]:
        return [self._scores[name] for ad in ads if (name := ad.creative.creative_id) in self._scores]

    def _agreement(self, ads: list[Ad]) -> str:
        values = [score.score for score in self._of(ads)]
        if len(values) < len(ads) or len(set(values)) < 2:
            return "-"
        return f"{spearmanr(values, [ad.score for ad in ads]).statistic:.2f}"

    def _show(self, ads: list[Ad]) -> None:
        ranks = {ad: rank for rank, ad in enumerate(sorted(ads, key=lambda ad: -ad.score), 1)}
        best = sorted(zip(self._of(ads), ads, strict=True), key=lambda pair: -pair[0].score)[:5]
        rows = [
            (f"{s.score:.1f}", f"{ad.score:.1f}", ranks[ad], s.target_gender, shortened(_marked(s), 60))
            for s, ad in best
        ]
        print(table_text(("Score", "Truth", "True rank", "Target", "Title"), rows, right=range(3)), flush=True)


def _paced(events: Iterable[tuple[str, object]]) -> Iterator[Messages]:
    """Slowly at first, while each event still teaches much."""
    events, due = iter(events), time.monotonic()
    sizes = (1 + 3 * _IMPRESSIONS * number**2 // _LOTS**3 for number in count(1))
    while lot := list(islice(events, next(sizes))):
        values = defaultdict(list)
        for role, message in lot:
            values[role].append(msgspec.json.encode(message))
        yield from (Messages(role, messages) for role, messages in values.items())
        due += _TRAFFIC_SECONDS / _LOTS
        time.sleep(max(0, due - time.monotonic()))


def _marked(score: Score) -> str:
    if not (words := [word for word in score.highlights if word.field == "title"]):
        return score.title
    word = max(words, key=lambda word: word.weight)
    return f"{score.title[: word.start]}〔{word.text}〕{score.title[word.end :]}"

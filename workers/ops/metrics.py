"""The catalogue of Prometheus metrics."""

import time
from collections.abc import Iterator, Mapping

from prometheus_client import Counter, disable_created_metrics
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from workers.ops.monitor import Monitor
from workers.state.feeds import FEEDS

disable_created_metrics()

EVENTS = Counter("kikime_events", "Messages that this worker has read, by what became of them.", ["type", "outcome"])
SCORES = Counter("kikime_scores_published", "Score messages that this worker has published.")

_RESPONSE_OUTCOMES = ("counted", "waiting", "duplicate", "late", "unmatched", "unreadable")
OUTCOMES = {
    "creatives": ("counted", "unreadable"),
    "imports": ("counted", "unreadable"),
    "impressions": ("counted", "duplicate", "conflict", "unreadable"),
    "clicks": _RESPONSE_OUTCOMES,
    "conversions": _RESPONSE_OUTCOMES,
}


def start_event_counts() -> None:
    """At zero, since Prometheus sees no increase in a series that begins with one."""
    for kind, outcomes in OUTCOMES.items():
        for outcome in outcomes:
            EVENTS.labels(kind, outcome)


class Readings(Collector):
    """The monitor's latest readings. All but the first two are the deployment's, and the same in every process."""

    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor

    def collect(self) -> Iterator[GaugeMetricFamily]:
        monitor = self._monitor
        for name, checks in (("ready", monitor.health.ready), ("live", monitor.health.live)):
            passing = {check: not problem for check, problem in checks.results().items()}
            yield _gauges(name, f"Whether each check behind /health/{name} passes.", "check", passing)
        warnings = {check: bool(problem) for check, problem in monitor.health.warnings.results().items()}
        yield _gauges("warning", "Whether each warning in /status stands.", "check", warnings)
        if monitor.progress:
            yield _gauges("lag_messages", "Messages not yet applied.", "topic", monitor.progress.lag_by_topic())
            yield _gauges("lag_seconds", "How long the oldest of them has waited.", "topic", monitor.delays)
        if not (state := monitor.deployment):
            return
        yield _gauges("total", "Counts over all creatives.", "type", state.counts)
        yield _gauges(
            "feed_failing",
            "Silent or lagging while impressions flow.",
            "feed",
            {feed: feed in state.failing_feeds for feed in FEEDS},
        )
        for name, text, value in (
            ("creatives", "Creatives that are not retired.", state.creatives),
            ("open_impressions", "Impressions and unmatched events remembered.", state.open_impressions),
            ("redis_bytes", "Memory used by all Redis masters.", state.redis_bytes),
            ("redis_fullness", "The largest share of maxmemory in use; 0 with no limit.", state.redis_fullness),
            ("score_delay_seconds", "Age of the oldest change not yet published.", state.score_delay_seconds),
            ("calibration", "Clicks predicted at launch over clicks since.", state.calibration),
            ("gaps", "Recorded ranges of offsets that were never applied.", state.gaps),
        ):
            if value is not None:
                yield GaugeMetricFamily(f"kikime_{name}", text, value)
        serving = {kind: model.serving for kind, model in state.models.items() if model.serving}
        ages = {kind: time.time() - record.created_at.timestamp() for kind, record in serving.items()}
        yield _gauges("model_age_seconds", "Age of the serving model.", "model", ages)
        yield _gauges("model_version", "The serving version.", "model", {k: int(r.version) for k, r in serving.items()})
        yield _gauges("model_held", "Whether a rollback holds.", "model", {k: m.held for k, m in state.models.items()})
        gate = GaugeMetricFamily("kikime_gate_results", "Recorded candidates.", labels=["model", "outcome"])
        for kind, model in state.models.items():
            for outcome in ("promoted", "published", "rejected", "damaged", "withdrawn"):
                gate.add_metric([kind, outcome], model.outcomes.get(outcome, 0))
        yield gate


def _gauges(name: str, text: str, label: str, values: Mapping[str, float]) -> GaugeMetricFamily:
    family = GaugeMetricFamily(f"kikime_{name}", text, labels=[label])
    for key, value in values.items():
        family.add_metric([key], float(value))
    return family

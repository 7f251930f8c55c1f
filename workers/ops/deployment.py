"""The figures of the whole deployment, which every process reads from Redis alike."""

from collections import Counter

import msgspec

from workers.state import totals
from workers.state.cells import COUNTS
from workers.state.feeds import Pulse
from workers.state.models import KINDS, Record, Registry
from workers.state.offsets import count_gaps
from workers.state.outbox import Outbox
from workers.state.store import Memory, Store
from workers.state.summary import read_summary


class ModelStatus(msgspec.Struct):
    serving: Record | None
    held: bool
    waiting: str
    latest: Record | None
    outcomes: dict[str, int]


class Deployment(msgspec.Struct):
    shards: int
    creatives: int
    counts: dict[str, int]
    open_impressions: int
    redis_bytes: int
    redis_fullness: float
    score_delay_seconds: float
    calibration: float | None
    # While any is, training, promotion and wear-out flags pause.
    failing_feeds: list[str]
    gaps: int
    models: dict[str, ModelStatus]


def read_deployment(store: Store, memory: Memory) -> Deployment:
    pulse, summary = Pulse(store), read_summary(store)
    failing = {outage.feed for outage in pulse.troubles()} | set(summary.missing_feeds)
    return Deployment(
        shards=len(store.shards),
        creatives=summary.creatives,
        counts=dict(zip(COUNTS, totals.by_size(store)[1].sum(axis=0).tolist(), strict=True)),
        open_impressions=pulse.open_impressions,
        redis_bytes=memory.used,
        redis_fullness=memory.fullness,
        score_delay_seconds=round(Outbox(store).oldest_wait(pulse.wall), 3),
        calibration=summary.calibration,
        failing_feeds=sorted(failing) if pulse.impressions_flow else [],
        gaps=count_gaps(store),
        models={kind: _model_status(Registry(store, kind)) for kind in KINDS},
    )


def _model_status(registry: Registry) -> ModelStatus:
    standing, records = registry.standing(), registry.records()
    serving = next((record for record in records if record.version == standing.serving), None)
    outcomes = Counter(str(record.outcome) for record in records)
    return ModelStatus(serving, standing.held, standing.waiting, records[-1] if records else None, outcomes)

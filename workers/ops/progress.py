"""Compares what Redis has applied with what Kafka holds."""

import time
from collections.abc import Mapping
from dataclasses import dataclass

from workers.broker.topics import Extents
from workers.state.offsets import applied_offsets, known_topic_ids, topic_of
from workers.state.store import Store


@dataclass(frozen=True)
class Look:
    """Kafka's extents, with what Redis said at some time before they were read."""

    extents: Extents
    redis_time: float
    applied: Mapping[str, int]


@dataclass(frozen=True)
class Progress:
    """By `topic:partition`."""

    look: Look
    applied: dict[str, int]
    # Partitions that must not be read on, with the reason.
    blocked: dict[str, str]

    def lag(self, source: str) -> int:
        return max(0, self.look.extents.ends[source] - self.applied[source])

    def lag_by_topic(self) -> dict[str, int]:
        lags = dict.fromkeys(map(topic_of, self.applied), 0)
        for source in self.applied:
            lags[topic_of(source)] += self.lag(source)
        return lags


def survey(store: Store, look: Look) -> Progress:
    extents = look.extents
    applied = applied_offsets(store, extents.beginnings)
    known_ids = known_topic_ids(store, extents.topic_ids)
    blocked = {}
    for source, offset in applied.items():
        topic, beginning, end = topic_of(source), extents.beginnings[source], extents.ends[source]
        adopt = f"run `kikime state adopt-topic {topic}` to read it from its beginning"
        if known_ids[topic] != extents.topic_ids[topic]:
            blocked[source] = f"topic {topic} was deleted and made anew; {adopt}"
        elif min(offset, look.applied.get(source, 0)) > end:
            blocked[source] = f"{source} ends at offset {end}, before the {offset} already applied; {adopt}"
        elif offset < beginning:
            blocked[source] = (
                f"Kafka has deleted offsets {offset} to {beginning - 1} of {source}, which were never applied; "
                "run `kikime state skip-gaps` to record the gap and go on"
            )
    return Progress(look, applied, blocked)


class Delays:
    """For each topic, how long ago the oldest of its messages that is still unapplied was seen in Kafka."""

    def __init__(self) -> None:
        self._targets: dict[str, tuple[float, dict[str, int]]] = {}

    def update(self, progress: Progress) -> dict[str, float]:
        now, ends = time.monotonic(), progress.look.extents.ends
        for topic in progress.look.extents.topic_ids:
            _, target = self._targets.get(topic, (now, {}))
            if all(
                progress.applied.get(source, end) >= min(end, ends.get(source, 0)) for source, end in target.items()
            ):
                self._targets[topic] = now, {source: end for source, end in ends.items() if topic_of(source) == topic}
        return {topic: now - since for topic, (since, _) in self._targets.items()}

"""Counts batches of events, exactly once."""

import json
import math
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import msgspec
import numpy as np
from numpy.typing import NDArray

from workers.state.cuts import Cuts
from workers.state.rows import EventBatch, shard_numbers
from workers.state.store import Store

# A user's counts are kept in this many parts, which expire one after another.
USER_GENERATIONS = 7


@dataclass
class Applied:
    # By "feed outcome", such as "clicks late".
    outcomes: Counter[str] = field(default_factory=Counter)
    # Partitions for which a shard lacks earlier events than these, so the consumer must go back.
    behind: set[str] = field(default_factory=set)
    # For each batch, which of its impressions this call counted.
    counted: list[NDArray[np.bool_]] = field(default_factory=list)


class EventCounter:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._cuts = Cuts(store)
        self._threads = ThreadPoolExecutor(min(len(store.shards), 16), "shard")

    def apply(self, batches: Sequence[EventBatch]) -> Applied:
        """Apply to each shard what it has not seen. Blocks; safe to repeat after any failure."""
        rules = self._stamp(batches)
        applied = Applied(counted=[np.zeros(len(batch.impressions), bool) for batch in batches])
        numbers = range(len(self._store.shards))
        each = self._threads.map if len(numbers) > 1 else map
        for outcomes in each(lambda number: self._apply_to_shard(number, rules, batches, applied), numbers):
            applied.outcomes += outcomes
        return applied

    def _stamp(self, batches: Sequence[EventBatch]) -> list[bytes | float]:
        """Write the time of arrival into the rows, and return the script's leading arguments."""
        settings, now = self._store.settings, self._cuts.refresh()
        due = math.ceil(now + settings.click_window + settings.grace)
        generation = settings.user_retention / USER_GENERATIONS
        user_due = min(math.ceil(now // generation * generation + settings.user_retention), 2**32 - 1)
        latest = 0.0
        size_names: dict[int, str] = {}
        for batch in batches:
            rows = batch.impressions
            rows["due"] = min(due, 2**32 - 1)
            self._cuts.split_cells(rows)
            size_names |= batch.size_names
            for times in (rows["time"] / 1e6, batch.responses["time"] / 1e6):
                latest = max(latest, float(times.max(initial=0, where=times <= now)))
        clicked_extra = math.ceil(max(0, settings.conversion_window - settings.click_window))
        names = msgspec.msgpack.encode([str(part) for pair in size_names.items() for part in pair])
        return [settings.click_window, settings.conversion_window, due, clicked_extra, user_due, latest, names]

    def _apply_to_shard(
        self, number: int, rules: list[bytes | float], batches: Sequence[EventBatch], applied: Applied
    ) -> Counter[str]:
        outcomes: Counter[str] = Counter()
        starts = {index: batch.start for index, batch in enumerate(batches)}
        while starts:
            arguments: list[bytes | str | float] = list(rules)
            chosen = {}
            for index, start in starts.items():
                batch = batches[index]
                chosen[index] = self._positions(batch.impressions, number, start)
                responses = self._positions(batch.responses, number, start)
                arguments += [batch.source, start, batch.end]
                arguments += [_bytes_at(batch.impressions, chosen[index]), _bytes_at(batch.responses, responses)]
            replies, counts = self._store.run("apply_events", self._store.shards[number], *arguments)
            outcomes.update(json.loads(counts))
            starts, retried = {}, set()
            for (index, positions), (offset, repeats) in zip(chosen.items(), replies, strict=True):
                batch = batches[index]
                if repeats is not None:
                    applied.counted[index][np.delete(positions, repeats)] = True
                elif batch.start <= offset < batch.end or (offset < batch.start and batch.source in retried):
                    # Partly applied before, or next after one that was.
                    starts[index] = max(offset, batch.start)
                    retried.add(batch.source)
                elif offset < batch.start:
                    applied.behind.add(batch.source)
        return outcomes

    def _positions(self, rows: NDArray[np.void], number: int, start: int) -> NDArray[np.intp]:
        wanted = rows["offset"] >= start
        if len(self._store.shards) > 1:
            wanted &= shard_numbers(rows["id"], len(self._store.shards)) == number
        return np.flatnonzero(wanted)


def _bytes_at(rows: NDArray[np.void], positions: NDArray[np.intp]) -> bytes:
    # As plain bytes, because numpy copies a record field by field.
    plain = rows.view(f"V{rows.itemsize}")
    return (plain if len(positions) == len(rows) else plain[positions]).tobytes()

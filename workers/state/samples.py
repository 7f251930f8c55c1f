"""The bounded sample of impressions that the impression model learns from. It names no user."""

import struct
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from model.evidence import DAY, Outage
from model.impressions.features import Features
from workers.state.rows import IMPRESSION_ID, shard_numbers
from workers.state.store import Store

# Rows and time. Then come the impression ids, or once labelled the labels, and then the features.
_HEADER = struct.Struct("<Id")
_LABEL = np.dtype(np.bool_)
_CHUNKS_PER_READ = 500


class _Chunk(NamedTuple):
    recorded_at: float
    column: NDArray[np.void]
    features: Features


def record_samples(store: Store, ids: NDArray[np.void], features: Features, now: float) -> float:
    """Returns the seconds by which the deployment is ahead of its allowance, which is `sample_size` rows a day."""
    size = store.settings.sample_size
    chunk = _packed(now, ids, features)
    return float(store.run("record_samples", store.home, chunk, size, len(ids) * DAY / size))


def label_samples(store: Store, recorded_before: float, outages: Sequence[Outage]) -> None:
    """Label the samples recorded before a time. Those whose clicks may be missing are dropped, clicked or not."""
    settings = store.settings
    spoilt = [(outage.start - settings.label_delay, outage.end) for outage in outages if outage.feed == "clicks"]
    # Unclicked impressions are forgotten sooner than clicked ones, so what is left of these would mislead.
    spoilt.append((0, store.time() - settings.click_window - settings.grace))
    while True:
        stored = store.redis.lrange(store.home.unlabelled, 0, _CHUNKS_PER_READ - 1)
        ripe, rows = [], 0
        for chunk in takewhile(lambda c: c.recorded_at < recorded_before, (_read(s, IMPRESSION_ID) for s in stored)):
            ripe.append(chunk)
            # The oldest are dropped a chunk at a time, so chunks must stay small beside the whole.
            if (rows := rows + len(chunk.column)) > min(settings.sample_size / 20, 20_000):
                break
        if not ripe:
            return
        sound = [c for c in ripe if not any(start <= c.recorded_at < end for start, end in spoilt)]
        answers = _clicked(store, np.frombuffer(b"".join(c.column.tobytes() for c in sound), IMPRESSION_ID))
        known = answers != b"?"
        features = Features.concatenate([chunk.features for chunk in sound]).take(known)
        labelled = _packed(ripe[-1].recorded_at, answers[known] == b"1", features)
        store.run("label_samples", store.home, stored[0], len(ripe), labelled, settings.sample_size)


def labelled_samples(store: Store) -> tuple[Features, NDArray[np.bool_]]:
    """In order of arrival, with whether each was clicked."""
    stored: list[bytes] = []
    while more := store.redis.lrange(store.home.labelled, len(stored), len(stored) + _CHUNKS_PER_READ - 1):
        stored += more
    chunks = [_read(data, _LABEL) for data in stored]
    labels = np.frombuffer(b"".join(chunk.column.tobytes() for chunk in chunks), _LABEL)
    return Features.concatenate([chunk.features for chunk in chunks]), labels


def labelled_stamp(store: Store) -> bytes:
    """Differs whenever samples have been labelled."""
    return bytes(store.redis.lindex(store.home.labelled, -1) or b"")[: _HEADER.size]


def _packed(time: float, column: NDArray[np.generic], features: Features) -> bytes:
    return _HEADER.pack(len(column), time) + column.tobytes() + features.to_bytes()


def _read(data: bytes, layout: np.dtype) -> _Chunk:
    rows, time = _HEADER.unpack_from(data)
    column = np.frombuffer(data, layout, rows, _HEADER.size)
    return _Chunk(time, column, Features.from_bytes(data[_HEADER.size + column.nbytes :]))


def _clicked(store: Store, ids: NDArray[np.void]) -> NDArray[np.bytes_]:
    answers, numbers = np.zeros(len(ids), "S1"), shard_numbers(ids, len(store.shards))
    for number, shard in enumerate(store.shards):
        answers[numbers == number] = np.frombuffer(
            store.run("look_up", shard, "clicked", ids[numbers == number].tobytes()), "S1"
        )
    return answers

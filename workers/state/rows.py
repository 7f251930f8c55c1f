"""Events as the fixed-width rows that the counting script reads, built a column at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from model.evidence import HOUR
from model.hashing import NO_USER, banner_size, creative_keys, digests, size_name, user_ids
from schemas.events import Impression, Response

IMPRESSIONS, CLICKS, CONVERSIONS = 1, 2, 3
_LAST_HOUR = 2**32 // HOUR - 1

# 96 bits of an impression id's hash: among two billion open impressions, two collide with a chance of 3 in 10^11.
IMPRESSION_ID = np.dtype([("bucket", "<u4"), ("rest", "<u8")])
USER_ROW = np.dtype([("user", "<u8"), ("creative", "<u8"), ("kind", "u1"), ("count", "<u4")])
IMPRESSION = np.dtype(
    [
        ("bucket", "<u4"),
        ("has_user", "?"),
        ("id", IMPRESSION_ID),
        # From here to `delay` is the stored record: SHOWN in lua/records.lua.
        ("due", "<u4"),
        ("creative", "<u8"),
        ("size", "<u4"),
        ("start", "<u4"),
        ("user", "<u8"),
        ("time", "<f8"),
        ("clicked", "u1"),
        ("delay", "u1"),
        ("user_row", USER_ROW),
        ("offset", "<i8"),
    ]
)
RESPONSE = np.dtype([("id", IMPRESSION_ID), ("time", "<f8"), ("kind", "u1"), ("offset", "<i8")])


@dataclass(frozen=True)
class EventBatch:
    """The readable events among a partition's offsets from `start` up to `end`."""

    source: str
    start: int
    end: int
    impressions: NDArray[np.void]
    responses: NDArray[np.void]
    size_names: dict[int, str]
    # The impressions as they were sent, for the few that are sampled.
    messages: Sequence[Impression]

    def __len__(self) -> int:
        return len(self.impressions) + len(self.responses)


def impression_rows(
    messages: Sequence[Impression], micros: NDArray[np.float64], offsets: NDArray[np.int64], salt: str
) -> tuple[NDArray[np.void], dict[int, str]]:
    """The rows, and the name of each banner size in them."""
    rows = _rows(IMPRESSION, messages, micros, offsets)
    shapes = list(map(attrgetter("width", "height"), messages))
    sizes = {shape: banner_size(*shape) for shape in set(shapes)}
    rows["size"] = np.fromiter(map(sizes.__getitem__, shapes), np.uint32, len(shapes))
    rows["start"] = np.minimum(micros // (HOUR * 1e6), _LAST_HOUR) * HOUR
    rows["bucket"] = rows["id"]["bucket"]
    rows["creative"] = rows["user_row"]["creative"] = creative_keys(map(attrgetter("creative_id"), messages))
    rows["user"] = rows["user_row"]["user"] = user_ids(messages, salt)
    rows["has_user"] = rows["user"] != NO_USER
    rows["user_row"]["kind"], rows["user_row"]["count"] = IMPRESSIONS, 1
    return rows, {size: size_name(*shape) for shape, size in sizes.items() if size}


def response_rows(
    kind: int, messages: Sequence[Response], micros: NDArray[np.float64], offsets: NDArray[np.int64]
) -> NDArray[np.void]:
    rows = _rows(RESPONSE, messages, micros, offsets)
    rows["kind"] = kind
    return rows


def shard_numbers(ids: NDArray[np.void], shards: int) -> NDArray[np.uint64]:
    return ids["rest"] % np.uint64(shards)


def _rows(
    layout: np.dtype, messages: Sequence[Impression | Response], micros: NDArray[np.float64], offsets: NDArray[np.int64]
) -> NDArray[np.void]:
    rows = np.zeros(len(messages), layout)
    hashes = digests(map(str, map(attrgetter("impression_id"), messages)))
    rows["id"]["bucket"], rows["id"]["rest"] = hashes[:, 0].astype(np.uint32), hashes[:, 1]
    rows["time"], rows["offset"] = micros, offsets
    return rows

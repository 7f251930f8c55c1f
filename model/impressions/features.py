"""What the impression model sees of an impression. The stream, the API and log files all come through here.

Nothing in it depends on the salt or names a user, so a model can move between deployments.
"""

import re
import struct
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import Any, Self

import mmh3
import numpy as np
from numpy.typing import ArrayLike, NDArray

from model.hashing import banner_size
from schemas.errors import UserError
from schemas.events import Slot

FORMAT_VERSION = 1
ABSENT = 0
UNKNOWN_DEVICE = "a99f214a"
MAX_COUNT = 65_535
MICROS_PER_HOUR = 3_600_000_000
NO_HOUR = 24
SLICE_ROWS = 32_768
# The context keys that say where the ad appears. Together they are crossed with the other fields.
PLACEMENT_KEYS = frozenset(
    name + end for name in ("site", "app", "publisher", "placement", "slot", "ad_unit") for end in ("", "_id")
)
# An unsalted hash of these could be reversed by trying every value, so they are left out.
PERSONAL_KEY = re.compile(
    r"(.*_)?((device|client|user)?ip(v[46])?(_?addr(ess)?)?|(user|device|cookie|advertising)_?id"
    r"|uid|idfa|idfv|gaid|aaid|ifa|e_?mail(_?address)?|phone(_?number)?)"
)
WHOLE_NUMBER = re.compile(r"-?\d+(?=\.0+$)")

ROW = np.dtype(
    [
        ("creative", "<u4"),
        ("size", "<u4"),
        ("device_model", "<u4"),
        ("placement", "<u4"),
        ("hour", "u1"),  # Of the day, in UTC.
        ("identity", "u1"),  # Which are known, as bits: user id, device id, IP address.
        ("user_impressions", "<u2"),
        ("user_creative_impressions", "<u2"),
        ("context_length", "<u2"),
    ]
)
_HEADER = struct.Struct("<HI")


@dataclass(frozen=True, eq=False)
class Features:
    """Impressions as hashes and counts. `context` holds each row's context hashes, sorted, one row after another."""

    rows: NDArray[np.void]
    context: NDArray[np.uint32]

    @classmethod
    def from_columns(cls, columns: dict[str, Any], context: NDArray[np.uint32]) -> Self:
        """`context` is shaped (rows, width) and padded with `ABSENT`."""
        rows = np.zeros(len(context), ROW)
        for name, values in columns.items():
            rows[name] = values
        context = np.sort(context, axis=1)
        present = context != ABSENT
        rows["context_length"] = present.sum(axis=1)
        return cls(rows, context[present])

    @classmethod
    def concatenate(cls, parts: Sequence[Features]) -> Self:
        return cls(
            np.frombuffer(b"".join(part.rows.tobytes() for part in parts), ROW),
            np.frombuffer(b"".join(part.context.tobytes() for part in parts), "<u4"),
        )

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        version, count = _HEADER.unpack_from(data)
        if version > FORMAT_VERSION:
            raise UserError(f"Recorded impressions have format version {version}: upgrade kikime.")
        rows = np.frombuffer(data, ROW, count, _HEADER.size)
        return cls(rows, np.frombuffer(data, "<u4", int(rows["context_length"].sum()), _HEADER.size + rows.nbytes))

    def to_bytes(self) -> bytes:
        return _HEADER.pack(FORMAT_VERSION, len(self)) + self.rows.tobytes() + self.context.tobytes()

    def take(self, which: slice | NDArray[Any] | list[int]) -> Features:
        """The rows that a slice, a mask or positions pick."""
        positions = np.arange(len(self))[which]
        lengths = self.rows["context_length"].astype(np.int64)
        starts = (np.cumsum(lengths) - lengths)[positions]
        lengths = lengths[positions]
        cells = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())
        return Features(self.rows.take(positions), self.context.take(cells))

    def context_matrix(self) -> NDArray[np.uint32]:
        return _padded(self.context, self.rows["context_length"])

    def __len__(self) -> int:
        return len(self.rows)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Features) and self.to_bytes() == other.to_bytes()


Batch = tuple[Features, NDArray[np.bool_]]  # With whether each row was clicked.


def slices(start: int, stop: int) -> list[slice]:
    """Rows cut into batches small enough to work on at once."""
    return [slice(first, min(first + SLICE_ROWS, stop)) for first in range(start, stop, SLICE_ROWS)]


def hash_fields(slots: Sequence[Slot], creative_ids: Sequence[str | int], micros: ArrayLike) -> Features:
    """The features of each slot with its creative and time, but for the counts, which `with_counts` adds."""
    contexts = [slot.context or {} for slot in slots]
    pairs = [*chain.from_iterable(contexts)], [*chain.from_iterable(map(dict.values, contexts))]
    lengths = np.fromiter(map(len, contexts), np.int64, len(slots))
    context = _padded(np.fromiter(map(token, *pairs, strict=True), np.uint32), lengths)
    places = _padded(np.fromiter(map(is_placement, pairs[0]), np.bool_), lengths)
    columns = {
        "creative": [creative_token(creative_id) for creative_id in creative_ids],
        "size": [banner_size(slot.width, slot.height) for slot in slots],
        "device_model": [token("device_model", slot.device_model) for slot in slots],
        "placement": (context * places).sum(axis=1, dtype=np.uint32),
        "hour": hour_of_day(np.asarray(micros, np.int64)),
        "identity": [
            4 * (slot.user_id not in (None, ""))
            + 2 * (slot.device_id not in (None, "", UNKNOWN_DEVICE))
            + (slot.device_ip not in (None, ""))
            for slot in slots
        ],
    }
    return Features.from_columns(columns, context)


def hash_candidates(slot: Slot, creative_ids: Sequence[str | int], micros: int) -> Features:
    """`hash_fields` for many creatives in one slot."""
    shared = hash_fields([slot], [""], [micros])
    rows = shared.rows.repeat(len(creative_ids))
    rows["creative"] = [creative_token(creative_id) for creative_id in creative_ids]
    return Features(rows, np.tile(shared.context, len(creative_ids)))


def with_counts(hashed: Features, user_impressions: ArrayLike, user_creative_impressions: ArrayLike) -> Features:
    """Adds how many impressions the user had before this one, in all and of this creative; 0 with no user."""
    rows = hashed.rows.copy()
    rows["user_impressions"] = np.minimum(np.asarray(user_impressions, np.int64), MAX_COUNT)
    rows["user_creative_impressions"] = np.minimum(np.asarray(user_creative_impressions, np.int64), MAX_COUNT)
    return Features(rows, hashed.context)


@lru_cache(maxsize=1 << 16, typed=True)
def token(key: str, value: str | float | bool | None) -> int:
    """The hash of a key with its value. 7, 7.0 and "7" are one value, since a log file cannot tell them apart."""
    text = "" if value is None else unicodedata.normalize("NFKC", str(value)).strip().lower()
    name = plain_name(key)
    if not text or PERSONAL_KEY.fullmatch(name):
        return ABSENT
    whole = WHOLE_NUMBER.match(text)
    return mmh3.hash(f"{name}\x1f{whole[0] if whole else text}", signed=False) or 1


def creative_token(creative_id: str | int) -> int:
    return mmh3.hash(str(creative_id), signed=False) or 1


@lru_cache(maxsize=4096)
def is_placement(key: str) -> bool:
    return plain_name(key) in PLACEMENT_KEYS


def hour_of_day(micros: NDArray[np.int64]) -> NDArray[np.int64]:
    return micros // MICROS_PER_HOUR % 24


def plain_name(key: str) -> str:
    return key.lower().replace(" ", "_").replace("-", "_")


def _padded(values: NDArray[Any], lengths: NDArray[Any]) -> NDArray[Any]:
    width = int(lengths.max(initial=0))
    if len(values) == len(lengths) * width:
        return values.reshape(len(lengths), width)
    matrix = np.zeros((len(lengths), width), values.dtype)
    matrix[np.arange(width) < lengths[:, None]] = values
    return matrix

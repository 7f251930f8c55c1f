"""MurmurHash3 ids of users, banner sizes, creatives and impressions, a column at a time."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

import mmh3
import numpy as np
from numpy.typing import NDArray

from schemas.events import Slot

NO_USER = 0
NO_SIZE = 0


def digests(texts: Iterable[str]) -> NDArray[np.uint64]:
    """The 128-bit hash of each text, shaped (texts, 2)."""
    return np.frombuffer(b"".join(map(mmh3.hash_bytes, texts)), "<u8").reshape(-1, 2)


def creative_keys(creative_ids: Iterable[str | int]) -> NDArray[np.uint64]:
    return digests(map(str, creative_ids))[:, 0]


def user_ids(slots: Sequence[Slot], salt: str) -> NDArray[np.uint64]:
    """A salted hash of each `user_id`, else of the device; `NO_USER` where there is neither."""
    anonymous = f"{salt}\x1f\x1f\x1f"
    names = [
        f"{salt}\x1e{slot.user_id}"
        if slot.user_id or slot.user_id == 0
        else f"{salt}\x1f{slot.device_ip or ''}\x1f{slot.device_id or ''}\x1f{slot.device_model or ''}"
        for slot in slots
    ]
    hashes = digests(names)[:, 0]
    return np.where(hashes == digests([anonymous])[0, 0], np.uint64(NO_USER), hashes)


@lru_cache(maxsize=4096)
def banner_size(width: int | None, height: int | None) -> int:
    return mmh3.hash(size_name(width, height), signed=False) if width and height else NO_SIZE


def size_name(width: int | None, height: int | None) -> str:
    return f"{width}x{height}"

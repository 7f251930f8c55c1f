"""The dead-letter message."""

from base64 import b64encode
from typing import Self

from msgspec import Struct

from schemas.fields import MAX_MESSAGE_BYTES


class DeadLetter(Struct):
    """A message that could not be read, with its bytes so that it can be mended and sent again."""

    topic: str
    partition: int
    offset: int
    reason: str
    key_base64: str | None
    value_base64: str | None
    truncated: bool

    @classmethod
    def of(cls, topic: str, partition: int, offset: int, reason: str, key: bytes | None, value: bytes | None) -> Self:
        truncated = max(len(key or b""), len(value or b"")) > MAX_MESSAGE_BYTES
        return cls(topic, partition, offset, reason, _encoded(key), _encoded(value), truncated)


def _encoded(data: bytes | None) -> str | None:
    return None if data is None else b64encode(data[:MAX_MESSAGE_BYTES]).decode()

"""Reads the dead-letter topic."""

from base64 import b64decode

import msgspec

from schemas.dead_letters import DeadLetter
from schemas.errors import UserError
from workers.broker.plain import read_topic
from workers.settings import Settings


def read_letters(settings: Settings) -> list[DeadLetter]:
    """In order of origin. One that was written twice, as happens when a worker is killed, is given once."""
    topic, decode = settings.topic("dead-letters"), msgspec.json.Decoder(DeadLetter).decode
    try:
        letters = [decode(record.value) for records in read_topic(settings, topic) for record in records]
    except msgspec.DecodeError, TypeError:
        raise UserError(f"topic {topic} holds messages that are not dead letters") from None
    return sorted(
        {msgspec.structs.astuple(e): e for e in letters}.values(), key=lambda e: (e.topic, e.partition, e.offset)
    )


def editable(letter: DeadLetter) -> bytes:
    """The letter with its message as text under `value`, or null there if it is not UTF-8."""
    try:
        value = b64decode(letter.value_base64 or "").decode()
    except UnicodeError:
        value = None
    return msgspec.json.encode({"value": value} | msgspec.structs.asdict(letter))

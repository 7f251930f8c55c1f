"""Sends the messages of a command, reading the next lot while Kafka takes the last."""

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from schemas.errors import UserError
from workers.broker.clients import reaching_kafka
from workers.broker.sender import Sender, SendFailed
from workers.broker.topics import Topics, check_writable
from workers.settings import Settings


class Messages(NamedTuple):
    """For the topic of one role. `keys` and `spread` are as `Sender.send` takes them."""

    role: str
    values: Sequence[bytes | None]
    keys: Sequence[bytes] | None = None
    spread: Sequence[int] | None = None


def send_all(settings: Settings, roles: Sequence[str], lots: Iterable[Messages], yes: bool) -> None:
    """Returns once Kafka has acknowledged all. `roles` are those that the lots may have."""
    check_writable(settings, map(settings.topic, roles), yes)
    with reaching_kafka(settings), Topics(settings) as topics:
        topics.create_missing(roles)
    try:
        asyncio.run(_send(settings, iter(lots)))
    except SendFailed as error:
        raise UserError(f"{error}; it is safe to run the command again") from None


async def _send(settings: Settings, lots: Iterator[Messages]) -> None:
    sender = Sender(settings)
    try:
        lot = await asyncio.to_thread(next, lots, None)
        while lot:
            sending = sender.send(settings.topic(lot.role), lot.values, lot.keys, lot.spread)
            lot, _ = await asyncio.gather(asyncio.to_thread(next, lots, None), sending)
    finally:
        await sender.close()

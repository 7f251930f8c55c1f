"""Dead letters that someone has mended. All must now be readable before any is sent."""

import math
from base64 import b64decode
from collections import defaultdict
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec

from schemas.errors import UserError
from schemas.feed import Feed
from schemas.reading import Unreadable, read_one
from schemas.times import NOT_A_TIME, to_micros
from workers.broker.bulk import Messages
from workers.sending.json_lines import read_lines
from workers.settings import Settings


class _Mended(msgspec.Struct):
    topic: str
    # The message as text, or as the object itself.
    value: str | dict[str, Any] | None = None
    value_base64: str | None = None

    def message(self) -> bytes:
        if self.value is None:
            return b64decode(self.value_base64 or "")
        return self.value.encode() if isinstance(self.value, str) else msgspec.json.encode(self.value)


def read_mended(settings: Settings, path: Path) -> list[Messages]:
    feed, values, keys = Feed.load(settings.feed), defaultdict(list), []
    decoders = {
        topic: feed.decoder(settings.roles_of(topic)) for topic in (settings.topic("creatives"), *settings.event_topics)
    }
    for number, line in enumerate(chain.from_iterable(read_lines(path)), 1):
        if not line:
            continue
        try:
            letter = msgspec.json.decode(line, type=_Mended)
            if letter.topic not in decoders:
                raise Unreadable(f"its topic is none of {', '.join(decoders)}")
            message = read_one(value := letter.message(), decoders[letter.topic])
            role = settings.roles_of(letter.topic)[0]
            if role == "creatives":
                keys.append(str(message.creative_id).encode())
            elif message and math.isnan(to_micros([message.timestamp], settings.timezone)[0]):
                raise Unreadable(NOT_A_TIME)
        except (ValueError, msgspec.DecodeError) as error:
            raise UserError(f"{path}, line {number}: {error}; nothing was sent") from None
        values[role].append(value)
    return [Messages(role, lot, keys if role == "creatives" else None) for role, lot in values.items()]

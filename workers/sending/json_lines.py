"""A file of messages, one JSON object a line. All of it is checked before any is sent."""

import codecs
import re
import zlib
from collections.abc import Callable, Iterator
from itertools import compress
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from xopen import xopen

from schemas.errors import UserError
from schemas.feed import MESSAGES, Feed
from schemas.reading import Unreadable, read_all
from schemas.times import NOT_A_TIME, to_micros
from workers.broker.bulk import Messages
from workers.sending.marking import with_type
from workers.settings import EVENTS, Settings

_BLOCK_BYTES = 4 << 20
_ROLES = list(MESSAGES)
_NO_MESSAGE = 255


def read_lines(path: Path) -> Iterator[list[bytes]]:
    """Blocks of lines, stripped. Blank ones are kept, so that lines can be numbered."""
    try:
        with xopen(path, "rb", threads=0) as file:
            while block := file.read(_BLOCK_BYTES) + file.readline(_BLOCK_BYTES):
                # Joined files have a byte-order mark at the start of each.
                yield [line.removeprefix(codecs.BOM_UTF8).strip() for line in block.splitlines()]
    except (OSError, EOFError, zlib.error) as error:
        raise UserError(f"cannot read {path}: {error}") from None


class JsonLines:
    def __init__(self, settings: Settings, feed: Feed, path: Path, role: str | None) -> None:
        self._settings, self._feed, self._path = settings, feed, path
        self._role_of = (lambda _: _ROLES.index(role)) if role else _classifier(feed, _named_role(path))
        self._decoders = {name: feed.decoder([name]) for name in _ROLES}
        # For each block, each line's position in _ROLES.
        self._kinds: list[np.ndarray] = []
        for lines in read_lines(path):
            self._kinds.append(self._checked(lines))
        self.roles = [name for i, name in enumerate(_ROLES) if any(i in kinds for kinds in self._kinds)]

    def lots(self) -> Iterator[Messages]:
        for lines, kinds in zip(read_lines(self._path), self._kinds, strict=False):
            for role in self.roles:
                values = list(compress(lines, (kinds == _ROLES.index(role)).tolist()))
                if role == "creatives":
                    yield Messages(role, values, [str(self._decoders[role](v).creative_id).encode() for v in values])
                else:
                    yield Messages(role, with_type(self._settings, self._feed, role, values))

    def _checked(self, lines: list[bytes]) -> np.ndarray:
        kinds = np.full(len(lines), _NO_MESSAGE, np.uint8)
        filled = np.flatnonzero(list(map(bool, lines)))
        kinds[filled] = self._read(lines, filled, self._role_of)
        for number, role in enumerate(_ROLES):
            positions = np.flatnonzero(kinds == number)
            messages = self._read(lines, positions, self._decoders[role])
            if (
                role in EVENTS
                and (bad := np.isnan(to_micros([m.timestamp for m in messages], self._settings.timezone))).any()
            ):
                raise self._refusal(positions[bad][0], NOT_A_TIME)
        return kinds

    def _read(self, lines: list[bytes], positions: np.ndarray, decode: Callable[[bytes], Any]) -> list[Any]:
        results, reasons = read_all([lines[i] for i in positions.tolist()], decode)
        for index, reason in reasons.items():
            raise self._refusal(positions[index], reason)
        return results

    def _refusal(self, position: int, reason: str) -> UserError:
        return UserError(f"{self._path}, line {sum(map(len, self._kinds)) + position + 1}: {reason}; nothing was sent")


def _named_role(path: Path) -> str | None:
    """The type that a file's name ends with, as in `2027-01-04-clicks.jsonl.gz`, unless it names others too."""
    words = [
        word.removesuffix("s") + "s" for word in re.findall("[a-z]+", re.sub(r"\.(nd)?json.*", "", path.name.lower()))
    ]
    named = [word for word in words if word in _ROLES]
    return named[0] if len(named) == 1 and words[-1] == named[0] else None


def _classifier(feed: Feed, named: str | None) -> Callable[[bytes], int]:
    marks = {str(mark): _ROLES.index(role) for role in EVENTS for mark in getattr(feed.type, role)}
    marks |= {name: i for i, role in enumerate(_ROLES) for name in (role, role[:-1])}
    marks |= dict.fromkeys(map(str, feed.type.ignore), _NO_MESSAGE)
    fields = [(name, Any, None) for name in ("mark", "title", "creative_id", "impression_id")]
    decode = msgspec.json.Decoder(msgspec.defstruct("Line", fields, rename={"mark": feed.type.field}, gc=False)).decode

    def role_of(value: bytes) -> int:
        line: Any = decode(value)
        if line.mark is not None and str(line.mark) in marks:
            return marks[str(line.mark)]
        if named:
            return marks[named]
        if line.creative_id is not None and line.mark is None:
            return marks["creatives" if line.impression_id is None else "impressions"]
        raise Unreadable(f'cannot tell what this is; give it a `{feed.type.field}` such as "click", or pass --type')

    return role_of

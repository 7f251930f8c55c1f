"""Maps the field names and nesting of an existing feed onto the contract's messages."""

import tomllib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import msgspec

from schemas.creatives import CreativeMessage
from schemas.errors import UserError
from schemas.events import Click, Conversion, Impression
from schemas.reading import Unreadable, decoder_of, plain_reason

MESSAGES: dict[str, type[msgspec.Struct]] = {
    "creatives": CreativeMessage,
    "impressions": Impression,
    "clicks": Click,
    "conversions": Conversion,
}
# A dotted path; several, joined into an id; or for `context`, a path for each of its fields.
Source = str | list[str] | dict[str, str]
_object = msgspec.json.Decoder(dict[str, Any]).decode


class EventType(msgspec.Struct, forbid_unknown_fields=True):
    """How to tell events apart on a topic that mixes them: the field, and its values for each type."""

    field: str = "type"
    impressions: list[str | int] = msgspec.field(default_factory=lambda: ["impression"])
    clicks: list[str | int] = msgspec.field(default_factory=lambda: ["click"])
    conversions: list[str | int] = msgspec.field(default_factory=lambda: ["conversion"])
    ignore: list[str | int] = []


class Feed(msgspec.Struct, forbid_unknown_fields=True):
    """For each message, where its fields come from. A field that is not named keeps its own name."""

    type: EventType = msgspec.field(default_factory=EventType)
    creatives: dict[str, Source] = {}
    impressions: dict[str, Source] = {}
    clicks: dict[str, Source] = {}
    conversions: dict[str, Source] = {}

    @classmethod
    def load(cls, path: Path | None) -> Self:
        if not path:
            return cls()
        try:
            feed = msgspec.convert(tomllib.loads(path.read_text(encoding="utf-8-sig")), cls)
        except (ValueError, msgspec.ValidationError) as error:
            raise UserError(f"{path}: {error}") from None
        for role, message in MESSAGES.items():
            if unknown := sorted(getattr(feed, role).keys() - set(message.__struct_fields__)):
                known = ", ".join(message.__struct_fields__)
                raise UserError(f"{path}: [{role}] has no field {unknown[0]}; its fields are {known}")
        return feed

    def decoder(self, roles: Sequence[str]) -> Callable[[bytes], Any]:
        """Reads a message of a topic that carries these roles. It gives None for a type of event to ignore."""
        if len(roles) == 1 and not getattr(self, roles[0]):
            return decoder_of(MESSAGES[roles[0]])
        readers = {role: _reader(MESSAGES[role], getattr(self, role)) for role in roles}
        if len(roles) == 1:
            return lambda value: readers[roles[0]](_object(value))
        by_type = {str(name): readers[role] for role in roles for name in getattr(self.type, role)}
        by_type |= {str(name): lambda _: None for name in self.type.ignore}
        type_of = _getter(self.type.field)

        def decode(value: bytes) -> Any:
            body = _object(value)
            if not (read := by_type.get(str(type_of(body)))):
                raise Unreadable(f"Expected one of {', '.join(by_type)} - at `$.{self.type.field}`")
            return read(body)

        return decode


def _reader(message: type[msgspec.Struct], sources: Mapping[str, Source]) -> Callable[[dict[str, Any]], Any]:
    getters = [(name, _getter(source)) for name, source in sources.items()]

    def read(body: dict[str, Any]) -> Any:
        try:
            return msgspec.convert(body | {name: get(body) for name, get in getters}, message, strict=False)
        except msgspec.ValidationError as error:
            theirs = next((f" (from {source})" for name, source in sources.items() if f"`$.{name}" in str(error)), "")
            raise Unreadable(plain_reason(error) + theirs) from None

    return read


def _getter(source: Source) -> Callable[[dict[str, Any]], Any]:
    if isinstance(source, dict):
        named = [(name, _getter(path)) for name, path in source.items()]
        return lambda body: {name: get(body) for name, get in named}
    if isinstance(source, list):
        parts = [_getter(path) for path in source]
        return lambda body: _joined([get(body) for get in parts])
    steps = source.split(".")

    def get(body: dict[str, Any]) -> Any:
        if source in body:
            return body[source]
        value: Any = body
        for step in steps:
            if isinstance(value, list) and step.isdecimal() and int(step) < len(value):
                value = value[int(step)]
            else:
                value = value.get(step) if isinstance(value, dict) else None
        return value

    return get


def _joined(parts: list[Any]) -> str | None:
    """Escaped, so that ("a:b", "c") and ("a", "b:c") stay apart. An id with a part missing is no id."""
    if not all(type(part) in (str, int) and part != "" for part in parts):
        return None
    return ":".join(str(part).replace("%", "%25").replace(":", "%3A") for part in parts)

"""Maps the field names and nesting of an existing feed onto the contract's messages."""

import tomllib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from operator import methodcaller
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
_TEXTS = ("title", "description")
_UNJOINABLE = ("timestamp", "width", "height", "context", "target_gender", "placeholder")
# A dotted path; several, joined into an id or a text; or for `context`, a path for each of its fields.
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
        except (OSError, ValueError, msgspec.ValidationError) as error:
            raise UserError(f"{path}: {error}") from None
        for problem in feed._problems():
            raise UserError(f"{path}: {problem}")
        return feed

    def _problems(self) -> Iterator[str]:
        """Mistakes that would otherwise show only as a dead letter for every message."""
        for role, message in MESSAGES.items():
            for name, source in getattr(self, role).items():
                if name not in message.__struct_fields__:
                    yield f"[{role}] has no field {name}; its fields are {', '.join(message.__struct_fields__)}"
                if isinstance(source, dict) and name != "context":
                    yield f'[{role}] {name} takes a path in quotes, such as "ad.id"; only context takes a table'
                if isinstance(source, list) and (name in _UNJOINABLE or not source):
                    yield f"[{role}] {name} takes one path; only ids, labels and texts are joined from several"
        kinds = (self.type.impressions, self.type.clicks, self.type.conversions, self.type.ignore)
        for name, uses in Counter(name for kind in kinds for name in set(map(str, kind))).items():
            if uses > 1:
                yield f"[type] has {name} in more than one of impressions, clicks, conversions and ignore"

    def decoder(self, roles: Sequence[str]) -> Callable[[bytes], Any]:
        """Reads a message of a topic that carries these roles. It gives None for a type of event to ignore."""
        if len(roles) == 1 and not getattr(self, roles[0]):
            return decoder_of(MESSAGES[roles[0]])
        readers = {role: _reader(MESSAGES[role], getattr(self, role)) for role in roles}
        if len(roles) == 1:
            return lambda value: readers[roles[0]](_object(value))
        by_type = {str(name): readers[role] for role in roles for name in getattr(self.type, role)}
        by_type |= {str(name): lambda _: None for name in self.type.ignore}
        type_of = _follower(self.type.field)

        def decode(value: bytes) -> Any:
            body = _object(value)
            if not (read := by_type.get(str(type_of(body)))):
                raise Unreadable(f"Expected one of {', '.join(by_type)} - at `$.{self.type.field}`")
            return read(body)

        return decode


def _reader(message: type[msgspec.Struct], sources: Mapping[str, Source]) -> Callable[[dict[str, Any]], Any]:
    getters = [(name, _getter(source, _text if name in _TEXTS else _id)) for name, source in sources.items()]

    def read(body: dict[str, Any]) -> Any:
        fields = body.copy()
        for name, get in getters:
            fields[name] = get(body)
        try:
            return msgspec.convert(fields, message, strict=False)
        except msgspec.ValidationError as error:
            theirs = next((f" (from {source})" for name, source in sources.items() if f"`$.{name}" in str(error)), "")
            raise Unreadable(plain_reason(error) + theirs) from None

    return read


def _getter(source: Source, join: Callable[[list[Any]], Any]) -> Callable[[dict[str, Any]], Any]:
    if isinstance(source, dict):
        named = [(name, _follower(path)) for name, path in source.items()]
        return lambda body: {name: get(body) for name, get in named}
    if isinstance(source, list):
        parts = list(map(_follower, source))
        return lambda body: join([get(body) for get in parts])
    return _follower(source)


def _follower(path: str) -> Callable[[dict[str, Any]], Any]:
    """Gives the value at a dotted path, or None. A field whose own name has dots is found too."""
    if "." not in path:
        return methodcaller("get", path)
    steps = path.split(".")

    def get(body: dict[str, Any]) -> Any:
        if path in body:
            return body[path]
        value: Any = body
        for step in steps:
            if type(value) is dict:
                value = value.get(step)
            elif type(value) is list and step.isdecimal() and int(step) < len(value):
                value = value[int(step)]
            else:
                return None
        return value

    return get


def _id(parts: list[Any]) -> Any:
    """Escaped, so that ("a:b", "c") and ("a", "b:c") stay apart. An id with a part missing is no id."""
    texts = []
    for part in parts:
        if type(part) is int:
            texts.append(str(part))
        elif type(part) is str and part:
            texts.append(part.replace("%", "%25").replace(":", "%3A"))
        else:
            # Null is absent. Any other type is handed on in a list, to be refused under the field's name.
            return None if part is None or part == "" else parts
    return ":".join(texts)


def _text(parts: list[Any]) -> Any:
    """As a report's headline columns are joined."""
    if not all(isinstance(part, str | None) for part in parts):
        return parts
    return " ".join(dict.fromkeys(filter(None, (part.strip() for part in parts if part)))) or None

"""Writes the JSON Schemas and the AsyncAPI document: `python -m schemas.documents FOLDER`."""

import json
import sys
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from schemas.creatives import CreativeMessage, ImportMessage
from schemas.dead_letters import DeadLetter
from schemas.events import Click, Conversion, Impression
from schemas.feed import MESSAGES
from schemas.scores import Score
from schemas.times import EPOCH_TEXT, ISO_TEXT


class Topic(NamedTuple):
    name: str
    message: str
    type: type[msgspec.Struct]
    action: str  # What a worker does with it.
    compacted: bool = False


TOPICS = [
    Topic("creatives", "creative", CreativeMessage, "receive", compacted=True),
    Topic("imports", "import", ImportMessage, "receive", compacted=True),
    Topic("impressions", "impression", Impression, "receive"),
    Topic("clicks", "click", Click, "receive"),
    Topic("conversions", "conversion", Conversion, "receive"),
    Topic("scores", "score", Score, "send", compacted=True),
    Topic("dead-letters", "dead-letter", DeadLetter, "send"),
]


def documents() -> dict[str, str]:
    """The text of each file, by name."""
    contents = {f"{topic.message}.json": json_schema(topic) for topic in TOPICS} | {"asyncapi.json": asyncapi()}
    return {name: json.dumps(content, indent=2, ensure_ascii=False) + "\n" for name, content in contents.items()}


def json_schema(topic: Topic) -> dict[str, Any]:
    definitions = _definitions([topic.type], "#/$defs/{name}")
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **definitions.pop(topic.type.__name__)}
    return schema | ({"$defs": definitions} if definitions else {})


def asyncapi() -> dict[str, Any]:
    return {
        "asyncapi": "3.0.0",
        "info": {"title": "kikime", "version": "1", "description": "The Kafka topics that a worker reads and writes."},
        "defaultContentType": "application/json",
        "servers": {"kafka": {"host": "127.0.0.1:9092", "protocol": "kafka", "description": "Set by KIKIME_KAFKA."}},
        "channels": {topic.name: _channel(topic) for topic in TOPICS},
        "operations": {
            f"{topic.action}-{topic.name}": {"action": topic.action, "channel": {"$ref": f"#/channels/{topic.name}"}}
            for topic in TOPICS
        },
        "components": {"schemas": _definitions([topic.type for topic in TOPICS], "#/components/schemas/{name}")},
    }


def _channel(topic: Topic) -> dict[str, Any]:
    message: dict[str, Any] = {"payload": {"$ref": f"#/components/schemas/{topic.type.__name__}"}}
    if topic.compacted:
        message["bindings"] = {"kafka": {"key": {"type": "string", "description": "The `creative_id`, in UTF-8."}}}
    return {
        "address": f"{{prefix}}.{topic.name}",
        "parameters": {"prefix": {"default": "kikime", "description": "Set by KIKIME_PREFIX."}},
        "messages": {topic.message: message},
        "bindings": {"kafka": {"topicConfiguration": {"cleanup.policy": ["compact" if topic.compacted else "delete"]}}},
    }


def _definitions(types: list[type[msgspec.Struct]], reference: str) -> dict[str, Any]:
    """msgspec's schemas, with the rules that the reader applies beyond the types."""
    _, definitions = msgspec.json.schema_components(types, ref_template=reference)
    inputs = {message.__name__ for message in MESSAGES.values()}
    for title, definition in definitions.items():
        fields = definition["properties"]
        if title not in inputs:  # kikime writes every field of its own messages.
            definition["required"] = list(fields)
        if "timestamp" in fields:
            text = {"type": "string", "pattern": f"^(?:{ISO_TEXT}|{EPOCH_TEXT})$"}
            fields["timestamp"]["anyOf"] = [{"type": "number", "minimum": 0}, text]
        for name in sorted(fields.keys() & {"width", "height"}):
            fields[name]["anyOf"].append({"type": "string", "pattern": "^(?:0|[1-9][0-9]{0,4})$"})
    return definitions


def write(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in documents().items():
        (folder / name).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    write(Path(sys.argv[1]))

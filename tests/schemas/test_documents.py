import json
import math
import re
from datetime import UTC, datetime
from pathlib import Path

import msgspec
import pytest
from jsonschema import Draft202012Validator

from schemas.dead_letters import DeadLetter
from schemas.documents import TOPICS, documents
from schemas.feed import MESSAGES
from schemas.reading import decoder_of, read_all
from schemas.scores import Counts, Rate, Score
from schemas.times import to_micros

DOCS = Path(__file__).parents[2] / "docs"
INPUTS = [topic for topic in TOPICS if topic.name in MESSAGES]
VALID = {"impression_id": "i", "creative_id": "c", "timestamp": 1, "title": "広告"}
VALUES = [
    *(None, False, 7, -2, 7.0, 7.5, 65_536, 10**20 - 1, "", " ", "a", "320", "female", "a" * 513, "a" * 10_001),
    *("1799055000123", "2027-01-04T09:30:00Z", "2027-01-04 18:30", "20270104093000", "01/04/2027"),
    *([], {}, {"a": 1.5, "b": None, "c": "d"}, {"a": {}}, {str(number): 1 for number in range(257)}),
]


def validator(name):
    schema = json.loads((DOCS / "schemas" / f"{name}.json").read_text(encoding="utf-8"))
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


def is_read(message_type, body):
    messages, _ = read_all([json.dumps(body).encode()], decoder_of(message_type))
    return bool(messages) and not math.isnan(to_micros([getattr(messages[0], "timestamp", 0)], UTC)[0])


def test_the_published_documents_are_current():
    published = {path.name: path.read_text(encoding="utf-8") for path in (DOCS / "schemas").iterdir()}
    assert published == documents(), "run: python -m schemas.documents docs/schemas"


@pytest.mark.parametrize("topic", INPUTS, ids=lambda topic: topic.name)
def test_a_message_is_valid_exactly_if_it_is_read(topic):
    fields = topic.type.__struct_fields__
    bodies = [VALID | {field: value} for field in fields for value in VALUES]
    bodies += [{name: value for name, value in VALID.items() if name != field} for field in fields]
    is_valid = validator(topic.message).is_valid
    assert [body for body in bodies if is_valid(body) != is_read(topic.type, body)] == []
    assert set(map(is_valid, bodies)) == {True, False}


def test_the_manuals_messages_are_valid_and_read():
    manual = (DOCS / "messages.md").read_text(encoding="utf-8")
    examples = re.findall(r"```json\n(.*?)```", manual, re.DOTALL)
    for name, example in zip(["creative", "impression", "click", "dead-letter"], examples, strict=False):
        validator(name).validate(json.loads(example))
        assert is_read(next(topic.type for topic in TOPICS if topic.message == name), json.loads(example))
    assert len(examples) >= 4


def test_output_is_valid_and_not_without_one_of_its_fields():
    nulls = dict.fromkeys(["genre", "conversion_goal", "description", "model_version", "imported", "predicted", "cvr"])
    ad = {"creative_id": "c", "campaign_id": "k", "title": "広告", "target_gender": "all", "at_launch": None}
    rate, now = Rate(0.5, 0.05, 0.95, 1, 1), datetime.now(UTC)
    score = Score(**nulls, **ad, sequence=1, scored_at=now, counts=Counts(), ctr=rate, score=1, highlights=[])
    for name, message in [("score", score), ("dead-letter", DeadLetter.of("topic", 0, 1, "reason", None, b"\xff"))]:
        body, is_valid = json.loads(msgspec.json.encode(message)), validator(name).is_valid
        assert is_valid(body)
        assert not any(is_valid({key: body[key] for key in body if key != field}) for field in body)


def test_every_reference_of_the_asyncapi_document_resolves():
    text = documents()["asyncapi.json"]
    references = re.findall(r'"\$ref": "#/(.*)"', text)
    assert len(references) > 2 * len(TOPICS)
    for reference in references:
        target = json.loads(text)
        for step in reference.split("/"):
            assert step in target, reference
            target = target[step]

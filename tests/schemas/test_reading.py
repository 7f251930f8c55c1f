import json
import random
from base64 import b64decode

import pytest

from schemas.creatives import Creative, CreativeMessage
from schemas.dead_letters import DeadLetter
from schemas.events import Click, Impression
from schemas.feed import Feed
from schemas.fields import MAX_MESSAGE_BYTES, MAX_NESTING
from schemas.reading import Unreadable, decoder_of, read_all, read_one

SECRET = "203.0.113.77"
SHOWN = {"impression_id": "i", "creative_id": "c", "timestamp": 1_799_055_000}
CREATIVE = {"creative_id": "c", "title": "広告"}


def read(message_type, body):
    return read_one(body if isinstance(body, bytes | None) else json.dumps(body).encode(), decoder_of(message_type))


@pytest.mark.parametrize("number", [0, 7, -7, 2**63, 2**64, 99_999_999_999_999_999_999])
def test_an_integer_id_is_its_digits(number):
    assert str(read(Impression, SHOWN | {"impression_id": number}).impression_id) == str(number)
    as_number, as_text = (read(CreativeMessage, CREATIVE | {"creative_id": i}) for i in (number, str(number)))
    assert as_number.creative() == as_text.creative()


@pytest.mark.parametrize("text", ["007", "7.0", "null", "true", " 7"])
def test_a_text_id_stays_as_it_is(text):
    message = read(Impression, SHOWN | {"impression_id": text, "user_id": text})
    assert (message.impression_id, message.user_id) == (text, text)


@pytest.mark.parametrize(("message_type", "body"), [(Impression, SHOWN), (CreativeMessage, CREATIVE)])
def test_null_equals_absent_and_unknown_fields_are_ignored(message_type, body):
    nulls = dict.fromkeys(message_type.__struct_fields__) | {"other": [{"a": 1}]}
    assert read(message_type, nulls | body) == read(message_type, body)


def test_a_creative_gets_its_defaults():
    creative = read(CreativeMessage, CREATIVE | {"description": "", "campaign_id": "", "genre": 0}).creative()
    assert creative == Creative("c", "creative:c", "広告", None, "0", "all", None)


def test_a_size_as_text_and_a_byte_order_mark_are_read():
    value = json.dumps(SHOWN | {"width": "320"}).encode("utf-8-sig")
    assert read_all([value], decoder_of(Impression)) == ([Impression(**SHOWN, width=320)], {})


@pytest.mark.parametrize(
    ("message_type", "field", "value"),
    [
        *((Impression, "impression_id", value) for value in (None, "", True, 7.5, 1.2e19, [SECRET], SECRET * 50)),
        *((Impression, "width", value) for value in (SECRET, -1, 65_536, 1.5)),
        *((Impression, "timestamp", value) for value in (None, True, {SECRET: 1})),
        *((Impression, "context", value) for value in (SECRET, {SECRET: [SECRET]}, dict.fromkeys(range(257), 1))),
        (Impression, "device_ip", {"v4": SECRET}),
        *((CreativeMessage, "title", value) for value in (None, " \u3000\n", 5, SECRET * 1000)),
        *((CreativeMessage, "target_gender", value) for value in (SECRET, f"x' - at `$.{SECRET}`", f"\n{SECRET}")),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_reason_names_the_field_and_quotes_no_value(message_type, field, value):
    with pytest.raises(Unreadable, match=rf"`\$\.{field}") as refusal:
        read(message_type, SHOWN | CREATIVE | {field: value})
    assert SECRET not in str(refusal.value)


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (None, "empty"),
        (b"", "empty"),
        (b"[]", "Expected `object`"),
        (b'{"timestamp": 1}', "missing required field `impression_id`"),
        ('{"impression_id": "広告", "timestamp": 1}'.encode("cp932"), "UTF-8"),
        (b'{"impression_id": 1, "timestamp": NaN}', "malformed"),
    ],
)
def test_what_is_no_message_is_refused_with_the_cause(value, reason):
    assert reason in read_all([value], decoder_of(Click))[1][0]


def test_limits_on_size_and_nesting_hold_to_the_byte_and_level():
    def nested(depth):
        return json.dumps(SHOWN)[:-1].encode() + b', "x":' + b"[" * (depth - 1) + b"]" * (depth - 1) + b"}"

    full, brackets_in_text = nested(2).ljust(MAX_MESSAGE_BYTES), json.dumps(SHOWN | {"x": '"[' * 5000}).encode()
    values = [full, full + b" ", nested(MAX_NESTING), nested(MAX_NESTING + 1), brackets_in_text, nested(100_000)]
    deep = "the message is nested deeper than 400 levels"
    assert read_all(values, decoder_of(Click))[1] == {1: "the message is larger than 256 KB", 3: deep, 5: deep}


@pytest.mark.parametrize(
    "decode",
    [
        decoder_of(Impression),
        decoder_of(CreativeMessage),
        Feed(impressions={"user_id": ["device_ip", "context.site"]}).decoder(["impressions", "clicks"]),
    ],
    ids=["impression", "creative", "mapped"],
)
def test_damaged_messages_read_alike_alone_and_in_a_batch_and_leak_nothing(decode):
    generator = random.Random(0)
    extra = {"type": "impression", "device_ip": SECRET, "width": 320, "context": {"site": SECRET}}
    whole = json.dumps(SHOWN | CREATIVE | extra | {"target_gender": "all"}, ensure_ascii=False).encode()
    pieces = [b"", b'"', b"{", b"[", b",", b"\\", b"\xff", b"\\ud800", b"null", b"1e999", b"9" * 30, SECRET.encode()]
    cuts = [generator.randrange(len(whole)) for _ in range(4000)]
    values = [whole[:cut] + generator.choice(pieces) + whole[cut + generator.choice([0, 1, 3]) :] for cut in cuts]
    messages, reasons = read_all(values, decode)
    alone = [read_all([value], decode) for value in values]
    assert messages == [message for found, _ in alone for message in found]
    assert reasons == {position: why[0] for position, (_, why) in enumerate(alone) if why}
    assert min(len(messages), len(reasons)) > 500
    assert not [reason for reason in reasons.values() if SECRET[:7] in reason or "\n" in reason]


@pytest.mark.parametrize(("size", "truncated"), [(MAX_MESSAGE_BYTES, False), (MAX_MESSAGE_BYTES + 1, True)])
def test_a_dead_letter_keeps_the_bytes_up_to_the_limit(size, truncated):
    letter = DeadLetter.of("topic", 1, 2, "reason", None, b"\xff" * size)
    assert (letter.key_base64, letter.truncated) == (None, truncated)
    assert b64decode(letter.value_base64) == b"\xff" * MAX_MESSAGE_BYTES

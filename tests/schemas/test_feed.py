import json
import random
import re
from pathlib import Path

import pytest

from schemas.errors import UserError
from schemas.events import Click, Conversion, Impression
from schemas.feed import Feed
from schemas.reading import Unreadable, read_all, read_one

EVENTS = ["impressions", "clicks", "conversions"]
MANUAL = Path(__file__).parents[2] / "docs" / "messages.md"


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "feed.toml").write_text(text, encoding="utf-8-sig")
        return Feed.load(tmp_path / "feed.toml")

    return load


def read(feed, roles, **body):
    return read_one(json.dumps(body).encode(), feed.decoder(roles))


def test_the_manuals_example_reads_as_it_says(load):
    section = MANUAL.read_text(encoding="utf-8").partition("## Mapping an existing feed")[2]
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", section, re.DOTALL))
    shown = {"user_id": "u7", "width": 320, "height": 50, "context": {"site": "news", "position": 2}}
    assert read_all(blocks["json"].encode().splitlines(), load(blocks["toml"]).decoder(EVENTS)) == (
        [
            Impression(impression_id="r1:2", creative_id=42, timestamp=1799055000123, **shown),
            None,
            Click("r1:2", 1799055004000),
        ],
        {},
    )


def test_one_topic_may_mix_types_with_no_mapping():
    feed, event = Feed.load(None), {"impression_id": 1, "creative_id": 2, "timestamp": 3}
    types = [type(read(feed, EVENTS, type=name, **event)) for name in ("impression", "click", "conversion")]
    assert types == [Impression, Click, Conversion]
    for other in ("hover", "impression", None, ["click"]):
        with pytest.raises(Unreadable, match=r"^Expected one of click, conversion - at `\$\.type`$"):
            read(feed, EVENTS[1:], type=other, **event)


def test_a_numbered_type_matches_as_number_or_text(load):
    feed = load('[type]\nfield = "e.code"\nclicks = [2]')
    assert [read(feed, EVENTS, e={"code": code}, impression_id=1, timestamp=3) for code in (2, "2")] == [
        Click(1, 3)
    ] * 2


def test_fields_may_swap_names_hold_dots_or_be_turned_off(load):
    feed = load(
        '[impressions]\nimpression_id = "creative_id"\ncreative_id = "impression_id"\ntimestamp = "at.ms"\n'
        'user_id = "users.5.id"\ncontext = ""'
    )
    body = {"impression_id": 2**70, "creative_id": "007", "at.ms": 3, "users": [], "context": [[]], "width": "320"}
    expected = Impression(impression_id="007", creative_id=2**70, timestamp=3, width=320)
    assert read(feed, ["impressions"], **body) == expected


def test_joined_ids_are_equal_only_if_their_parts_are():
    feed, generator = Feed(clicks={"impression_id": ["a", "b"]}), random.Random(0)
    pieces = ["a", ":", "%", "%3A", "%25"]
    pairs = {tuple("".join(generator.choices(pieces, k=generator.randint(1, 3))) for _ in "ab") for _ in range(3000)}
    assert len({read(feed, ["clicks"], a=a, b=b, timestamp=1).impression_id for a, b in pairs}) == len(pairs)
    assert {read(feed, ["clicks"], a=a, b=2**64, timestamp=1).impression_id for a in (7, "7")} == {f"7:{2**64}"}


@pytest.mark.parametrize("part", [None, "", 1.5, True, {"secret": 1}])
def test_an_id_with_a_part_missing_is_refused_under_both_names(part):
    with pytest.raises(Unreadable, match=r"`\$\.impression_id` \(from \['a', 'b'\]\)$"):
        read(Feed(clicks={"impression_id": ["a", "b"]}), ["clicks"], a="x", b=part, timestamp=1)


def test_several_headlines_are_joined_as_text():
    feed = Feed(creatives={"title": ["h.0", "h.1", "h.2", "h.3"], "description": ["d1", "d2"]})
    creative = read(feed, ["creatives"], creative_id=1, h=["Sale: 50%", "", "today"]).creative()
    assert (creative.title, creative.description) == ("Sale: 50% today", None)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("[clicks", "line 1|end of document"),
        ('[click]\ntimestamp = "t"', "unknown field `click`"),
        ('[clicks]\ntime = "t"', "has no field time; its fields are impression_id, timestamp"),
        ("[clicks]\ntimestamp = 5", "got `int`"),
        ('[clicks]\ntimestamp = ["day", "time"]', "timestamp takes one path"),
        ("[clicks]\nimpression_id = []", "impression_id takes one path"),
        ('[clicks]\nimpression_id.a = "b"', "only context takes a table"),
        ('[type]\nignore = ["click"]', "click in more than one"),
    ],
)
def test_a_mistake_in_the_mapping_is_refused_at_the_start(load, text, problem):
    with pytest.raises(UserError, match=rf"feed\.toml: .*({problem})"):
        load(text)

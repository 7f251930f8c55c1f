import gzip
import json
import re
from datetime import UTC, datetime

import polars as pl
import pytest

from model.impressions import blocks
from model.impressions.log import as_messages, context_columns, read_log
from schemas.errors import UserError

PLAIN = "id,click,hour,C14,C15,C16,site_id\n18446744073709551615,1,14102113,7,320,50,a\n2,0,14102114,8,300,250,\n"


def whole(path, *arguments, **options):
    return pl.concat(read_log(path, *arguments, **options))


def micros(*parts):
    return int(datetime(*parts, tzinfo=UTC).timestamp()) * 10**6


def test_avazu_columns_become_the_terms_of_a_message(save):
    messages = as_messages(whole(save(PLAIN)))
    assert json.loads(messages.impressions[0]) == {
        "impression_id": "18446744073709551615",
        "creative_id": "7",
        "timestamp": "2014-10-21T13:00:00Z",
        "width": 320,
        "height": 50,
        "context": {"site_id": "a"},
    }
    assert [json.loads(click)["impression_id"] for click in messages.clicks] == ["18446744073709551615"]
    assert messages.click_keys == messages.impression_keys[:1]


LAYOUTS = {
    "gzip": gzip.compress(PLAIN.encode()),
    "byte order mark": "\ufeff" + PLAIN,
    "windows": PLAIN.replace("\n", "\r\n"),
    "old mac": PLAIN.replace("\n", "\r"),
    "no last newline": PLAIN.rstrip(),
    "semicolons": PLAIN.replace(",", ";"),
    "tabs": PLAIN.replace(",", "\t"),
    "padded": PLAIN.replace(",", " , "),
    "quoted and padded": re.sub(r"(\w+)", r' "\1" ', PLAIN),
    "title and blank lines": "October log\n\n" + PLAIN.replace("\n", "\n\n") + ",,,,,,\n",
    "trailing separator": PLAIN.replace("\n", ",\n"),
    "floats": PLAIN.replace(",320,50", ".0,320.00,50.0").replace(",1,", ",1.0,"),
    "words for clicks": PLAIN.replace(",1,", ",TRUE,").replace(",0,", ",no,"),
    "own names": PLAIN.replace("id,click,hour,C14,C15,C16", "Impression ID,Clicked,Timestamp,creative-id,Width,Height"),
}


@pytest.mark.parametrize("content", LAYOUTS.values(), ids=LAYOUTS)
def test_other_layouts_read_the_same(save, content):
    assert whole(save(content)).equals(whole(save(PLAIN)))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("size", [1, 700])
def test_rows_do_not_depend_on_the_block_size(save, random_log, monkeypatch, seed, size):
    path = save(random_log(seed, 40))
    expected = whole(path)
    monkeypatch.setattr(blocks, "BLOCK_CHARACTERS", size)
    assert len(list(read_log(path))) > 1
    assert whole(path).equals(expected)


@pytest.mark.parametrize(
    "text",
    [
        *("14102113", "2014102113", "201410211300", "20141021130000", "14102113.0"),
        *("1413896400", "1413896400000", "1413896400000000", "1413896400000000000"),
        *("2014-10-21T13:00:00Z", "2014-10-21 13:00", "2014-10-21T22:00:00+09:00", "2014-10-21 13:00:00 UTC"),
        *("2014/10/21 13:00", "21/10/2014 13:00", "10/21/2014 1:00 PM", "10/21/14 13:00", "21.10.2014 13:00"),
        *("21 Oct 2014 13:00", "2014年10月21日 13:00", "2014年10月21日 13時"),
    ],
)
def test_date_spellings_give_one_time(save, text):
    assert whole(save(f"C14,hour\n7,{text}\n"))["timestamp"].to_list() == [micros(2014, 10, 21, 13)]


def test_the_time_zone_applies_only_without_an_offset(save):
    times = whole(save("C14,hour\n7,14102113\n7,21/10/2014 13:00\n7,2014-10-21T04:00Z\n"), "Asia/Tokyo")["timestamp"]
    assert times.to_list() == [micros(2014, 10, 21, 4)] * 3


def test_a_much_later_date_tells_the_day_from_the_month(save, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_CHARACTERS", 20)
    times = whole(save("C14,hour\n" + "7,01/02/2024\n" * 10 + "7,13/02/2024\n"))["timestamp"]
    assert times.to_list() == [micros(2024, 2, 1)] * 10 + [micros(2024, 2, 13)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no header with a C14"),
        (b"C14,site\n7,\x83j\x83\x85\n", "not UTF-8"),
        (gzip.compress(PLAIN.encode())[:-12], "ended before"),
        ("C14,click,Click\n7,1,1\n", "two columns are named"),
        ("C14,a,b\n7,1,1\n7,1\n", "line 3: 2 fields"),
        ("C14,a\n7,1\n7,1,1\n", "line 3: 3 fields"),
        ('C14,a\n7,"open\n8,b\n', "line 2: a quote is not closed"),
        ('C14,a\n7,"open\n8,"b"\n9,c\n', "line 2: a quote is not closed"),
        ("C14,a\n7," + "x" * 6_000_000, "a line is longer"),
        ("C14,click\n7,1\n,0\n", "line 3, column C14: the value is empty"),
        ("C14,click\n7,2\n", "line 2, column click: '2' is neither 0 nor 1"),
        ("C14,click\n7,\n", "column click: the value is empty"),
        ("C14,C15\n7,-1\n", "column C15: '-1' is not a whole number"),
        ("C14,device_ip\n7," + "9" * 513, "column device_ip: the value is longer"),
        ("C14,hour\n7,14102199\n", "neither YYMMDDHH"),
        ("C14,hour\n7,41933.541667\n", "neither YYMMDDHH"),
        ("C14,hour\n7,0001-01-01\n", "not a time after 1973"),
        ("C14,hour\n7,01/02/2024\n", "the day or the month first"),
        ("C14,hour\n7,21/10/14\n", "the year first or last"),
        ("C14,hour\n7,21/10/2014\n7,10/22/2014\n", "line 3.*another order"),
        ("C14,hour\n7,13:00\n", "not a whole date"),
        ("C14,hour\n7,2014-10-21 13:00 CST\n", "not a date"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_faulty_log_is_refused_with_the_cause(save, content, cause):
    with pytest.raises(UserError, match=cause):
        whole(save(content))


def test_words_for_a_missing_value_name_no_user(save):
    log = whole(save("C14,user_id,C15\n7,NULL,NA\n7,\\N,\\N\n7,u1,320\n"))
    assert log["user_id"].to_list() == [None, None, "u1"]
    assert log["width"].to_list() == [None, None, 320]


@pytest.mark.parametrize("labels", [True, False])
def test_outcome_columns_are_never_context(save, labels):
    header = "C14,click,clicks,Click Time,is_attributed,conversion,conversion_goal,past_clicks"
    assert context_columns(whole(save(f"{header}\n7,1,1,9,1,1,x,3\n"), labels=labels)) == [
        "conversion_goal",
        "past_clicks",
    ]


def test_made_ids_repeat_for_one_log_and_differ_between_logs(save):
    first, again, other = (set(whole(save(f"C14\n7\n7\n{last}\n"))["impression_id"]) for last in (7, 7, 8))
    assert len(first) == 3
    assert first == again
    assert not first & other


@pytest.mark.parametrize(
    ("content", "cause"), [("C14\n7\n", "needs a time"), ("id,C14,hour\n1.50486E+19,7,14102100\n", "rounded")]
)
def test_rows_that_cannot_be_counted_do_not_become_messages(save, content, cause):
    with pytest.raises(UserError, match=cause):
        as_messages(whole(save(content)))

import random
from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from schemas.times import to_micros

TOKYO = ZoneInfo("Asia/Tokyo")
MOMENT = 1_799_055_000  # 2027-01-04T09:30:00Z
FORMS = [
    *(MOMENT * 10.0**digits for digits in (0, 3, 6, 9)),
    *(str(MOMENT * 10**digits) for digits in (0, 3, 6, 9)),
    *("1799055000.0", "2027-01-04T09:30:00Z", "2027-01-04t09:30:00.000000000z", "2027-01-04 09:30:00 UTC"),
    *("2027-01-04T18:30:00+09:00", "2027-01-04T18:30:00+0900", "2027-01-04T04:30-05", "2027-01-04 18:30:00 +0900"),
    *("20270104T093000Z", "2027-W01-1T09:30Z", "2027-004T09:30:00,0Z", "2027-01-04T09.5Z", "2027-01-04T09:29:60Z"),
    *("2027-01-04T18:30+09:00[Asia/Tokyo]", "2027-01-03T24:00:00-09:30", "2027-01-04T18:30:00", "2027-01-04 18:30"),
]
NOT_TIMES = [
    *(-1.0, -1e308, 1e308, "", "now", "-1799055000", "20270104093000", "202701040930", "１７９９０５５０００"),
    *("2027-02-30T00:00:00Z", "2027-01-04T24:30Z", "2027-01-04+09:00", "01/04/2027", "2027-01-04T09:30:00+25:00"),
    *("1969-12-31T23:59:59Z", "0001-01-01T00:00:00", "9999-12-31T23:59:59.9999999Z", "2027-366", "2027-000"),
]


@pytest.mark.parametrize("value", FORMS)
def test_every_form_gives_the_same_moment(value):
    assert to_micros([value], TOKYO).tolist() == [MOMENT * 1e6]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("value", NOT_TIMES)
def test_what_is_no_time_is_nan_and_spares_its_neighbours(value):
    assert np.isnan(to_micros([value], TOKYO)[0])
    np.testing.assert_equal(to_micros([value, FORMS[0], FORMS[9]], TOKYO), [np.nan, MOMENT * 1e6, MOMENT * 1e6])


def test_the_unit_changes_just_above_each_threshold():
    values = [0, 1e11, 1e11 + 1, 1e14, 1e14 + 1, 1e17, 1e17 + 1e6]
    assert to_micros(values, UTC).tolist() == [0, 1e17, 1e14 + 1e3, 1e17, 1e14 + 1, 1e17, 1e14 + 1e3]


def test_a_date_alone_is_midnight_in_the_zone():
    assert to_micros(["2027-01-04", "20270104"], TOKYO).tolist() == [(MOMENT - 18.5 * 3600) * 1e6] * 2


def test_microseconds_survive_in_every_form():
    generator = random.Random(0)
    for _ in range(500):
        micros = generator.randrange(10**15, 22 * 10**14)
        zone = timezone(timedelta(minutes=15 * generator.randint(-48, 56)))
        moment = datetime.fromtimestamp(0, zone) + timedelta(microseconds=micros)
        forms = [moment.isoformat(), f"{moment:%Y%m%dT%H%M%S,%f%z}", micros / 1e6, micros / 1e3, float(micros * 1000)]
        assert to_micros(forms, UTC).tolist() == [micros] * len(forms)


def test_a_value_reads_the_same_alone_and_in_any_batch():
    generator = random.Random(0)
    texts = [value for value in FORMS + NOT_TIMES if value and isinstance(value, str)]
    values = [*FORMS, "2027-01-04T09:30:00.123456789Z"]
    for text in generator.choices(texts, k=3000):
        cut = generator.randrange(len(text))
        values.append(text[:cut] + generator.choice(["", *"0123456789:-+.TWZ ²"]) + text[cut + 1 :])
    np.testing.assert_equal(to_micros(values, TOKYO), [to_micros([value], TOKYO)[0] for value in values])

"""Reads message timestamps."""

import re
from collections.abc import Sequence
from datetime import datetime, tzinfo

import msgspec
import numpy as np
from numpy.typing import NDArray

NOT_A_TIME = "Expected ISO 8601 text or a number since the epoch, from 1970 to 9999 - at `$.timestamp`"
# Seconds, or a finer unit, since about 2001. Other lengths are dates written without marks, such as 20270104093000.
EPOCH_TEXT = r"[0-9]{10}(?:[0-9]{3}){0,3}(?:\.[0-9]{1,12})?"
# The groups are the date, hour, minute, second, fraction and offset. Java appends the zone's name in brackets.
ISO_TEXT = (
    r"([0-9]{4}-?(?:[0-9]{2}-?[0-9]{2}|W[0-9]{2}-?[1-7]|[0-9]{3}))"
    r"(?:[Tt ]([01][0-9]|2[0-4])(?::?([0-5][0-9])(?::?([0-5][0-9]|60))?)?([.,][0-9]{1,18})?"
    r"(?: ?([Zz]|UTC|[+-][0-9]{2}(?::?[0-9]{2})?)(?:\[[A-Za-z0-9_/+-]{1,60}\])?)?)?"
)
_YEAR_10000 = 253_402_300_800e6
_is_epoch, _iso_parts = re.compile(EPOCH_TEXT).fullmatch, re.compile(ISO_TEXT).fullmatch


def to_micros(values: Sequence[float | str], zone: tzinfo) -> NDArray[np.float64]:
    """Whole microseconds since the epoch, and NaN for a value that is not a time. `zone` is for text with no offset."""
    if str not in set(map(type, values)):
        micros = _scaled(np.array(values, dtype=np.float64))
    else:
        try:
            micros = _micros_of(msgspec.convert(values, list[datetime]), zone)
        except msgspec.ValidationError:
            micros = _mixed(values, zone)
    return np.where((micros >= 0) & (micros < _YEAR_10000), micros.round(), np.nan)


def _scaled(numbers: NDArray[np.float64]) -> NDArray[np.float64]:
    units = np.select([numbers > 1e17, numbers > 1e14, numbers > 1e11, numbers >= 0], [1e-3, 1.0, 1e3, 1e6], np.nan)
    return numbers * units


def _micros_of(moments: list[datetime], zone: tzinfo) -> NDArray[np.float64]:
    zoned = [moment if moment.tzinfo else moment.replace(tzinfo=zone) for moment in moments]
    return np.fromiter(map(datetime.timestamp, zoned), np.float64, len(zoned)) * 1e6


def _mixed(values: Sequence[float | str], zone: tzinfo) -> NDArray[np.float64]:
    """A value reads here exactly as it does among its own kind, or counts would depend on batching."""
    numbers = [value if type(value) is not str else float(value) if _is_epoch(value) else np.nan for value in values]
    micros = _scaled(np.array(numbers, np.float64))
    texts = np.flatnonzero(np.isnan(micros)).tolist()
    micros[texts] = [_seconds(str(values[position]), zone) * 1e6 for position in texts]
    return micros


def _seconds(text: str, zone: tzinfo) -> float:
    try:
        moment, later = msgspec.convert(text, datetime), 0.0
    except msgspec.ValidationError:
        try:
            moment, later = _other_iso(text)
        except ValueError:
            return np.nan
    return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp() + later


def _other_iso(text: str) -> tuple[datetime, float]:
    """ISO 8601 beyond RFC 3339, as a whole minute and the seconds after it, which has room for 24:00 and 23:59:60."""
    if not (parts := _iso_parts(text)):
        raise ValueError
    day, hour, minute, second, fraction, offset = parts.groups("")
    if len(day := day.replace("-", "")) == 7:
        # strptime takes day 366 of a common year for the next New Year's Day.
        date = datetime.strptime(day, "%Y%j")
        if date.year != int(day[:4]):
            raise ValueError
        day = date.date().isoformat()
    later = int(second or 0) + float("0" + fraction.replace(",", ".")) * (1 if second else 60 if minute else 3600)
    if hour == "24" and not later and not int(minute or 0):
        hour, later = "23", 3600
    offset = "Z" if offset.isalpha() else offset
    return datetime.fromisoformat(f"{day}T{hour or '00'}{minute or '00'}{offset}"), later

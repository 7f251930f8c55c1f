"""The dates of a log: Avazu's YYMMDDHH, whatever a message may hold, and what spreadsheets write."""

import re
from collections.abc import Iterable
from datetime import datetime, tzinfo
from itertools import chain

import numpy as np
from dateutil import parser
from numpy.typing import NDArray

from schemas.times import to_micros

COMPACT = {8: ("%y%m%d%H", "%Y%m%d"), 10: ("%Y%m%d%H",), 12: ("%Y%m%d%H%M",), 14: ("%Y%m%d%H%M%S",)}
YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)(?!\d)")
NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?([eE][-+]?\d+)?")
JAPANESE = str.maketrans({"年": "-", "月": "-", "日": " ", "時": "h", "分": "m", "秒": "s"})
# Before March 1973 a number is more likely a spreadsheet's day number, and a date a placeholder.
EARLIEST_MICROS = 1e14


class DateError(ValueError):
    def __init__(self, text: str, fault: str) -> None:
        super().__init__(fault)
        self.text = text


class Dates:
    """Reads the dates of one file. `whole_file` is read only if it takes that to tell the day from the month."""

    def __init__(self, zone: tzinfo, whole_file: Iterable[str]) -> None:
        self.zone = zone
        self.whole_file = whole_file
        self.day_first: bool | None = None

    def micros(self, texts: list[str]) -> NDArray[np.int64]:
        """Microseconds since the epoch. Raises DateError."""
        micros = to_micros([_compact(text) if text.isdecimal() else text for text in texts], self.zone)
        others = np.flatnonzero(np.isnan(micros)).tolist()
        if self.day_first is None and any(YEAR_LAST.match(texts[position]) for position in others):
            self._learn_order(chain(texts, self.whole_file))
        micros[others] = to_micros([self._spelled(texts[position]) for position in others], self.zone)
        if not (plausible := micros >= EARLIEST_MICROS).all():
            raise DateError(texts[plausible.argmin()], "is not a time after 1973")
        return micros.astype(np.int64)

    def _learn_order(self, texts: Iterable[str]) -> None:
        for match in filter(None, map(YEAR_LAST.match, texts)):
            if max(int(match[1]), int(match[3])) > 12:
                self.day_first = int(match[1]) > 12
                return

    def _spelled(self, text: str) -> str:
        if NUMBER.fullmatch(text):
            raise DateError(text, "is neither YYMMDDHH nor a time since the epoch")
        if match := YEAR_LAST.match(text):
            if self.day_first is None and int(match[1]) != int(match[3]):
                raise DateError(text, "may have the day or the month first; write it as YYYY-MM-DD HH:MM")
            if self.day_first is not False and len(match[4]) == 2:
                raise DateError(text, "may have the year first or last; write it as YYYY-MM-DD HH:MM")
            if int(match[3 if self.day_first else 1]) > 12:
                raise DateError(text, "has the day and the month in another order than the rest")
        day_first = bool(match and self.day_first)
        try:
            # What the text leaves out comes from the default, so two defaults expose half a date.
            first, second = (
                parser.parse(text.translate(JAPANESE), default=default, dayfirst=day_first, tzinfos=_utc)
                for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
            )
            if first == second:
                return first.isoformat()
        except ValueError, OverflowError:
            raise DateError(text, "is not a date") from None
        raise DateError(text, "is not a whole date")


def _utc(name: str | None, offset: int | None) -> int | None:
    if name and offset is None:
        raise ValueError("an abbreviation does not say which offset it means")
    return offset


def _compact(digits: str) -> str:
    """ISO 8601 if the digits spell a date, else the digits."""
    for form in COMPACT.get(len(digits), ()):
        if form.startswith("%y") or digits.startswith("20"):
            try:
                moment = datetime.strptime(digits, form)
            except ValueError:
                continue
            if moment.strftime(form) == digits:
                return moment.isoformat()
    return digits

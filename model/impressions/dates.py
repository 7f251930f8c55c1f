"""The dates of a log: Avazu's YYMMDDHH, whatever a message may hold, and what spreadsheets write."""

import re
from datetime import UTC, datetime, timedelta, tzinfo

from dateutil import parser

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
COMPACT = {8: ("%y%m%d%H", "%Y%m%d"), 10: ("%Y%m%d%H",), 12: ("%Y%m%d%H%M",), 14: ("%Y%m%d%H%M%S",)}
YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)\b")
JAPANESE = str.maketrans({"年": "-", "月": "-", "日": " ", "時": "h", "分": "m", "秒": "s"})


class Dates:
    """Reads the dates of one file, and remembers whether it puts the day or the month first."""

    def __init__(self, zone: tzinfo) -> None:
        self.zone = zone
        self.day_first: bool | None = None

    def learn_order(self, texts: list[str]) -> None:
        if self.day_first is None:
            for match in filter(None, map(YEAR_LAST.match, texts)):
                if max(int(match[1]), int(match[3])) > 12:
                    self.day_first = int(match[1]) > 12
                    return

    def micros(self, text: str) -> int:
        """Microseconds since the epoch. Raises ValueError with what is wrong."""
        if text.replace(".", "", 1).isdecimal():
            moment = _compact(text)
            if moment is None:
                return _since_epoch(text)
        else:
            try:
                moment = datetime.fromisoformat(text)
            except ValueError:
                moment = self._spelled(text)
        return (moment.replace(tzinfo=moment.tzinfo or self.zone) - EPOCH) // timedelta(microseconds=1)

    def _spelled(self, text: str) -> datetime:
        match = YEAR_LAST.match(text)
        if match and self.day_first is None and int(match[1]) != int(match[3]):
            raise ValueError("may have the day or the month first; write it as YYYY-MM-DD HH:MM")
        if match and len(match[4]) == 2:
            raise ValueError("has a two-digit year; write it as YYYY-MM-DD HH:MM")
        try:
            # What the text leaves out comes from the default, so two defaults expose half a date.
            first, second = (
                parser.parse(text.translate(JAPANESE), default, dayfirst=bool(match and self.day_first), tzinfos=_utc)
                for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
            )
        except (ValueError, OverflowError):
            raise ValueError("is not a date") from None
        if first != second:
            raise ValueError("is not a whole date")
        return first


def _utc(name: str | None, offset: int | None) -> int | None:
    if name and offset is None:
        raise ValueError("an abbreviation does not say which offset it means")
    return offset


def _compact(digits: str) -> datetime | None:
    for form in COMPACT.get(len(digits), ()):
        if form.startswith("%y") or digits.startswith("20"):
            try:
                moment = datetime.strptime(digits, form)
            except ValueError:
                continue
            if moment.strftime(form) == digits:
                return moment
    return None


def _since_epoch(text: str) -> int:
    number = float(text) if "." in text else int(text)
    if not 1e8 <= number < 1e19:
        raise ValueError("is neither YYMMDDHH nor a time since the epoch")
    per_second = 10**9 if number > 1e17 else 10**6 if number > 1e14 else 10**3 if number > 1e11 else 1
    return int(number * 10**6 // per_second)

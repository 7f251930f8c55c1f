"""CSV that a spreadsheet opens without changing it or running it."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence
from typing import IO

# Text that a spreadsheet would not keep as it is. It is written behind an apostrophe, which the reader takes off.
# This pattern serves both Python and polars.
GUARDED = (
    r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠]"  # Formulas.
    r"|\s*[$¥￥(.]*\d[\d\s]*[.,/:%)eE\-][\d\s.,/:%)eE+\-]*$"  # Numbers, dates and times.
    r"|\s*(?:0\d+|\d{12,}|[$¥￥.]\d+|\d+年\d+月(?:\d+日)?|\d+月\d+日|(?i:true|false)"
    r"|(?i:(?:\d+[ \-])?(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}[ \-]?\d+)"
    r"|#[A-Z/0]+[!?]?)\s*$)"  # Error values.
)
_needs_guard = re.compile(GUARDED).match


def write_csv(header: Sequence[str], rows: Iterable[Sequence[object]], stream: IO[bytes], live: bool = False) -> None:
    """Writes UTF-8 with the byte-order mark that Excel needs. Pass ids as text, numbers as numbers, blanks as None."""
    text = io.TextIOWrapper(stream, encoding="utf-8-sig", newline="", line_buffering=live)
    try:
        # All text is quoted, or a spreadsheet that splits at semicolons could start a cell in the middle of one.
        writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(map(_cell, header))
        writer.writerows(map(_cell, row) for row in rows)
    finally:
        text.detach()


def _cell(value: object) -> object:
    if value is None or (isinstance(value, float) and not math.isfinite(value)):
        return ""
    if isinstance(value, float) or (isinstance(value, int) and abs(value) < 10**15):
        return value
    text = str(value)
    return f"'{text}" if _needs_guard(text) else text

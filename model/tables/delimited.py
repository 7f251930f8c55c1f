"""CSV, TSV and their kin."""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import polars as pl

from model.tables.columns import Columns
from model.tables.grid import HEADER_WITHIN, Grid, cell_name, find_header, number_rows
from schemas.errors import UserError

# A list of titles has no separator: its commas are text.
_ONE_COLUMN = "\x1f"
_SEPARATORS = {_ONE_COLUMN: "one column", ",": "commas", "\t": "tabs", ";": "semicolons", "|": "bars"}
_HEAD_CHARACTERS = 200_000


def read_delimited(text: str, encoding: str, columns: Columns) -> Grid:
    head = text[:_HEAD_CHARACTERS]
    separator, position, header, start = max(
        (_try_separator(head, separator, columns) for separator in _SEPARATORS),
        key=lambda found: (columns.fit(found[2])[::-1], len(found[2])),
    )
    body, first = text[start:], position + 2
    parse = _parse_regular if _is_regular(body, separator, len(header)) else _parse_loose
    return Grid(
        f"{encoding}, {_SEPARATORS[separator]}",
        header,
        number_rows(parse(body, separator, len(header), first), first),
        decimal_marks=".,",
        usual_decimal_mark="." if separator == "," else None,
    )


def _records(lines: io.StringIO, separator: str, strict: bool) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _try_separator(head: str, separator: str, columns: Columns) -> tuple[str, int, list[str], int]:
    """The header that this separator gives: its position, its cells, and where the text goes on after it."""
    lines = io.StringIO(head, newline="")
    rows, ends = [], []
    with suppress(csv.Error):
        for row in islice(_records(lines, separator, strict=False), HEADER_WITHIN):
            rows.append([cell.strip() for cell in row])
            ends.append(lines.tell())
    if not rows:
        return separator, 0, [], 0
    position = find_header(rows, columns)
    return separator, position, rows[position], ends[position]


def _is_regular(body: str, separator: str, width: int) -> bool:
    """Whether every row has the header's width and RFC 4180's quoting, which is all that polars reads reliably."""
    mark = f"\\x{ord(separator):02x}"
    cell = f'(?:"(?:[^"]|"")*"|[^"\\r\\n{mark}]*)'
    row = f"{cell}(?:{mark}{cell}){{{width - 1}}}"
    return bool(body) and 1 < width <= 200 and pl.Series([body]).str.contains(rf"\A(?:{row}\r?\n)*(?:{row})?\z")[0]


def _parse_regular(body: str, separator: str, width: int, first: int) -> pl.DataFrame:
    return pl.read_csv(body.encode(), has_header=False, separator=separator, schema=_schema(width)).fill_null("")


def _parse_loose(body: str, separator: str, width: int, first: int) -> pl.DataFrame:
    """Takes short rows, stray quotes and any line ending, but no row whose cells may have slipped."""
    rows: list[list[str]] = []
    try:
        rows.extend(_records(io.StringIO(body, newline=""), separator, strict=True))
    except csv.Error as error:
        raise UserError(
            f'row {first + len(rows)}: {error}; a cell that starts with " must end with one, and double any inside'
        ) from None
    usual = max([width, *(length for length, _ in Counter(map(len, filter(None, rows))).most_common(1))])
    for number, row in enumerate(rows, first):
        if len(row) > width and any(map(str.strip, row if len(row) > usual else row[width:])):
            raise UserError(
                f"row {number} has {len(row)} cells under {width} headers: put quotes around a cell with {separator!r}"
            )
    cells = [[row[position] if position < len(row) else None for row in rows] for position in range(width)]
    return pl.DataFrame(cells, _schema(width), orient="col")


def _schema(width: int) -> pl.Schema:
    return pl.Schema({cell_name(position): pl.String() for position in range(width)})

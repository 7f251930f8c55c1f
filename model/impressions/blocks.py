"""A delimited file of any size, plain or gzipped, as blocks of text cells."""

import csv
import gzip
import io
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np
import polars as pl

from model.impressions.features import plain_name
from schemas.errors import UserError

LINE = "\x00line"
BLOCK_CHARACTERS = 4 << 20
MAX_LINE_CHARACTERS = 1 << 20
HEADER_SEARCH_LINES = 30


def read_blocks(path: Path, is_header: Callable[[list[str]], bool], expected: str) -> Iterator[pl.DataFrame]:
    """Trimmed cells under the header's names, with null for an empty one and each row's line number in `LINE`."""
    try:
        with path.open("rb") as file:
            source = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
            text = io.TextIOWrapper(source, encoding="utf-8-sig")
            names, separator, line = _header(text, is_header, expected)
            while block := _next_block(text):
                lines = _count(block, "\n") + (not block.endswith(b"\n"))
                yield _cells(block, names, separator, range(line, line + lines))
                line += lines
    except UnicodeDecodeError:
        raise UserError(f"{path}: not UTF-8 text; save it as CSV in UTF-8") from None
    except (OSError, EOFError, zlib.error) as error:
        raise UserError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
    except (csv.Error, ValueError) as error:
        raise UserError(f"{path}: {error}") from None


def _header(text: TextIO, is_header: Callable[[list[str]], bool], expected: str) -> tuple[list[str], str, int]:
    for number, line in enumerate(islice(iter(lambda: _line(text), ""), HEADER_SEARCH_LINES), 1):
        separator = max(",;\t|", key=line.count)
        names = [name.strip() for name in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
        if is_header(names):
            plain = Counter(map(plain_name, names))
            if twice := next((name for name in names if name and plain[plain_name(name)] > 1), None):
                raise ValueError(f"line {number}: two columns are named {twice!r}")
            return names, separator, number + 1
    raise ValueError(f"no header with {expected} in the first {HEADER_SEARCH_LINES} lines")


def _line(text: TextIO) -> str:
    line = text.readline(MAX_LINE_CHARACTERS)
    if len(line) == MAX_LINE_CHARACTERS:
        raise ValueError(f"a line is longer than {MAX_LINE_CHARACTERS:,} characters")
    return line


def _next_block(text: TextIO) -> bytes:
    block = text.read(BLOCK_CHARACTERS) + _line(text)
    rest = ""
    if '"' in block and block.count('"') % 2:
        while rest.count('"') % 2 == 0 and len(rest) < csv.field_size_limit() and (line := _line(text)):
            rest += line
    return (block + rest).encode()


def _count(block: bytes, character: str) -> int:
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(character)))  # Ten times as fast as bytes.count.


def _cells(block: bytes, names: list[str], separator: str, lines: range) -> pl.DataFrame:
    schema = {name or f"\x00{position}": pl.String for position, name in enumerate(names)}
    try:
        cells = pl.read_csv(block, has_header=False, separator=separator, schema=schema)
    except pl.exceptions.PolarsError:
        cells = pl.DataFrame()
    # polars pads short rows and numbers no lines, so only a block that is plainly regular is left to it.
    if len(cells) == len(lines) and (
        not cells[:, -1].has_nulls()
        or (b'"' not in block and _count(block, separator) == len(lines) * (len(names) - 1))
    ):
        cells = cells.with_columns(pl.int_range(lines.start, lines.stop).alias(LINE))
    else:
        rows = list(_irregular_rows(block.decode(), len(names), separator, lines.start))
        cells = pl.DataFrame(rows, schema={**schema, LINE: pl.Int64}, orient="row")
    cells = cells.select(*(pl.nth(i) for i, name in enumerate(names) if name), LINE)
    texts = pl.col(pl.String)
    if any(mark in block for mark in b' "\t') or not block.isascii():
        cells = cells.with_columns(texts.str.strip_chars().replace("", None))
    return cells.filter(pl.any_horizontal(texts.is_not_null())) if cells[:, 0].has_nulls() else cells


def _irregular_rows(block: str, width: int, separator: str, first_line: int) -> Iterator[list[str | int | None]]:
    # Strict, or an unclosed quote would swallow the next rows. Spaces after a closing quote are no fault.
    unpadded = re.sub(f'" +(?=[{separator}\\n]|$)', '"', block)
    reader = csv.reader(io.StringIO(unpadded), delimiter=separator, skipinitialspace=True, strict=True)
    line = first_line
    try:
        for row in reader:
            if any(map(str.strip, row)):
                if len(row) < width or any(row[width:]):
                    raise ValueError(f"line {line}: {len(row)} fields where the header has {width}")
                yield [*(cell or None for cell in row[:width]), line]
            line = first_line + reader.line_num
    except csv.Error as error:
        raise ValueError(f"line {line}: a quote is not closed, or a field is too long ({error})") from None

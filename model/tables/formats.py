"""Opens a table by what its bytes are, whatever its name says."""

import gzip
import re
import zlib
from math import inf
from pathlib import Path
from typing import Any

import charset_normalizer
import msgspec
import polars as pl

from model.tables.columns import Columns
from model.tables.delimited import read_delimited
from model.tables.grid import MAX_BYTES, Grid, cell_name, check_size, check_width, number_rows
from model.tables.workbooks import SIGNATURES, read_workbook
from schemas.errors import UserError

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp932", "euc_jp", "cp1252"]
_KANA = re.compile("[ぁ-ヶ]{2}")


def read_grid(path: Path, columns: Columns, sheet: str | None) -> Grid:
    data = _read_bytes(path)
    if data.startswith(SIGNATURES):
        return read_workbook(data, columns, sheet)
    if data.startswith(b"PAR1"):
        return _read_parquet(data)
    # Ads are full of symbols, so no reading is too messy. Neither valid UTF-8 nor kana come about by chance.
    readings = charset_normalizer.from_bytes(data, threshold=inf, cp_isolation=_ENCODINGS, preemptive_behaviour=False)
    decoded = min(readings, key=lambda r: (r.encoding != "utf_8", not _KANA.search(str(r))), default=None)
    if decoded is None:
        raise UserError("it is not a table in a known format or encoding: save it as CSV in UTF-8, or as xlsx")
    text = str(decoded).removeprefix("\ufeff")
    if not text or text.isspace():
        raise UserError("the file is empty")
    if re.match(r'\s*(\[\s*)?\{\s*"', text):
        return _read_json(text)
    return read_delimited(text, decoded.encoding.replace("_", "-"), columns)


def _read_bytes(path: Path) -> bytes:
    try:
        check_size(path.stat().st_size)
        with path.open("rb") as file:
            data = (gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file).read(MAX_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UserError(f"the gzip file is damaged: {error}") from None
    except OSError as error:
        raise UserError(error.strerror) from None
    check_size(len(data))
    return data


def _read_parquet(data: bytes) -> Grid:
    try:
        table = pl.read_parquet(data)
        check_width(table.width)
        cells = pl.DataFrame([_as_text(column) for column in table])
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise UserError(f"the Parquet file is damaged: {str(error).partition(chr(10))[0]}") from None
    return Grid("Parquet", table.columns, number_rows(cells, 1))


def _as_text(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested() or column.dtype == pl.Duration:
        return _json_column(column.name, column.to_list())
    return column.cast(pl.String)


def _read_json(text: str) -> Grid:
    decode = msgspec.json.Decoder(dict[str, Any]).decode
    records: dict[int, dict[str, Any]] = {}
    where = ""
    try:
        if text.lstrip().startswith("["):
            records = dict(enumerate(msgspec.json.decode(text, type=list[dict[str, Any]]), 1))
        else:
            for number, line in enumerate(text.split("\n"), 1):
                if line.strip():
                    where = f"row {number}: "
                    records[number] = decode(line)
    except (msgspec.DecodeError, RecursionError) as error:
        raise UserError(f"{where}{error}") from None
    header = list(dict.fromkeys(key for record in records.values() for key in record))
    check_width(len(header))
    cells = [
        _json_column(cell_name(position), [record.get(key) for record in records.values()])
        for position, key in enumerate(header)
    ]
    return Grid("JSON", header, pl.DataFrame([pl.Series("row", list(records), pl.UInt32), *cells]))


def _json_column(name: str, values: list[Any]) -> pl.Series:
    plain = (str, type(None))
    return pl.Series(name, [value if type(value) in plain else _json_text(value) for value in values], pl.String)


def _json_text(value: object) -> str:
    """A list of headlines is joined as several headline columns are."""
    if isinstance(value, list) and all(isinstance(part, str | None) for part in value):
        return " ".join(filter(None, value))
    return str(value) if type(value) is int else msgspec.json.encode(value).decode()

"""Opens a table by what its bytes are, whatever its name says."""

import gzip
import io
import re
import zipfile
import zlib
from pathlib import Path
from typing import Any

import charset_normalizer
import fastexcel
import msgspec
import polars as pl

from model.tables.account import list_headers, quote
from model.tables.columns import Columns
from model.tables.delimited import read_delimited
from model.tables.grid import HEADER_WITHIN, Grid, cell_name, check_width, find_header, number_rows
from schemas.errors import UserError

MAX_BYTES = 512 * 1024 * 1024

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_32", "cp932", "euc_jp", "cp1252"]
_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def read_grid(path: Path, columns: Columns, sheet: str | None) -> Grid:
    data = _read_bytes(path)
    if data.startswith((_ZIP, _OLD_EXCEL)):
        return _read_workbook(data, columns, sheet)
    if data.startswith(b"PAR1"):
        return _read_parquet(data)
    decoded = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, preemptive_behaviour=False).best()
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
        _check_size(path.stat().st_size)
        with path.open("rb") as file:
            data = (gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file).read(MAX_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UserError(f"the gzip file is damaged: {error}") from None
    except OSError as error:
        raise UserError(error.strerror) from None
    _check_size(len(data))
    return data


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise UserError(f"it holds more than {MAX_BYTES >> 20} MB, the limit: split it by campaign")


def _read_workbook(data: bytes, columns: Columns, wanted: str | None) -> Grid:
    try:
        if data.startswith(_ZIP):
            _check_size(sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist()))
        book = fastexcel.read_excel(data)
        if wanted and wanted not in book.sheet_names:
            raise UserError(f"there is no sheet {quote(wanted)}; the sheets are {list_headers(book.sheet_names)}")
        names = [wanted] if wanted else book.sheet_names
        sheets = [book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in names]
        shown = {s.name: s.to_polars() for s in sheets if s.height and s.width and (wanted or s.visible == "visible")}
    except (fastexcel.FastExcelError, zipfile.BadZipFile, NotImplementedError, ValueError):
        raise UserError("it cannot be opened as a workbook: it is damaged, has a password, or is an archive") from None
    grids = {name: _read_sheet(name, cells.fill_null(""), columns) for name, cells in shown.items()}
    if not grids:
        raise UserError("the workbook is empty")
    with_ads = [name for name, grid in grids.items() if columns.fit(grid.header)[0]]
    if len(with_ads) > 1:
        raise UserError(f"several sheets hold ads: choose one of {list_headers(with_ads)} with --sheet")
    return max(grids.values(), key=lambda grid: columns.fit(grid.header))


def _read_sheet(name: str, cells: pl.DataFrame, columns: Columns) -> Grid:
    position = find_header(cells.head(HEADER_WITHIN).rows(), columns)
    header = [cell.strip() for cell in cells.row(position)]
    return Grid(f"sheet {quote(name)}", header, number_rows(cells[position + 1 :], position + 2), stores_doubles=True)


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
        return pl.Series(column.name, [_json_text(value) for value in column.to_list()], pl.String)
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
        pl.Series(cell_name(position), [_json_text(record.get(key)) for record in records.values()], pl.String)
        for position, key in enumerate(header)
    ]
    return Grid("JSON", header, pl.DataFrame([pl.Series("row", list(records), pl.UInt32), *cells]))


def _json_text(value: object) -> str | None:
    """A list of headlines is joined as several headline columns are."""
    if isinstance(value, list) and all(isinstance(part, str) for part in value):
        return " ".join(filter(None, value))
    return value if value is None or isinstance(value, str) else msgspec.json.encode(value).decode()

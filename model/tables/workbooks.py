"""Excel workbooks."""

import io
import re
import zipfile
import zlib

import fastexcel
import polars as pl

from model.tables.account import list_headers, quote
from model.tables.columns import Columns
from model.tables.grid import HEADER_WITHIN, Grid, check_size, find_header, number_rows
from schemas.errors import UserError

_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
SIGNATURES = (_ZIP, _OLD_EXCEL)
_ERROR_CELL = re.compile(rb' t="e"(?=[^<>]*>)')
_DAMAGE = (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)


def read_workbook(data: bytes, columns: Columns, wanted: str | None) -> Grid:
    try:
        book = fastexcel.read_excel(_with_errors_as_text(data) if data.startswith(_ZIP) else data)
        if wanted and wanted not in book.sheet_names:
            raise UserError(f"there is no sheet {quote(wanted)}; the sheets are {list_headers(book.sheet_names)}")
        names = [wanted] if wanted else book.sheet_names
        sheets = [book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in names]
        shown = {s.name: s.to_polars() for s in sheets if s.height and s.width and (wanted or s.visible == "visible")}
    except _DAMAGE:
        raise UserError("it cannot be opened as a workbook: it is damaged, has a password, or is an archive") from None
    grids = {name: _read_sheet(name, cells.fill_null(""), columns) for name, cells in shown.items()}
    if not grids:
        raise UserError("the workbook is empty")
    with_ads = [name for name, grid in grids.items() if columns.fit(grid.header)[0]]
    if len(with_ads) > 1:
        raise UserError(f"several sheets hold ads: choose one of {list_headers(with_ads)} with --sheet")
    return max(grids.values(), key=lambda grid: columns.fit(grid.header))


def _with_errors_as_text(data: bytes) -> bytes:
    """fastexcel reads #NAME? or #N/A as a blank, which would pass for no headline or no clicks."""
    unpacked = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as book, zipfile.ZipFile(unpacked, "w") as copy:
        check_size(sum(part.file_size for part in book.infolist()))
        for name in book.namelist():
            copy.writestr(name, _ERROR_CELL.sub(b' t="str"', book.read(name)))
    return unpacked.getvalue()


def _read_sheet(name: str, cells: pl.DataFrame, columns: Columns) -> Grid:
    position = find_header(cells.head(HEADER_WITHIN).rows(), columns)
    header = [cell.strip() for cell in cells.row(position)]
    return Grid(f"sheet {quote(name)}", header, number_rows(cells[position + 1 :], position + 2), stores_doubles=True)

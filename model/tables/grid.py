"""A table's cells as text, whatever file they came from."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from model.tables.columns import Columns
from schemas.errors import UserError

HEADER_WITHIN = 100
MAX_COLUMNS = 2_000
MAX_BYTES = 512 * 1024 * 1024


@dataclass(frozen=True)
class Grid:
    """`cells` has the row's number as `row`, then one column for each header, named by `cell_name`.

    A blank cell is "", and one that the file does not have at all, or calls null, is null.
    """

    format: str
    header: list[str]
    cells: pl.DataFrame
    # The decimal marks that this kind of file may have, and the one to assume if its numbers fit both.
    decimal_marks: str = "."
    usual_decimal_mark: str | None = "."
    stores_doubles: bool = False


def cell_name(position: int) -> str:
    return f"cell{position}"


def number_rows(cells: pl.DataFrame, first: int) -> pl.DataFrame:
    return cells.rename({name: cell_name(n) for n, name in enumerate(cells.columns)}).with_row_index("row", first)


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise UserError(f"it holds more than {MAX_BYTES >> 20} MB, the limit: split it by campaign")


def check_width(width: int) -> None:
    if width > MAX_COLUMNS:
        raise UserError(f"it has {width:,} columns; the limit is {MAX_COLUMNS:,}")


def find_header(rows: Sequence[Sequence[str]], columns: Columns) -> int:
    """The position of the first row that names most columns or, if none names any, of the first that is widest."""
    check_width(max(map(len, rows)))
    fits = [columns.fit(row) for row in rows]
    if max(fits)[1]:
        # A line such as "Title: Q4 report" above the header names a title, but little else.
        return max(range(len(rows)), key=lambda n: fits[n][::-1])
    return max(range(len(rows)), key=lambda n: sum(map(bool, rows[n])))

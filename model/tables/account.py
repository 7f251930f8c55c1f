"""The account of a reading: which columns were used, which rows were left out, and what else was decided."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import polars as pl

from schemas.errors import UserError

_ROWS_NAMED = 5


@dataclass
class Account:
    """Rows are numbered as a spreadsheet shows them."""

    format: str
    columns: dict[str, list[str]]
    unused: list[str]
    left_out: dict[str, list[int]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def leave_out(self, rows: pl.DataFrame, which: pl.Expr | pl.Series, reason: str) -> pl.DataFrame:
        """Records the rows that `which` picks, and returns the rest."""
        picked = rows.select(which.fill_null(False)).to_series()
        if not picked.any():
            return rows
        self.left_out[reason] = sorted(self.left_out.get(reason, []) + rows["row"].filter(picked).to_list())
        return rows.filter(~picked)

    def note(self, rows: pl.DataFrame, which: pl.Expr | pl.Series, what: str) -> None:
        if numbers := rows.select(pl.col("row").filter(which)).to_series().to_list():
            self.notes.append(f"{_name_rows(numbers).capitalize()}: {what}")

    def lines(self) -> Iterator[str]:
        used = (f"{name} = {' + '.join(map(quote, headers))}" for name, headers in self.columns.items())
        yield f"Columns used: {', '.join(used)}"
        if self.unused:
            yield f"Columns not used: {list_headers(self.unused)}"
        for reason, numbers in self.left_out.items():
            yield f"Left out {_name_rows(numbers)}: {reason}"
        yield from self.notes


def refuse(rows: pl.DataFrame, which: pl.Expr | pl.Series, message: str) -> None:
    """Raises UserError for the first row that `which` picks. `message` may name that row's columns in braces."""
    picked = rows.filter(which)
    if picked.height:
        cells = {
            name: quote(cell) if isinstance(cell, str) else cell for name, cell in picked.row(0, named=True).items()
        }
        others = f" (and {picked.height - 1:,} more)" if picked.height > 1 else ""
        raise UserError(f"row {cells['row']}{others}: {message.format_map(cells)}")


def quote(text: str) -> str:
    """A cell as it can stand in a one-line message."""
    return repr(text if len(text) <= 40 else text[:40] + "…")


def list_headers(headers: Sequence[str]) -> str:
    return ", ".join(map(quote, headers[:20])) + (f" and {len(headers) - 20} more" if len(headers) > 20 else "")


def _name_rows(numbers: Sequence[int]) -> str:
    more = f" and {len(numbers) - _ROWS_NAMED:,} more" if len(numbers) > _ROWS_NAMED else ""
    return f"row{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers[:_ROWS_NAMED]))}{more}"

"""The one reader behind every command that takes a table of creatives."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import mmh3
import msgspec
import polars as pl

from model.tables.account import Account
from model.tables.cells import check_cells, name_cells
from model.tables.columns import ATTRIBUTES, COUNTS, TEXTS, Columns
from model.tables.counts import cap_clicks, parse_counts, settle_counts
from model.tables.formats import read_grid
from model.tables.grid import Grid, cell_name
from model.tables.merging import Counting, merge_rows
from model.tables.other_rows import drop_totals, drop_untitled
from schemas.creatives import Creative, CreativeMessage, Totals
from schemas.errors import UserError


class Row(msgspec.Struct, frozen=True, gc=False):
    """`totals` is None if the table has no impressions and clicks, or this creative has none yet."""

    creative: Creative
    totals: Totals | None


@dataclass(frozen=True)
class Table:
    rows: list[Row]
    account: Account


def read_table(
    path: Path | str,
    columns: Mapping[str, str | Sequence[str]] | None = None,
    *,
    sheet: str | None = None,
    decimal: str | None = None,
    counts: Counting | None = None,
) -> Table:
    """Reads a report or a list of drafts, in order. Raises UserError if it is unreadable or can be read two ways.

    `columns` gives the header, or for a text the headers, of any of kikime's columns. The other options settle what
    the file leaves open. A table with no results is never merged: each of its rows that has a title is one Row.
    """
    known = Columns(columns or {})
    try:
        grid = read_grid(Path(path), known, sheet)
        return _read(grid, known.locate(grid.header), decimal, counts)
    except UserError as error:
        raise UserError(f"{path}: {error}") from None


def _read(grid: Grid, positions: dict[str, list[int]], decimal: str | None, counting: Counting | None) -> Table:
    missing = [name for name in ("impressions", "clicks") if name not in positions]
    has_results = not missing
    if not has_results:
        positions = {name: found for name, found in positions.items() if name not in (*COUNTS, "date", "segment")}
    used = [position for found in positions.values() for position in found]
    unused = [position for position in range(len(grid.header)) if position not in used]
    account = Account(
        grid.format,
        {name: [grid.header[position] for position in found] for name, found in positions.items()},
        [grid.header[position] for position in unused if grid.header[position]],
    )
    if len(missing) == 1:
        account.notes.append(f"No results were read: name the column of {missing[0]} with --column {missing[0]}=HEADER")
    rows = drop_untitled(name_cells(grid, positions), grid, used, account)
    if rows.is_empty():
        raise UserError("no row under the header has a title")
    rows = check_cells(rows, grid, positions)
    if has_results:
        rows = parse_counts(rows, decimal or grid.decimal_marks, grid.usual_decimal_mark)
        rows = settle_counts(drop_totals(rows, account), account)
        others = unused + positions.get("date", []) + positions.get("segment", [])
        rows = cap_clicks(merge_rows(rows, list(map(cell_name, others)), counting, account), account)
    else:
        repeats = pl.col("creative_id").is_not_null() & ~pl.col("creative_id").is_first_distinct()
        account.note(rows, repeats, "the id of an earlier row; an import keeps the last")
    rows = _fill_ids(rows, account)
    totals = (None if shown is None else Totals(shown, *rest) for shown, *rest in rows.select(COUNTS).iter_rows())
    return Table(list(map(Row, _creatives(rows), totals, strict=True)), account)


def _fill_ids(rows: pl.DataFrame, account: Account) -> pl.DataFrame:
    """An id from the campaign and text is the same in next month's report. Rows that share both are numbered."""
    lacking = rows["creative_id"].is_null()
    if not lacking.any():
        return rows
    names = rows.filter(lacking).select(pl.concat_str(pl.col("campaign_id", *TEXTS).fill_null(""), separator="\x1f"))
    made = pl.Series([f"ad-{mmh3.hash_bytes(name)[:8].hex()}" for name in names.to_series().to_list()])
    rows = rows.with_columns(rows["creative_id"].clone().scatter(lacking.arg_true(), made), made=lacking)
    account.note(rows, pl.col("made"), "no id, so one was made from the campaign and text")
    if made.n_unique() == len(made):
        return rows
    # Numbered by their attributes first, so that sorting the report does not swap their ids.
    nth = pl.int_range(1, pl.len() + 1).over("creative_id", "made", order_by=[*ATTRIBUTES, "row"])
    twin = pl.col("made") & (nth > 1)
    account.note(rows, twin, "the campaign and text of another row, but kept as a creative of its own")
    return rows.with_columns(
        creative_id=pl.when(twin).then(pl.format("{}-{}", "creative_id", nth)).otherwise("creative_id")
    )


def _creatives(rows: pl.DataFrame) -> list[Creative]:
    """By way of the stream's own message, so that its defaults and limits hold here too."""
    try:
        messages = msgspec.json.decode(
            rows.select("creative_id", *TEXTS, *ATTRIBUTES).write_json(), type=list[CreativeMessage]
        )
    except msgspec.ValidationError as error:
        problem, position, name = re.findall(r"(.*) - at `\$\[(\d+)\]\.(\w+)`", str(error))[0]
        raise UserError(f"row {rows['row'][int(position)]}: {name}: {problem}") from None
    return [message.creative() for message in messages]

"""Makes one creative of the rows that a report splits it into, by day, device or anything else."""

from typing import Literal

import polars as pl

from model.tables.account import Account, refuse
from model.tables.columns import ATTRIBUTES, COUNTS, TEXTS
from model.tables.dates import date_order
from model.tables.other_rows import TOTAL, TOTAL_LABEL
from schemas.errors import UserError

Counting = Literal["daily", "cumulative"]

# Daily counts that never fall, and rise this often, are too unlikely to add up unasked.
_TELLING_RISES = 10


def merge_rows(rows: pl.DataFrame, other_cells: list[str], counting: Counting | None, account: Account) -> pl.DataFrame:
    """One row for each creative, in order of first appearance. `other_cells` are those that are no text or count.

    Rows are one creative if they share an id. Without ids they are only if the table has a date or a segment and they
    share their text and attributes.
    """
    key = pl.col("creative_id")
    if rows["creative_id"].null_count():
        is_split = "date" in account.columns or "segment" in account.columns
        alike = pl.struct(*TEXTS, *ATTRIBUTES) if is_split else pl.col("row")
        key = pl.struct(key, alike=pl.when(key.is_null()).then(alike))
    rows = rows.with_columns(key=pl.col("row").first().over(key))
    if rows["key"].n_unique() == rows.height:
        return rows
    rows = rows.with_columns(day=date_order(rows["date"]))
    rows = _drop_duplicates(rows, other_cells, account)
    rows = _drop_subtotals(rows, other_cells, account)
    rows = _drop_earlier_texts(rows, counting, account)
    if counting == "cumulative":
        refuse(rows, pl.col("day").is_null(), "cumulative counts need a date such as 2027-01-31 in every row")
        rows = account.leave_out(rows, pl.col("day") < pl.col("day").max().over("key"), "a later row includes it")
    elif counting is None and _looks_cumulative(rows):
        raise UserError("the counts only ever rise, as running totals do: give --counts cumulative or --counts daily")
    return _add_up(rows, account)


def _drop_subtotals(rows: pl.DataFrame, other_cells: list[str], account: Account) -> pl.DataFrame:
    """A creative's own total has "Total" for its day or device, or no day at all."""
    marked = pl.col("date").is_null() if "date" in account.columns else pl.lit(False)
    for name in other_cells:
        values = rows[name].unique()
        marked |= pl.col(name).is_in(values.filter(values.str.contains(TOTAL_LABEL)).implode()).fill_null(False)
    if not rows.select(marked.any()).item():
        return rows
    parts = pl.col("impressions").filter(~marked).sum()
    is_total = marked & (pl.col("impressions").filter(marked).sum() >= parts).over("key") & (parts.over("key") > 0)
    return account.leave_out(rows, is_total, TOTAL)


def _drop_duplicates(rows: pl.DataFrame, other_cells: list[str], account: Account) -> pl.DataFrame:
    place = ["key", *other_cells, *ATTRIBUTES, *TEXTS]
    if rows.select(pl.struct("key", *other_cells).n_unique()).item() == rows.height:
        return rows
    repeated = ~pl.struct(*place, *COUNTS).is_first_distinct()
    differs = ~pl.struct(place).is_first_distinct() & ~repeated
    if "date" in account.columns:
        message = (
            "{creative_id} has other counts for {date} in an earlier row: keep one, or add the column that parts them"
        )
        refuse(rows, differs & pl.col("creative_id").is_not_null() & pl.col("date").is_not_null(), message)
    if rows.select(differs.any()).item():
        # The column that told the rows apart is gone, so equal rows are parts that happen to be equal.
        return rows
    return account.leave_out(rows, repeated, "the same as an earlier row")


def _drop_earlier_texts(rows: pl.DataFrame, counting: Counting | None, account: Account) -> pl.DataFrame:
    """Results belong to the words that earned them, so an edited ad keeps only those of its latest text."""
    edited = pl.any_horizontal(pl.col(name).ne_missing(pl.col(name).first().over("key")) for name in TEXTS)
    if not rows.select(edited.any()).item():
        return rows
    text, day = pl.struct(TEXTS), pl.col("day")
    is_old = text != text.sort_by("day").last().over("key")
    undecided = is_old & (day.is_null() | (day == day.max().over("key")))
    message = "{creative_id} has another text in another row, and no date such as 2027-01-31 shows which is later"
    refuse(rows, undecided | (edited & day.is_null()), message)
    if counting == "cumulative":
        refuse(rows, is_old, "the text of {creative_id} changes, so its running totals mix two ads")
    return account.leave_out(rows, is_old, "the ad's text was changed later")


def _looks_cumulative(rows: pl.DataFrame) -> bool:
    if rows["day"].null_count() or rows["day"].n_unique() < 3:
        return False
    days = rows.group_by("key", "day").agg(pl.col("impressions", "clicks").sum()).sort("key", "day")
    steps = days.select(pl.col("impressions", "clicks").diff().filter(pl.col("key").diff() == 0))
    return all((step >= 0).all() and (step > 0).sum() >= _TELLING_RISES for step in steps)


def _add_up(rows: pl.DataFrame, account: Account) -> pl.DataFrame:
    labels = [name for name in ATTRIBUTES if name in account.columns]
    # Some days' conversions, set against all days' clicks, would understate the rate.
    has_gap = (pl.col("conversions").is_null() & (pl.col("clicks") > 0)).any()
    creatives = (
        rows.group_by("key")
        .agg(
            pl.col("row", "creative_id", *TEXTS).first(),
            pl.col(ATTRIBUTES).first(ignore_nulls=True),
            *(pl.col(name).cast(pl.Float64).sum() for name in COUNTS),
            *(pl.col(name).count().alias(f"{name}_known") for name in COUNTS),
            *((pl.col(name).drop_nulls().n_unique() > 1).alias(f"{name}_varies") for name in labels),
            has_gap=has_gap,
        )
        .sort("key")
        .with_columns(pl.when(pl.col(f"{name}_known") > 0).then(pl.col(name).round(6)) for name in COUNTS)
        .with_columns(pl.when(~pl.col("has_gap")).then("conversions"))
    )
    refuse(creatives, pl.max_horizontal(COUNTS) > 2**53, "this creative's counts add up to more than 2^53")
    if creatives.height < rows.height:
        account.notes.append(f"Added up {rows.height:,} rows into {creatives.height:,} creatives")
    for name in labels:
        varies = pl.col(f"{name}_varies")
        if name == "target_gender":
            creatives = creatives.with_columns(target_gender=pl.when(varies).then(pl.lit("all")).otherwise(name))
        else:
            account.note(creatives, varies, f"later rows of this creative have another {name}; this one is used")
    return creatives.with_columns(pl.col("impressions", "clicks").cast(pl.Int64))

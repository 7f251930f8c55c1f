"""Reads impressions, clicks and conversions, however their thousands and decimals are written."""

import polars as pl

from model.tables.account import Account, refuse
from model.tables.cells import DASHES
from model.tables.columns import COUNTS

MAX_COUNT = 1e15

_UNKNOWN = ["n/a", "na", "nan", "null", "none"]
# An impression can be clicked twice, or just after the report's period begins. More than a few is another fault.
_EXTRA_CLICKS = 5


def parse_counts(rows: pl.DataFrame, marks: str, usual_mark: str | None) -> pl.DataFrame:
    """Adds `<count>_value`, null where a cell holds no number. One of `marks` is the decimal mark of all the counts."""
    written = pl.concat(
        [rows[name].drop_nulls().unique().to_frame("text").with_columns(of=pl.lit(name)) for name in COUNTS]
    )
    readings = written.with_columns(plain=_plain()).with_columns(_number(mark).alias(mark) for mark in marks)
    failures = {mark: readings[mark].null_count() for mark in marks}
    best = [mark for mark in marks if failures[mark] == min(failures.values())]
    if len(best) > 1 and usual_mark is None:
        doubtful = readings.filter(pl.col(".") != pl.col(","))
        for name in COUNTS:
            texts = doubtful.filter(of=name)["text"].implode()
            refuse(rows, pl.col(name).is_in(texts), f"{name} {{{name}}} can be read two ways: give --decimal . or ,")
    for name in COUNTS:
        found = readings.filter(of=name)
        values = pl.col(name).replace_strict(found["text"], found[best[0]], default=None, return_dtype=pl.Float64)
        rows = rows.with_columns(values.alias(f"{name}_value"))
    return rows


def settle_counts(rows: pl.DataFrame, account: Account) -> pl.DataFrame:
    """Replaces each count's text by its value: null for a draft, and for conversions that are not tracked."""
    has_results = pl.col("impressions_value").is_not_null() | pl.col("clicks_value").is_not_null()
    for name in COUNTS:
        text, value = pl.col(name), pl.col(f"{name}_value")
        if rows[f"{name}_value"].null_count():
            refuse(
                rows,
                value.is_null() & ~text.str.to_lowercase().is_in(["", *DASHES, *_UNKNOWN]),
                f"{name} is {{{name}}}, not a {'' if name == 'conversions' else 'whole '}number from 0 to 10^15 "
                "written like the table's others",
            )
            values = rows[f"{name}_value"].drop_nulls()
            # Pivot tables leave zeros blank. In a column that does write 0, a blank means something else.
            blank_is_zero = has_results & (text == "") & pl.lit(len(values) > 0 and values.min() != 0)
            dash_is_zero = has_results & text.is_in(DASHES) & pl.lit(len(values) > 0 or name != "conversions")
            account.note(rows, blank_is_zero, f"blank {name} read as 0")
            value = pl.when(blank_is_zero | dash_is_zero).then(0.0).otherwise(value)
        rows = rows.with_columns(value.alias(name))
    for name in ("impressions", "clicks"):
        refuse(rows, has_results & pl.col(name).is_null(), f"{name} is missing: write 0 if there were none")
    account.note(rows, ~has_results, "no results")
    if "conversions" in account.columns:
        account.note(rows, has_results & pl.col("conversions").is_null(), "conversions taken as not tracked")
    return rows.with_columns(pl.col("impressions", "clicks").cast(pl.Int64))


def cap_clicks(creatives: pl.DataFrame, account: Account) -> pl.DataFrame:
    """kikime's clicks are clicked impressions, so there cannot be more of them than impressions."""
    extra = pl.col("clicks") - pl.col("impressions")
    refuse(creatives, extra > _EXTRA_CLICKS, "{clicks} clicks cannot come from {impressions} impressions")
    account.note(creatives, extra > 0, "clicks lowered to the number of impressions")
    return creatives.with_columns(clicks=pl.min_horizontal("clicks", "impressions"))


def _plain() -> pl.Expr:
    return pl.col("text").str.normalize("NFKC").str.replace(r"\s*[回件]$", "").str.strip_prefix("'")


def _number(decimal: str) -> pl.Expr:
    """The value of `plain` if `decimal` is its decimal mark and the other one groups its thousands."""
    group = "[, '’]" if decimal == "." else "[. '’]"
    pattern = rf"^\+?(\d*|[1-9]\d{{0,2}}({group}\d{{2,3}})*{group}\d{{3}})([{decimal}]\d+)?([eE][+-]?\d+)?$"
    plain = pl.col("plain")
    value = plain.str.replace_all(group, "").str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    fits = (value <= MAX_COUNT) & ((pl.col("of") == "conversions") | (value == value.floor()))
    return pl.when(plain.str.contains(pattern) & fits).then(value)

"""Leaves out the rows that are not ads: blanks, repeated headers, totals and notes."""

import polars as pl

from model.tables.account import Account
from model.tables.grid import Grid, cell_name

_WORD = r"(?:(?:grand|sub)[ \-]?)?totals?|合計|総計|小計|集計|総合計|計"
TOTAL_LABEL = rf"(?i)^[\s【\[]*(?:{_WORD})[】\]]?\s*(?:[:：(（\-–—].*)?$|\s(?:{_WORD})$"
TOTAL = "a total of other rows"


def drop_untitled(rows: pl.DataFrame, grid: Grid, used: list[int], account: Account) -> pl.DataFrame:
    """Leaves out the rows that show without their counts that they are no ads."""
    if len(used) > 1:
        repeats = (pl.col(cell_name(n)).str.strip_chars(" \ufeff") == grid.header[n] for n in used)
        rows = account.leave_out(rows, pl.all_horizontal(repeats), "the header again")
    cells = pl.col([cell_name(position) for position in range(len(grid.header))])
    no_ad = pl.col("title").is_null() | pl.col("creative_id").str.contains(rf"(?i)^(?:{_WORD})\s*(?:[:：].*)?$")
    others = rows.filter(no_ad)
    others = account.leave_out(others, pl.all_horizontal(cells.fill_null("").str.strip_chars() == ""), "empty")
    others = account.leave_out(others, pl.any_horizontal(cells.str.contains(TOTAL_LABEL)), TOTAL)
    account.leave_out(others, pl.col("row").is_not_null(), "no title")
    return rows.filter(~no_ad.fill_null(False))


def drop_totals(rows: pl.DataFrame, account: Account) -> pl.DataFrame:
    """Leaves out the totals that are labelled in the title's column. An ad may be called "Total: Gym" too.

    So the label is not enough. The row must also have no id and no description, and either lack the id or campaign
    that every ad has, or add up other rows.
    """
    impressions = pl.col("impressions_value")
    labelled = pl.col("title").str.contains(TOTAL_LABEL) & impressions.is_not_null()
    bare = pl.col("creative_id").is_null() & pl.col("description").is_null()
    if not rows.filter(bare).select(labelled.any()).item():
        return rows
    rows = rows.with_columns(suspect=labelled & bare).with_columns(block=pl.col("suspect").cum_sum(reverse=True))
    suspect = pl.col("suspect")
    of_ads = impressions.filter(~suspect).sum()
    lacks = [
        pl.col(name).is_null() & pl.col(name).filter(~suspect).is_not_null().all()
        for name in ("creative_id", "campaign_id")
    ]
    adds_up = [
        (impressions == total) & (total > 0) for total in (of_ads, of_ads.over("block"), of_ads.over("campaign_id"))
    ]
    # An account's total also covers ads that the report omits, and parts of it may be listed beside it.
    at_foot = pl.col("row") > pl.col("row").filter(~suspect).max()
    covers_all = at_foot & (impressions.filter(at_foot).max() >= of_ads) & pl.col("campaign_id").is_null()
    is_total = suspect & (~suspect).any() & pl.any_horizontal(*lacks, *adds_up, covers_all)
    return account.leave_out(rows, is_total, TOTAL).drop("suspect", "block")

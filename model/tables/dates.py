"""Puts a report's rows in order of date."""

import polars as pl

_FORMATS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y年%m月%d日", "%Y%m%d"),
    *("%d.%m.%Y", "%m/%d/%Y", "%d/%m/%Y", "%m/%d/%y", "%d/%m/%y"),
    *("%d %B %Y", "%d-%B-%Y", "%d-%B-%y", "%B %d, %Y"),
)
_MONTH_FORMATS = ("%Y-%m", "%Y/%m", "%Y年%m月", "%B %Y")
_WEEKDAY_OR_TIME = r"^[A-Z][a-z]{2,8}, |\s*[(（].*$|[ T]\d\d?:\d\d.*$"


def date_order(dates: pl.Series) -> pl.Series:
    """Each date's rank. All are null if no format fits every date, or if two fit and give different orders."""
    written = dates.drop_nulls().unique()
    plain = written.str.replace_all(_WEEKDAY_OR_TIME, "")
    readings = [plain.str.to_date(pattern, strict=False) for pattern in _FORMATS]
    readings += [(plain + " 1").str.to_date(f"{pattern} %d", strict=False) for pattern in _MONTH_FORMATS]
    readings = [days for days in readings if (days.dt.year() > 1900).all()]
    # A spreadsheet's serial numbers.
    readings.append(plain.cast(pl.Float64, strict=False))
    orders = {tuple(days.rank("dense")) for days in readings if not days.null_count()}
    if len(orders) != 1 or written.is_empty():
        return pl.repeat(None, len(dates), dtype=pl.Int64, eager=True)
    return dates.replace_strict(written, orders.pop(), default=None, return_dtype=pl.Int64)

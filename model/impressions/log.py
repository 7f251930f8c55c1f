"""A log in Avazu's columns, read in bounded memory and put in the terms of the impression message."""

import re
from collections.abc import Iterator
from datetime import UTC, tzinfo
from pathlib import Path
from typing import NamedTuple, NoReturn
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import mmh3
import polars as pl

from model.impressions.ahead import read_ahead
from model.impressions.blocks import LINE, read_blocks
from model.impressions.dates import DateError, Dates
from model.impressions.features import UNKNOWN_DEVICE, plain_name
from schemas.errors import UserError
from schemas.fields import MAX_CONTEXT_FIELDS, MAX_ID_LENGTH, MAX_PIXELS

USER_COLUMNS = ("user_id", "device_ip", "device_id", "device_model")
# Each of the message's terms, with the columns that may hold it; the first that the log has is taken.
TERMS = {
    "impression_id": ("impression_id", "id"),
    "creative_id": ("creative_id", "c14"),
    "timestamp": ("timestamp", "hour"),
    **{name: (name,) for name in USER_COLUMNS},
    "width": ("width", "c15"),
    "height": ("height", "c16"),
    "click": ("click", "clicked", "clicks"),
}
CLICKS = {"0": False, "1": True, "false": False, "true": True, "no": False, "yes": True}
# What databases and data frames write for a missing value. As an id it would merge strangers into one user.
MISSING = ("NULL", "null", "\\N", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "None", "-")
# Never context: what became of the impression would give its label away, and an id tells nothing.
NOT_CONTEXT = re.compile(
    r"id|((is|has|was)_?)?(clicks?|clicked|conversions?|converted|attributed)(_?(time|timestamp|date|at|id|value|count))?"
)


class Messages(NamedTuple):
    """JSON messages. A key is the same for all of one user's impressions, and a click has its impression's."""

    impressions: list[bytes]
    impression_keys: list[bytes]
    clicks: list[bytes]
    click_keys: list[bytes]


def read_log(path: Path | str, timezone: tzinfo | str = UTC, *, labels: bool | None = None) -> Iterator[pl.DataFrame]:
    """Chunks of the log, in order and never empty.

    Each has every column of `TERMS`, null where the log lacks it: `timestamp` in microseconds, `width` and `height`
    as integers, the ids as text. Only `click`, a Boolean, may be absent: `labels=True` demands it and
    `labels=False` leaves it unread. Any other column is context, as text.
    """
    path = Path(path)
    dates = Dates(_zone(timezone), _all_times(path))
    stem = None
    for cells in read_ahead(_blocks(path)):
        if cells.is_empty():
            continue
        # A log without ids gets the same ones whenever it is read, and another log gets others.
        stem = stem or mmh3.hash_bytes(cells.write_csv()[: 1 << 20] if _lacks_ids(cells) else "").hex()[:16]
        yield _Chunk(path, cells).normalised(dates, stem, labels)


def context_columns(chunk: pl.DataFrame) -> list[str]:
    return [name for name in chunk.columns if name not in TERMS]


def as_messages(chunk: pl.DataFrame) -> Messages:
    """The chunk's impressions and clicks. A log does not date its clicks, so each has its impression's time."""
    if chunk["timestamp"].has_nulls():
        raise UserError("the log has no hour (or timestamp) column, and a message needs a time")
    if chunk["impression_id"].str.contains(r"^\d([.,]\d+)?E\+\d+$").any():
        raise UserError("a spreadsheet has rounded the log's ids (as in 1.5E+19), so they would count as duplicates")
    # Text, since a number below 1e14 would be taken for milliseconds.
    moments = chunk["timestamp"].unique()
    spelled = moments.cast(pl.Datetime("us")).dt.strftime("%Y-%m-%dT%H:%M:%S%.fZ")
    chunk = chunk.with_columns(pl.col("timestamp").replace_strict(moments, spelled))
    fields = [pl.col(name) for name in TERMS if name != "click" and chunk[name].null_count() < len(chunk)]
    if context := context_columns(chunk):
        fields.append(pl.struct(pl.selectors.by_name(context)).alias("context"))
    device = pl.concat_str(USER_COLUMNS[1:], separator="\x1f", ignore_nulls=True).replace("", None)
    # Only 24 bits are kept: enough to pick a partition, too few to name a user.
    key = (pl.coalesce("user_id", device, "impression_id").hash() % (1 << 24)).cast(pl.String).cast(pl.Binary)
    clicked = chunk.filter("click") if "click" in chunk.columns else chunk.clear()
    return Messages(
        _json_lines(chunk.select(fields)),
        chunk.select(key).to_series().to_list(),
        _json_lines(clicked.select("impression_id", "timestamp")),
        clicked.select(key).to_series().to_list(),
    )


def _json_lines(frame: pl.DataFrame) -> list[bytes]:
    return frame.select(pl.struct(pl.all()).struct.json_encode().cast(pl.Binary)).to_series().to_list()


def _blocks(path: Path) -> Iterator[pl.DataFrame]:
    return read_blocks(path, _is_header, "a C14 (or creative_id) column")


def _all_times(path: Path) -> Iterator[str]:
    for cells in _blocks(path) if path.is_file() else ():  # A pipe cannot be read twice.
        yield from cells[_columns(cells.columns)["timestamp"]].drop_nulls().unique(maintain_order=True)


def _zone(timezone: tzinfo | str) -> tzinfo:
    try:
        return ZoneInfo(timezone) if isinstance(timezone, str) else timezone
    except ZoneInfoNotFoundError, ValueError, OSError:
        raise UserError(f"unknown time zone {timezone!r}; name one such as Asia/Tokyo") from None


def _columns(names: list[str]) -> dict[str, str]:
    """The column that holds each term."""
    plain = {plain_name(name): name for name in names}
    return {term: plain[alias] for term, aliases in TERMS.items() for alias in aliases[::-1] if alias in plain}


def _is_header(names: list[str]) -> bool:
    return "creative_id" in _columns(names)


def _lacks_ids(cells: pl.DataFrame) -> bool:
    return "impression_id" not in _columns(cells.columns)


def _whole(texts: pl.Series) -> pl.Series:
    """Whole numbers without the ".0" that a data frame gives a column with gaps."""
    padded = texts.str.ends_with(".0").any() or texts.str.ends_with(".00").any()
    return texts.str.replace(r"^(-?\d+)\.00?$", "$1") if padded else texts


class _Chunk:
    def __init__(self, path: Path, cells: pl.DataFrame) -> None:
        self.path = path
        self.cells = cells
        self.columns = _columns(cells.columns)

    def normalised(self, dates: Dates, stem: str, labels: bool | None) -> pl.DataFrame:
        terms = {
            "impression_id": stem + "-" + self.cells[LINE].cast(pl.String)
            if _lacks_ids(self.cells)
            else self._id("impression_id", required=True),
            "creative_id": self._id("creative_id", required=True),
            "timestamp": self._micros(dates),
            **{name: self._id(name) for name in USER_COLUMNS},
            "width": self._pixels("width"),
            "height": self._pixels("height"),
        }
        terms["device_id"] = terms["device_id"].replace(UNKNOWN_DEVICE, None)
        if labels and "click" not in self.columns:
            raise UserError(f"{self.path}: no click column, so there is nothing to learn from")
        if labels is not False and "click" in self.columns:
            terms["click"] = self._clicks()
        others = [name for name in self.cells.columns if name not in (LINE, *self.columns.values())]
        context = [name for name in others if not NOT_CONTEXT.fullmatch(plain_name(name))]
        if len(context) > MAX_CONTEXT_FIELDS:
            raise UserError(f"{self.path}: more than {MAX_CONTEXT_FIELDS} context columns")
        return pl.DataFrame(terms | {name: self.cells[name] for name in context})

    def _text(self, term: str, required: bool = False) -> pl.Series:
        if term not in self.columns:
            return pl.repeat(None, len(self.cells), dtype=pl.String, eager=True)
        texts = self.cells[self.columns[term]]
        if required:
            self._refuse(term, texts.is_null(), "is empty")
        elif (missing := texts.is_in(MISSING)).any():
            texts = texts.set(missing.fill_null(False), None)
        return _whole(texts)

    def _id(self, term: str, required: bool = False) -> pl.Series:
        ids = self._text(term, required)
        if (ids.str.len_bytes() > MAX_ID_LENGTH).any():
            self._refuse(term, ids.str.len_chars() > MAX_ID_LENGTH, f"is longer than {MAX_ID_LENGTH} characters")
        return ids

    def _pixels(self, term: str) -> pl.Series:
        texts = self._text(term)
        pixels = texts.cast(pl.UInt16, strict=False)
        self._refuse(term, pixels.is_null() & texts.is_not_null(), f"is not a whole number up to {MAX_PIXELS}")
        return pixels.cast(pl.Int32)

    def _clicks(self) -> pl.Series:
        texts = self.cells[self.columns["click"]]
        if not texts.has_nulls() and ((clicks := texts == "1") | (texts == "0")).all():
            return clicks
        texts = self._text("click", required=True).str.to_lowercase()
        clicks = texts.replace_strict(CLICKS, default=None, return_dtype=pl.Boolean)
        self._refuse("click", clicks.is_null(), "is neither 0 nor 1")
        return clicks

    def _micros(self, dates: Dates) -> pl.Series:
        texts = self._text("timestamp", required=True)
        distinct = texts.drop_nulls().unique(maintain_order=True).to_list()
        try:
            micros = dates.micros(distinct)
        except DateError as error:
            self._fail("timestamp", texts == error.text, str(error))
        return texts.replace_strict(distinct, micros, return_dtype=pl.Int64) if distinct else texts.cast(pl.Int64)

    def _refuse(self, term: str, wrong: pl.Series, fault: str) -> None:
        if wrong.any():
            self._fail(term, wrong, fault)

    def _fail(self, term: str, wrong: pl.Series, fault: str) -> NoReturn:
        column = self.columns[term]
        row = self.cells.filter(wrong).row(0, named=True)
        value = "the value" if row[column] is None or term in USER_COLUMNS else repr(row[column][:40])
        raise UserError(f"{self.path}: line {row[LINE]}, column {column}: {value} {fault}")

"""Turns a grid's cells into kikime's columns of text, and refuses those that a spreadsheet has damaged."""

import polars as pl

from model.tables.account import refuse
from model.tables.columns import ATTRIBUTES, COUNTS, TEXTS
from model.tables.export import GUARDED
from model.tables.grid import Grid, cell_name
from schemas.errors import UserError

DASHES = ["--", "-", "—", "–", "－", "―", "－－"]

_SPREADSHEET_ERRORS = ["#NAME?", "#REF!", "#VALUE!", "#DIV/0!", "#NUM!", "#N/A", "#ERROR!"]
_GENDERS = {
    "all": "all, both, any, unknown, undetermined, すべて, 全て, 全員, 男女, 指定なし, 不明",
    "female": "female, females, f, woman, women, 女性, 女",
    "male": "male, males, m, man, men, 男性, 男",
}
_GENDER_OF = {word: gender for gender, words in _GENDERS.items() for word in words.split(", ")}
_EXCEL_DIGITS = 15
_REMEDY = "export the report again, and open it only with that column formatted as text"


def name_cells(grid: Grid, positions: dict[str, list[int]]) -> pl.DataFrame:
    """The grid's cells, and beside them each of kikime's columns: null where it is empty. Counts stay as written."""
    named = {name: pl.lit(None, pl.String) for name in ("creative_id", *TEXTS, *ATTRIBUTES, *COUNTS, "date")}
    for name, found in positions.items():
        cells = [pl.col(cell_name(position)).str.strip_chars("\0").str.strip_chars() for position in found]
        if name in TEXTS or name in ATTRIBUTES:
            cells = list(map(_composed, cells))
        # In a plain list of drafts, every line is somebody's draft.
        literal = name == "title" and len(found) == 1 and "impressions" not in positions
        texts = [cell.replace("" if literal else ["", *DASHES], None) for cell in cells]
        named[name] = cells[0] if name in COUNTS else texts[0]
        if len(texts) > 1:
            parts = pl.concat_list(texts).list.drop_nulls().list.unique(maintain_order=True)
            named[name] = parts.list.join(" ").replace("", None)
    return grid.cells.lazy().with_columns(**named).collect()


def check_cells(rows: pl.DataFrame, grid: Grid, positions: dict[str, list[int]]) -> pl.DataFrame:
    """Settles the spelling of ids and genders, and takes off the marks that kept text from a spreadsheet."""
    for name in ("creative_id", *TEXTS, *ATTRIBUTES):
        if name not in positions:
            continue
        for cell in map(cell_name, positions[name]):
            refuse(
                rows,
                pl.col(cell).is_in(_SPREADSHEET_ERRORS),
                f"{name} is {{{cell}}}, a spreadsheet's error in place of the text: {_REMEDY}",
            )
        if name.endswith("_id"):
            _refuse_rounded_ids(rows, name, grid.stores_doubles)
            rows = rows.with_columns(_plain_ids(rows[name]))
        if rows[name].str.starts_with("'").any():
            guarded = pl.col(name).str.contains(f"^'{GUARDED}")
            rows = rows.with_columns(pl.when(guarded).then(pl.col(name).str.slice(1)).otherwise(name))
    gender = pl.col("target_gender").str.normalize("NFKC").str.to_lowercase()
    refuse(rows, ~gender.is_in(list(_GENDER_OF)), "target_gender is {target_gender}, not all, female or male")
    return rows.with_columns(gender.replace(_GENDER_OF))


def _composed(text: pl.Expr) -> pl.Expr:
    """Joins the accents that macOS stores apart. Other text is spared, since NFC also swaps some kanji in names."""
    apart = pl.when(text.str.contains("[\u0300-\u036f\u3099\u309a]")).then(text)
    return apart.str.normalize("NFC").fill_null(text)


def _plain_ids(ids: pl.Series) -> pl.Series:
    if ids.str.starts_with('="').any():
        ids = ids.str.replace(r'^="([^"]+)"$', "$1")
    # A data frame writes whole numbers as 7.0 once their column has a gap.
    return ids.str.strip_suffix(".0") if ids.str.contains(r"^\d+\.0$").all() else ids


def _refuse_rounded_ids(rows: pl.DataFrame, name: str, stores_doubles: bool) -> None:
    refuse(
        rows,
        pl.col(name).str.contains(r"^\d([.,]\d+[eE]\+?|[eE]\+)\d\d$"),
        f"{name} is {{{name}}}, an id that a spreadsheet has rounded: {_REMEDY}",
    )
    # Written out in full, a rounded id only shows by its last digits. It takes several to rule out chance.
    long_ids = rows[name].filter(rows[name].str.contains(r"^[1-9][0-9]{15,39}(\.0)?$")).str.strip_suffix(".0")
    if all(map(_may_be_rounded, long_ids)):
        lost = sum(len(text) - _EXCEL_DIGITS for text in (long_ids.unique() if long_ids.n_unique() > 1 else long_ids))
        if lost >= (3 if stores_doubles else 6):
            raise UserError(f"{name} holds ids such as {long_ids[0]} that a spreadsheet has rounded: {_REMEDY}")


def _may_be_rounded(digits: str) -> bool:
    double = float(digits)
    shortest = f"{double!r}".partition("e")[0].replace(".", "").rstrip("0")
    is_double = double > 2**53 and (int(double) == int(digits) or digits.rstrip("0") == shortest)
    return is_double or not digits[_EXCEL_DIGITS:].strip("0")

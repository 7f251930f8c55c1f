import csv
import gzip
import io
import unicodedata
from datetime import date
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter

from model.tables.grid import MAX_BYTES
from model.tables.reader import Row, read_table
from schemas.creatives import Creative, Totals
from schemas.errors import UserError

REPORTS = Path(__file__).with_name("reports")
CLEAN = (REPORTS / "clean.csv").read_text(encoding="utf-8")
CELLS = [[*row[:4], *map(int, row[4:])] if n else row for n, row in enumerate(csv.reader(io.StringIO(CLEAN)))]
FRAME = pl.DataFrame(CELLS[1:], CELLS[0], orient="row").cast({"creative_id": pl.UInt64})


def workbook(**sheets):
    data = io.BytesIO()
    with xlsxwriter.Workbook(data, {"default_date_format": "m/d/yy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                for position, cell in enumerate(row):
                    if str(cell).startswith("#"):
                        sheet.write_formula(number, position, "=NA()", value=cell)
                    else:
                        sheet.write(number, position, cell)
    return data.getvalue()


def parquet(frame):
    data = io.BytesIO()
    frame.write_parquet(data)
    return data.getvalue()


def test_the_clean_report_reads_as_written(read):
    rows = read(CLEAN).rows
    assert rows[2] == Row(
        Creative(
            "9000000000000000103",
            "夜ごはん",
            "-5分で完成 ひとり分の献立",
            "管理栄養士が監修した作り置きレシピを毎日お届け",
        ),
        Totals(1500, 12, 1),
    )
    assert rows[1].creative.description == '累計300万人が夢中になった"あの一問"を解けますか'
    assert (len(rows), rows[3].creative.description, rows[3].totals) == (4, None, Totals(0, 0, 0))


@pytest.mark.parametrize("path", sorted(REPORTS.iterdir()), ids=lambda path: path.name)
def test_each_platforms_report_reads_as_the_clean_one(read, path):
    assert read_table(path).rows == read(gzip.compress(path.read_bytes())).rows == read(CLEAN).rows


SAVED = {
    "xlsx": workbook(ads=CELLS),
    "xlsx with notes and a title": workbook(notes=[["See the next sheet"]], ads=[["Q4"], [], *CELLS]),
    "Parquet": parquet(FRAME),
    "JSON Lines": FRAME.write_ndjson(),
    "JSON array": FRAME.write_json(),
    "gzipped JSON Lines": gzip.compress(FRAME.write_ndjson().encode()),
    "TSV": FRAME.write_csv(separator="\t"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "sep line": "sep=;\n" + FRAME.write_csv(separator=";"),
    "big-endian UTF-16": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "decomposed": unicodedata.normalize("NFD", CLEAN),
    "padded with NUL": CLEAN.replace("パズル,", "パズル\0\0,"),
    "header repeated": CLEAN + CLEAN,
}


@pytest.mark.parametrize("name", SAVED)
def test_each_way_of_saving_reads_the_same(read, name):
    assert read(SAVED[name]).rows == read(CLEAN).rows


@pytest.mark.parametrize(
    ("title", "encoding"),
    [
        ("Soë Göfô-Riçbärü", "utf-8"),
        ("عرض خاص", "utf-8"),
        ("🔥🔥🔥 50%OFF", "utf-8"),
        ("\ufa19田の店", "utf-8"),
        ("【公式】SoftBank光", "cp932"),
        ("お得な6か月分無料プラン実施中", "cp932"),
        ("医療脱毛おすすめ最新版5選", "euc-jp"),
        ("Don’t miss our café", "cp1252"),
    ],
)
def test_even_one_short_title_is_decoded_right(read, title, encoding):
    assert read(f"title,impressions,clicks\n{title},1000,10\n".encode(encoding)).rows[0].creative.title == title


def test_a_list_of_drafts_keeps_commas_dashes_and_repeats(read):
    rows = read("title\nFast, cheap; good\n--\nTotal\nTotal\n").rows
    assert [row.creative.title for row in rows] == ["Fast, cheap; good", "--", "Total", "Total"]
    assert len({row.creative.creative_id for row in rows}) == 4


@pytest.mark.parametrize("title", ["None", "null", "N/A", "nan"])
def test_a_title_that_looks_like_no_value_is_text(read, title):
    for content in (workbook(ads=[["title"], [title]]), f"title,genre\n{title},a\n"):
        assert read(content).rows[0].creative.title == title


def test_a_workbooks_numbers_and_dates_are_read(read):
    header = ["Day", "Ad ID", "title", "impressions", "clicks", "conversions", "CTR"]
    rows = [
        [date(2027, 1, 2), 123456789012345, "New", 12_000_000_000, 7, 0.25, "#DIV/0!"],
        [date(2026, 12, 31), 123456789012345, "Old", 50, 1, 0, 0.02],
    ]
    (row,) = read(workbook(ads=[header, *rows])).rows
    assert (row.creative.creative_id, row.creative.title) == ("123456789012345", "New")
    assert row.totals == Totals(12_000_000_000, 7, 0.25)


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        (["1", "A", "#NAME?", 10, 1], "row 3: title is '#NAME\\?'"),
        (["1", "A", "B", 10, "#N/A"], "row 3: clicks is '#N/A'"),
        ([9000000000000000101, "A", "B", 10, 1], "rounded"),
    ],
)
def test_cells_that_excel_has_damaged_are_refused(read, row, problem):
    header = ["Ad ID", "Headline 1", "Headline 2", "impressions", "clicks"]
    with pytest.raises(UserError, match=problem):
        read(workbook(ads=[header, ["2", "C", "D", 10, 1], row]))


def test_one_of_several_sheets_of_ads_must_be_chosen(read):
    book = workbook(May=CELLS, June=CELLS[:2])
    with pytest.raises(UserError, match="'May', 'June' with --sheet"):
        read(book)
    assert len(read(book, sheet="June").rows) == 1


def test_a_list_of_headlines_is_joined(read):
    frame = pl.DataFrame({"title": [["Buy", None, "", "now"]]})
    assert {read(content).rows[0].creative.title for content in (parquet(frame), frame.write_ndjson())} == {"Buy now"}


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (b"", "the file is empty"),
        ("title,clicks\n", "no row under the header has a title"),
        ("title,impressions,clicks\nA,5,1\nFast, cheap,5,1\nB,5,1\n", "row 3 has 4 cells under 3 headers"),
        ('title,genre\n"A,b\nC,d\n', "row 2: .* must end with one"),
        ('{"title": "A"}\n{"title": \n', "row 2"),
        (gzip.compress(CLEAN.encode())[:-20], "gzip file is damaged"),
        (SAVED["xlsx"][:-200], "cannot be opened as a workbook"),
        (SAVED["Parquet"][:-20], "Parquet file is damaged"),
        ("title" + ",x" * 2000 + "\nA\n", "the limit is 2,000"),
        ("title,genre\n" + "a" * 10_001 + ",b\n", "row 2: title: .*10000"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_an_unreadable_file_is_refused_with_the_cause(read, content, problem):
    with pytest.raises(UserError, match=problem):
        read(content)


def test_a_missing_or_huge_file_is_refused(tmp_path):
    with pytest.raises(UserError, match=r"absent\.csv: No such file"):
        read_table(tmp_path / "absent.csv")
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(UserError, match="more than 512 MB"):
        read_table(tmp_path / "huge.csv")

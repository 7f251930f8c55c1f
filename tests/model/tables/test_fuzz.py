"""Whatever the file, the reader gives sound rows or one clear line."""

import csv
import gzip
import io
import random
from pathlib import Path

import polars as pl
import pytest

from schemas.errors import UserError

REPORTS = sorted(Path(__file__).with_name("reports").iterdir())
SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.long) for seed in range(1, 11))]
HEADERS = ["Ad ID", "Campaign", "Headline 2", "description", "Gender", "conversions", "Day", "Device", "", "{x}", "^a$"]
ODD = ["", " ", "--", "Total", "合計", "n/a", "0", "1,000", "2.5", "1e15", "٣", "7.0", '="7"', "'=", "{", '"', "a\nb"]
USUAL = {
    "Ad ID": ["1", "2", "9000000000000000101"],
    "Gender": ["女性", "male"],
    "Day": ["2027-01-01", "2027-01-02", "2027-01-03"],
    "impressions": ["100", "2500"],
    "clicks": ["0", "3"],
    "conversions": ["0", "4.5"],
}


def is_read(read, content, **options):
    try:
        table = read(content, **options)
    except UserError as error:
        assert "\n" not in str(error)
        return False
    assert all("\n" not in line for line in table.account.lines())
    for row in table.rows:
        assert row.creative.creative_id and row.creative.title.strip()
        assert row.totals is None or 0 <= row.totals.clicks <= row.totals.impressions
    return True


def samples():
    frame, parquet, workbook = pl.read_csv(REPORTS[0], infer_schema=False), io.BytesIO(), io.BytesIO()
    frame.write_parquet(parquet, compression="uncompressed")
    frame.write_excel(workbook)
    texts = [path.read_bytes() for path in REPORTS] + [frame.write_ndjson().encode()]
    return [*texts, gzip.compress(texts[0], mtime=0), parquet.getvalue(), workbook.getvalue()]


@pytest.mark.parametrize("seed", SEEDS)
def test_damaged_bytes_give_rows_or_a_clear_error(read, seed):
    generator, outcomes = random.Random(seed), set()
    for sample in samples() * 12:
        data = bytearray(sample)
        for _ in range(generator.randint(1, 3)):
            start = generator.randrange(len(data))
            new = generator.choice([generator.randbytes(1), b'"', b",", b"\n", b"\r", b"\0"])
            data[start : start + generator.choice([0, 1, 1, 1, 30])] = new
        outcomes.add(is_read(read, bytes(data)))
    assert outcomes == {True, False}


@pytest.mark.parametrize("seed", SEEDS)
def test_odd_cells_give_rows_or_a_clear_error(read, seed):
    generator, outcomes = random.Random(seed), set()
    for _ in range(100):
        header = ["title", "impressions", "clicks", *generator.sample(HEADERS, generator.randint(0, 6))]
        oddness = generator.choice([0.05, 0.15, 0.6])
        rows = [
            [generator.choice(ODD if generator.random() < oddness else USUAL.get(name, "AAAB")) for name in header]
            for _ in range(generator.randint(1, 6))
        ]
        text = io.StringIO()
        csv.writer(text, delimiter=generator.choice(",;\t")).writerows([header, *rows])
        as_json = pl.DataFrame(rows, header, orient="row").write_ndjson()
        content = generator.choice([text.getvalue(), text.getvalue(), as_json.replace(':""', ":null")])
        outcomes.add(is_read(read, content, counts=generator.choice([None, None, "cumulative"])))
    assert outcomes == {True, False}

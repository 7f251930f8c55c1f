import csv
import io
import random

import pytest

from model.tables.export import write_csv

CHANGED_BY_EXCEL = [
    *("=1+1", "+81 3 1234", "-5分で完成", "@home", "＝1+1", " =1+1", "'=1+1"),
    *("9000000000000000101", "007", "1/2", "3-4", "1E5", "50%", "12:30", "3月4日", "Mar 5", "TRUE"),
]


def exported(header, rows):
    stream = io.BytesIO()
    write_csv(header, rows, stream)
    return stream.getvalue()


def test_excel_gets_a_byte_order_mark_quoted_text_and_bare_numbers():
    data = exported(["名", "n"], [['a;"b"', -1.5], [None, 12], ["c", float("nan")]])
    assert data == '\ufeff"名","n"\r\n"a;""b""",-1.5\r\n"",12\r\n"c",""\r\n'.encode()


@pytest.mark.parametrize("text", [*CHANGED_BY_EXCEL, "\t=1+1", "\r=1+1", "#N/A"])
def test_text_that_excel_would_run_or_change_stands_behind_an_apostrophe(text):
    assert exported(["title"], [[text]]).decode("utf-8-sig") == f'"title"\r\n"\'{text}"\r\n'


@pytest.mark.parametrize(
    "text", ["5 minute meals", "2027年版", "'Tis the season", "a=b", "42", "1." + " " * 9000 + "x"]
)
def test_other_text_is_written_as_it_is(text):
    assert exported(["title"], [[text]]).decode("utf-8-sig") == f'"title"\r\n"{text}"\r\n'


def test_no_cell_starts_a_formula_and_every_text_reads_back(read):
    generator = random.Random(0)
    texts = ["".join(generator.choices("=+-@'\",;\t\n 1.ea広", k=generator.randint(1, 6))) for _ in range(3000)]
    texts = [text.strip() for text in texts + CHANGED_BY_EXCEL if text.strip()]
    data = exported(["creative_id", "title"], [(str(9 * 10**18 + n), text) for n, text in enumerate(texts, 1)])
    cells = [cell for row in csv.reader(io.StringIO(data.decode("utf-8-sig"), newline="")) for cell in row]
    assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]
    creatives = [row.creative for row in read(data).rows]
    assert [creative.title for creative in creatives] == texts
    assert creatives[0].creative_id == "9000000000000000001"

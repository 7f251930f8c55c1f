import json

import click
import pytest
from click.testing import CliRunner

from schemas.errors import UserError
from workers.cli.tables import print_rows, table_argument


@click.command()
@table_argument
def show(table):
    print_rows(table.rows)


def run(path, content, *options):
    path.write_text(content, encoding="utf-8")
    return CliRunner().invoke(show, [str(path), *options], catch_exceptions=False)


def test_rows_go_to_stdout_as_a_table_and_the_account_to_stderr(tmp_path):
    options = ["--column", "title=A", "--column", "title=B"]
    result = run(tmp_path / "a.csv", "A,B,impressions,clicks\n買う,now,10,1\n", *options)
    row = json.loads(result.stdout)
    assert (row["title"], row["impressions"], row["clicks"], row["conversions"]) == ("買う now", 10, 1, None)
    assert "Read 1 creative from" in result.stderr
    assert "title = 'A' + 'B'" in result.stderr
    assert run(tmp_path / "b.jsonl", result.stdout).stdout == result.stdout


def test_a_column_option_needs_a_name_and_a_header(tmp_path):
    with pytest.raises(UserError, match="NAME=HEADER"):
        run(tmp_path / "a.csv", "title\nA\n", "--column", "Slogan")

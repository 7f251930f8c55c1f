"""The TABLE argument that the `creatives` commands share."""

import functools
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from schemas.errors import UserError

if TYPE_CHECKING:
    from model.tables.reader import Row

_PARAMETERS = [
    click.argument("table", type=click.Path(path_type=Path, readable=False)),
    click.option(
        "--column",
        "columns",
        metavar="NAME=HEADER",
        multiple=True,
        help="Read a column from this header, as in title=Slogan. Repeat it to join texts; NAME= ignores a column.",
    ),
    click.option("--sheet", metavar="NAME", help="The sheet to read, if several hold ads."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, if the numbers fit both."),
    click.option(
        "--counts",
        type=click.Choice(["daily", "cumulative"]),
        help="Whether a creative's dated rows add up or are running totals, if that is in doubt.",
    ),
]


def table_argument(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds TABLE and its options. The command gets the Table as `table`, once its account is on standard error."""

    @functools.wraps(command)
    def with_table(
        *args: Any,
        table: Path,
        columns: tuple[str, ...],
        sheet: str | None,
        decimal: str | None,
        counts: Any,
        **rest: Any,
    ) -> Any:
        from model.tables.reader import read_table

        read = read_table(table, _parse_columns(columns), sheet=sheet, decimal=decimal, counts=counts)
        creatives = f"{len(read.rows):,} creative{'s' * (len(read.rows) != 1)}"
        click.echo(f"Read {creatives} from {click.format_filename(table)} ({read.account.format})", err=True)
        for line in read.account.lines():
            click.echo(f"  {line}", err=True)
        return command(*args, table=read, **rest)

    decorated: Callable[..., Any] = with_table
    for parameter in reversed(_PARAMETERS):
        decorated = parameter(decorated)
    return decorated


def print_rows(rows: Iterable[Row]) -> None:
    """Prints each creative as one JSON object under kikime's own column names, which is itself a TABLE."""
    import msgspec

    from model.tables.columns import COUNTS

    asdict, no_totals = msgspec.structs.asdict, dict.fromkeys(COUNTS)
    records = [asdict(row.creative) | (asdict(row.totals) if row.totals else no_totals) for row in rows]
    for record in records:
        del record["placeholder"]
    stdout = click.get_binary_stream("stdout")
    stdout.write(msgspec.json.Encoder().encode_lines(records))
    stdout.flush()


def _parse_columns(options: Iterable[str]) -> dict[str, list[str]]:
    columns: dict[str, list[str]] = {}
    for option in options:
        name, equals, header = option.partition("=")
        if not equals:
            raise UserError(f"--column takes NAME=HEADER, as in title=Slogan, not {option!r}")
        columns.setdefault(name.strip(), []).append(header.strip())
    return columns

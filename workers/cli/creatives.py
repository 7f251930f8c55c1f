"""`kikime creatives`, and its `import`."""

from datetime import UTC, datetime, time, timedelta
from typing import TYPE_CHECKING

import click

from schemas.errors import UserError
from workers.cli.creative_model import evaluate, predict, train
from workers.cli.options import KAFKA, settings_options, yes_option
from workers.cli.tables import print_rows, table_argument
from workers.settings import Settings

if TYPE_CHECKING:
    from model.tables.reader import Table


@click.group(commands=[train, predict, evaluate])
def creatives() -> None:
    """Import reports, and train, try or evaluate the creative model on a table."""


@creatives.command("import")
@table_argument
@click.option(
    "--until", metavar="TIME", help="The end of the report: a time, or a date for that day's end. [default: now]"
)
@click.option("--dry-run", is_flag=True, help="Print each creative as read, and send nothing.")
@settings_options(*KAFKA, "timezone")
@yes_option
def import_(settings: Settings, table: Table, until: str | None, dry_run: bool, yes: bool) -> None:
    """Load past creatives and their totals. An import replaces a creative's earlier one."""
    end = _end_of_report(until, settings)
    if dry_run:
        print_rows(table.rows)
        return
    import msgspec

    from schemas.creatives import Imported, ImportMessage
    from workers.broker.bulk import Messages, send_all

    # A list of drafts may name a creative twice, and then the last stands.
    rows = {
        row.creative.creative_id.encode(): msgspec.json.encode(
            ImportMessage(
                row.creative, Imported(*msgspec.structs.astuple(row.totals), until=end) if row.totals else None
            )
        )
        for row in table.rows
    }
    send_all(settings, ["imports"], [Messages("imports", list(rows.values()), list(rows))], yes)
    click.echo(f"Imported {len(rows):,} creatives, with totals until {end:%Y-%m-%d %H:%M:%S %Z}.", err=True)


def _end_of_report(text: str | None, settings: Settings) -> datetime:
    now = datetime.now(UTC).replace(microsecond=0)
    if not text:
        return now
    try:
        end = datetime.fromisoformat(text)
    except ValueError:
        raise UserError("--until takes a date or a time, such as 2026-12-31 or 2026-12-31T18:00+09:00") from None
    end = end if end.tzinfo else end.replace(tzinfo=settings.timezone)
    if end > now:
        raise UserError("--until lies in the future, so events until then would not count as evidence")
    is_date = end.time() == time() and len(text) <= len("2026-12-31")
    return min(end + timedelta(days=is_date), now)

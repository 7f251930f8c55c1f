"""`kikime send`."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import click

from workers.cli.options import KAFKA, settings_options, yes_option
from workers.settings import EVENTS, Settings


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--type", "role", type=click.Choice(["creatives", *EVENTS]), help="What every line of JSON is.")
@settings_options(*KAFKA, "feed", "timezone")
@yes_option
def send(settings: Settings, files: tuple[Path, ...], role: str | None, yes: bool) -> None:
    """Publish JSON Lines of messages, or a log in Avazu's columns. Sending a file twice counts it once.

    Without --type, a line's `type` field says what it is, or else the file's name (clicks.jsonl), or else its fields.
    """
    from workers.broker.bulk import Messages, send_all
    from workers.sending.files import open_source

    sources = [open_source(settings, path, role) for path in files]
    sent: Counter[str] = Counter()

    def lots() -> Iterator[Messages]:
        for source in sources:
            for lot in source.lots():
                yield lot
                sent[lot.role] += len(lot.values)

    send_all(settings, sorted({role for source in sources for role in source.roles}), lots(), yes)
    click.echo(
        f"Sent {', '.join(f'{count:,} {name}' for name, count in sent.items() if count) or 'nothing'}.", err=True
    )

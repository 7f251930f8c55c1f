"""`kikime dead-letters`."""

from collections import Counter
from pathlib import Path
from typing import Any

import click

from workers.cli.options import KAFKA, settings_options, yes_option
from workers.settings import Settings


class _ListByDefault(click.Group):
    def parse_args(self, context: click.Context, arguments: list[str]) -> list[str]:
        named = arguments and (arguments[0] in context.help_option_names or not arguments[0].startswith("-"))
        return super().parse_args(context, arguments if named else ["list", *arguments])


@click.group("dead-letters", cls=_ListByDefault)
def dead_letters() -> None:
    """See the messages that could not be read, and send mended ones again."""


@dead_letters.command("list")
@click.option(
    "--format",
    "form",
    type=click.Choice(["table", "jsonl"]),
    default="table",
    show_default=True,
    help="jsonl includes each message, which may hold personal data, as `value`.",
)
@click.option("--reason", default="", help="Only those whose reason contains this.")
@settings_options(*KAFKA)
def list_(settings: Settings, form: str, reason: str) -> None:
    """Each dead letter once, with where it came from and why."""
    from workers.broker.letters import editable, read_letters
    from workers.cli.printing import table_text

    letters = [letter for letter in read_letters(settings) if reason in letter.reason]
    if not letters:
        click.echo("There are no dead letters.", err=True)
    elif form == "jsonl":
        click.get_binary_stream("stdout").writelines(editable(letter) + b"\n" for letter in letters)
    else:
        rows = [(letter.topic, letter.partition, letter.offset, letter.reason) for letter in letters]
        click.echo(table_text(("Topic", "Partition", "Offset", "Reason"), rows, right=(1, 2)))


@dead_letters.command()
@settings_options(*KAFKA)
def group(settings: Settings) -> None:
    """How many there are for each reason, most first."""
    import re

    from workers.broker.letters import read_letters
    from workers.cli.printing import table_text

    counts: Counter[Any] = Counter((e.topic, re.sub(r" \(byte \d+\)", "", e.reason)) for e in read_letters(settings))
    click.echo(table_text(("Count", "Topic", "Reason"), [(n, *why) for why, n in counts.most_common()], right=[0]))


@dead_letters.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@settings_options(*KAFKA, "feed", "timezone")
@yes_option
def resend(settings: Settings, file: Path, yes: bool) -> None:
    """Send the lines of `list --format jsonl`, with `value` mended, back to their topics."""
    from workers.broker.bulk import send_all
    from workers.sending.mended import read_mended

    lots = read_mended(settings, file)
    send_all(settings, [lot.role for lot in lots], lots, yes)
    click.echo(f"Sent {sum(len(lot.values) for lot in lots):,} messages again.", err=True)

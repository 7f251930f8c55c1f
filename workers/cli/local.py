"""`kikime local`."""

import signal
from contextlib import suppress
from pathlib import Path

import click

from workers.cli.options import TOPIC_NAMES, settings_options
from workers.settings import Settings


@click.command()
@click.option("--dir", "directory", type=Path, required=True, help="Where the servers keep their data and logs.")
@settings_options(*TOPIC_NAMES, "cache")
def local(settings: Settings, directory: Path) -> None:
    """Run Kafka and Redis on free loopback ports, without Docker."""
    from workers.local.stack import local_servers

    with suppress(KeyboardInterrupt), local_servers(directory, settings) as variables:
        click.echo("\n".join(f"{name}={value}" for name, value in variables.items()))
        click.echo("Export these in the shells that run kikime. Ctrl-C stops the servers.", err=True)
        while True:
            signal.pause()

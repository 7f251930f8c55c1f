"""`kikime serve`."""

from pathlib import Path

import click

from workers.cli.options import HTTP, KAFKA, REDIS, TEXT, settings_options
from workers.settings import Settings


@click.command()
@click.option(
    "--model", type=click.Path(path_type=Path), metavar="DIR", help="Serve the models in DIR, with no Kafka or Redis."
)
@settings_options(*HTTP, "token", *REDIS, *KAFKA, *TEXT, "timezone", "feed_timeout")
def serve(settings: Settings, model: Path | None) -> None:
    """Serve the analysts' page and the prediction API."""
    from workers.api.process import run_serve

    run_serve(settings, model)

"""`kikime demo`."""

import click

from workers.cli.options import settings_options
from workers.settings import Settings


@click.command()
@click.option("--keep", is_flag=True, help="Keep the page and the servers running afterwards, until Ctrl-C.")
@settings_options("encoder", "cache")
def demo(settings: Settings, keep: bool) -> None:
    """Run the whole pipeline on simulated Japanese ads, for about a minute.

    The word-level model is used unless --encoder names another, so that no encoder has to be downloaded.
    """
    from workers.demo import run_demo

    run_demo(settings, keep)

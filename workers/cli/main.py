"""The entry point: finds the command, and turns a user's mistake into one line and exit status 2."""

import sys

import click

from schemas.errors import UserError


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(package_name="kikime")
def kikime() -> None:
    """Predict how well ad creatives perform, and keep the estimates right as results stream in."""


def main() -> None:
    try:
        kikime()
    except UserError as error:
        click.echo(f"kikime: {error}", err=True)
        sys.exit(2)

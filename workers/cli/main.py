"""The entry point: finds the command, and turns a user's mistake into one line and exit status 2."""

import sys

import click

from schemas.errors import UserError
from workers.cli.creatives import creatives
from workers.cli.dead_letters import dead_letters
from workers.cli.demo import demo
from workers.cli.impressions import impressions
from workers.cli.local import local
from workers.cli.models import models
from workers.cli.scores import scores
from workers.cli.send import send
from workers.cli.serve import serve
from workers.cli.services import trainer, worker
from workers.cli.state import state, users

COMMANDS = [
    demo,
    local,
    worker,
    trainer,
    serve,
    send,
    scores,
    creatives,
    impressions,
    models,
    dead_letters,
    state,
    users,
]


@click.group(commands=COMMANDS, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(package_name="kikime")
def kikime() -> None:
    """Predict how well ad creatives perform, and keep the estimates right as results stream in."""


def main() -> None:
    try:
        sys.exit(kikime(prog_name="kikime", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(2)
    except (UserError, click.ClickException) as error:
        click.echo(f"kikime: {error.format_message() if isinstance(error, click.ClickException) else error}", err=True)
        sys.exit(2)
    except click.Abort:
        sys.exit(130)


if __name__ == "__main__":
    main()

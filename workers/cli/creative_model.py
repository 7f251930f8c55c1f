"""`kikime creatives train`, `predict` and `evaluate`: the creative model on tables, with no server."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from schemas.errors import UserError
from workers.cli.options import TEXT, settings_options
from workers.cli.tables import table_argument
from workers.settings import Settings

if TYPE_CHECKING:
    from model.creatives.reader import Progress, TextReader
    from model.evidence import Examples
    from model.tables.reader import Table


@click.command()
@click.option("--out", required=True, type=click.Path(path_type=Path), metavar="DIR", help="Where to save the model.")
@settings_options(*TEXT)
@table_argument
def train(table: "Table", out: Path, settings: Settings) -> None:
    """Train the creative model on the results in TABLE."""
    from model.creatives.training import train_model

    examples = _examples(table)
    with _progress_bars() as stage:
        model = train_model(examples, _reader(settings), stage=stage).model
    model.save(out)
    for name, fact in model.describe().items():
        click.echo(f"{name.replace('_', ' ').capitalize()}: {fact}", err=True)
    click.echo(f"Saved in {out}", err=True)


@click.command()
@click.option("--model", required=True, type=click.Path(path_type=Path), metavar="DIR", help="What `train` saved.")
@settings_options(*TEXT)
@table_argument
def predict(table: "Table", model: Path, settings: Settings) -> None:
    """Print a score message for each creative in TABLE, in order, as JSON Lines."""
    import msgspec

    from model.creatives.predictor import CreativeModel
    from model.estimates.examples import ledger_of
    from model.estimates.scoring import score_account

    loaded = CreativeModel.load(model, _reader(settings))
    ledger = ledger_of([(row.creative, row.totals) for row in table.rows])
    with _progress_bars() as stage:
        predictions = loaded.predict([row.creative for row in table.rows], progress=stage("Predicting"))
    for entry, prediction in zip(ledger.entries, predictions, strict=True):
        entry.prediction = prediction
    scores = score_account(ledger, model.resolve().name)
    click.echo(msgspec.json.Encoder().encode_lines(scores), nl=False)


@click.command()
def evaluate() -> None:
    """Compare the default model with those of Kitada et al. on TABLE, by cross-validation."""
    raise UserError("evaluate is not written yet")


def _reader(settings: Settings) -> "TextReader":
    from model.creatives.reader import TextReader

    return TextReader(settings.encoder, settings.user_dictionary, settings.cache)


def _examples(table: "Table") -> "Examples":
    from model.estimates.examples import ledger_of, training_examples
    from model.estimates.levels import Levels

    if not any(row.totals for row in table.rows):
        raise UserError("The table has no results to learn from: it needs impressions and clicks.")
    # A table has no banner sizes or delays to correct for.
    return training_examples(ledger_of([(row.creative, row.totals) for row in table.rows]), Levels())


@contextmanager
def _progress_bars() -> Iterator[Callable[[str], "Progress"]]:
    """Gives a function that starts a bar on standard error, and returns how to move it."""
    from rich.console import Console
    from rich.progress import Progress as Bars

    with Bars(console=Console(stderr=True), redirect_stdout=False) as bars:

        def stage(name: str) -> "Progress":
            task = bars.add_task(name, visible=False)
            return lambda done, total: bars.update(task, completed=done, total=total, visible=True)

        yield stage

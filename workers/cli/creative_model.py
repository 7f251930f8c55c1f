"""`kikime creatives train`, `predict` and `evaluate`: the creative model on tables, with no server."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from schemas.errors import UserError
from workers.cli.impressions import PLOT_FORMATS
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
def train(table: Table, out: Path, settings: Settings) -> None:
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
def predict(table: Table, model: Path, settings: Settings) -> None:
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
@click.option(
    "--preset",
    type=click.Choice(["quick", "paper"]),
    default="quick",
    show_default=True,
    help="The size and training of the paper's networks. Its own take hours on a CPU.",
)
@click.option("--epochs", type=click.IntRange(1), help="Train the paper's networks for this many, in full.")
@click.option("--units", type=click.IntRange(1), help="Their hidden units.")
@click.option("--heads", type=click.IntRange(1), help="Their attention heads, r.")
@click.option("--click-weight", type=click.FloatRange(0, 1e6), help="The weight of their click loss, λ.")
@click.option("--vectors", type=click.Path(path_type=Path), metavar="FILE", help="Their word2vec vectors.")
@click.option("--seed", default=0, show_default=True, type=click.IntRange(0, 2**32))
@click.option(
    "--plot",
    default="creatives-evaluation.png",
    show_default=True,
    type=click.Path(path_type=Path),
    help="Where to save the plot: .png, .svg or .pdf.",
)
@click.option("--format", "form", type=click.Choice(["table", "json"]), default="table", show_default=True)
@settings_options(*TEXT)
@table_argument
def evaluate(
    table: Table,
    preset: str,
    vectors: Path | None,
    seed: int,
    plot: Path,
    form: str,
    settings: Settings,
    **sizes: Any,
) -> None:
    """Compare the default model with those of Kitada et al. on TABLE, by cross-validation."""
    if plot.suffix.lower() not in PLOT_FORMATS:
        raise UserError(f"--plot {plot}: the name must end in one of {', '.join(PLOT_FORMATS)}")
    examples = _examples(table)

    import msgspec

    from model.creatives.comparison import evaluation, presentation
    from model.creatives.paper.network import PRESETS

    changes = {name: value for name, value in sizes.items() if value is not None}
    if "epochs" in changes:
        changes["most_steps"] = None
    chosen = replace(PRESETS[preset], **changes)
    with _progress_bars() as stage:
        result = evaluation.evaluate(examples, _reader(settings), chosen, vectors, stage, seed)
    click.echo(msgspec.json.encode(result) if form == "json" else presentation.tables(result))
    presentation.plot(result, plot)
    click.echo(f"Saved the plot as {plot}", err=True)


def _reader(settings: Settings) -> TextReader:
    from model.creatives.reader import TextReader

    return TextReader(settings.encoder, settings.user_dictionary, settings.cache)


def _examples(table: Table) -> Examples:
    from model.estimates.examples import ledger_of, training_examples
    from model.estimates.levels import Levels

    if not any(row.totals for row in table.rows):
        raise UserError("The table has no results to learn from: it needs impressions and clicks.")
    # A table has no banner sizes or delays to correct for.
    return training_examples(ledger_of([(row.creative, row.totals) for row in table.rows]), Levels())


@contextmanager
def _progress_bars() -> Iterator[Callable[[str], Progress]]:
    """Gives a function that starts a bar on standard error, and returns how to move it."""
    from rich.console import Console
    from rich.progress import Progress as Bars

    with Bars(console=Console(stderr=True), redirect_stdout=False) as bars:

        def stage(name: str) -> Progress:
            task = bars.add_task(name, visible=False)
            return lambda done, total: bars.update(task, completed=done, total=total, visible=True)

        yield stage

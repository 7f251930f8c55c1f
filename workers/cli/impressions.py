"""`kikime impressions`: the impression model on log files, with no server."""

import sys
from pathlib import Path

import click

PLOT_FORMATS = (".png", ".svg", ".pdf")

log_argument = click.argument("log", type=click.Path(path_type=Path))
timezone_option = click.option(
    "--timezone",
    envvar="KIKIME_TIMEZONE",
    default="UTC",
    show_default=True,
    show_envvar=True,
    help="For times written without an offset.",
)


@click.group()
def impressions() -> None:
    """Train, use and compare the model of who clicks what, from logs in Avazu's columns."""


@impressions.command()
@log_argument
@click.option("--out", required=True, type=click.Path(path_type=Path), metavar="DIR", help="Where to save the model.")
@timezone_option
def train(log: Path, out: Path, timezone: str) -> None:
    """Train the impression model on LOG, oldest row first."""
    from model.impressions.offline import train_on_log

    model = train_on_log(log, timezone)
    model.save(out)
    summary = "Trained on {impressions:,} impressions of {creatives:,} creatives, {clicks:,} clicked"
    click.echo(f"{summary.format(**model.describe())}; saved in {out}", err=True)


@impressions.command()
@log_argument
@click.option("--model", required=True, type=click.Path(path_type=Path), metavar="DIR", help="What `train` saved.")
@timezone_option
def predict(log: Path, model: Path, timezone: str) -> None:
    """Print a click probability for each row of LOG, in order. LOG needs no click column."""
    import polars as pl

    from model.impressions.default import ImpressionModel
    from model.impressions.offline import predict_log

    for probabilities in predict_log(log, ImpressionModel.load(model), timezone):
        sys.stdout.write(pl.DataFrame({"p": probabilities}).write_csv(include_header=False, float_precision=8))


@impressions.command()
@log_argument
@click.option("--iterations", default=60, show_default=True, type=click.IntRange(1), help="Of the paper's models.")
@click.option(
    "--paper-rows",
    default=10_000,
    show_default=True,
    type=click.IntRange(1),
    help="The most rows that the paper's models train on; the time grows with it.",
)
@click.option(
    "--plot",
    default="impressions-evaluation.png",
    show_default=True,
    type=click.Path(path_type=Path),
    help="Where to save the plot: .png, .svg or .pdf.",
)
@click.option("--format", "form", type=click.Choice(["table", "json"]), default="table", show_default=True)
@timezone_option
def evaluate(log: Path, iterations: int, paper_rows: int, plot: Path, form: str, timezone: str) -> None:
    """Compare a constant, the default model and those of Chen et al. on the last quarter of LOG."""
    from schemas.errors import UserError

    if plot.suffix.lower() not in PLOT_FORMATS:
        raise UserError(f"--plot {plot}: the name must end in one of {', '.join(PLOT_FORMATS)}")
    if log.exists() and not log.is_file():
        raise UserError(f"{log}: not a regular file, and evaluate reads the log more than once")

    import msgspec

    from model.impressions import evaluation, presentation

    result = evaluation.evaluate(log, timezone, iterations, paper_rows, lambda line: click.echo(line, err=True))
    click.echo(msgspec.json.encode(result) if form == "json" else presentation.table(result))
    presentation.plot(result, plot)
    click.echo(f"Saved the plot as {plot}", err=True)

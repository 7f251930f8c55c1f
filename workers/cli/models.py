"""`kikime models`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from workers.cli.options import REDIS, TEXT, settings_options
from workers.cli.stores import open_store
from workers.settings import Settings

_kind_option = click.option(
    "--kind",
    type=click.Choice(["creatives", "impressions"]),
    default="creatives",
    show_default=True,
    help="Which model.",
)


@click.group()
def models() -> None:
    """See the models' versions, and choose which one serves."""


@models.command("list")
@click.option("--format", "form", type=click.Choice(["table", "jsonl"]), default="table", show_default=True)
@settings_options(*REDIS)
def list_(settings: Settings, form: str) -> None:
    """Every version and rejection, with its figures. A star marks the one that serves."""
    import msgspec

    from workers.cli.printing import table_text
    from workers.state.models import KINDS, Registry

    rows: list[tuple[str, ...]] = []
    with open_store(settings) as store:
        for kind in KINDS:
            registry = Registry(store, kind)
            standing = registry.standing()
            for record in registry.records():
                serves = record.version == standing.serving
                if form == "jsonl":
                    click.echo(msgspec.json.encode({"kind": kind, "serving": serves} | msgspec.structs.asdict(record)))
                figures = ", ".join(f"{name} {value:.6g}" for name, value in record.figures.items())
                time = f"{record.created_at:%Y-%m-%d %H:%M:%S}"
                rows.append((kind, record.version + "*" * serves, record.outcome, time, record.reason))
                rows += [("", "", "", "", figures)] * bool(figures)
            if standing.held:
                click.echo(f"{kind}: a rollback holds until `kikime models release --kind {kind}`.", err=True)
            elif standing.waiting or not standing.serving:
                click.echo(f"{kind}: {standing.waiting or 'No model serves yet.'}", err=True)
    if rows and form == "table":
        click.echo(table_text(("Model", "Version", "Outcome", "Time (UTC)", "Reason and figures"), rows))


@models.command()
@_kind_option
@settings_options(*REDIS)
def rollback(settings: Settings, kind: Any) -> None:
    """Serve the previous version again, and stop training until `release`."""
    from workers.state.models import Registry

    with open_store(settings) as store:
        version = Registry(store, kind).roll_back()
    click.echo(f"Version {version} serves, and holds until `kikime models release --kind {kind}`.")


@models.command()
@_kind_option
@settings_options(*REDIS)
def release(settings: Settings, kind: Any) -> None:
    """Let training go on after a rollback."""
    from workers.state.models import Registry

    with open_store(settings) as store:
        click.echo("Training goes on." if Registry(store, kind).release() else "No rollback was holding.")


@models.command()
@click.argument("directory", type=Path)
@_kind_option
@settings_options(*REDIS, *TEXT)
def publish(settings: Settings, directory: Path, kind: Any) -> None:
    """Serve a model that was trained from a file. It passes no gate, and fine-tuning goes on from it."""
    from workers.serving import creative_model_reader, read_impression_model, text_reader
    from workers.state.models import Record, Registry
    from workers.trainer.creatives import predict_account

    model: Any
    read: Callable[[bytes], object]
    if kind == "creatives":
        from model.creatives.predictor import CreativeModel

        model, read = CreativeModel.load(directory, text_reader(settings)), creative_model_reader(settings)
    else:
        from model.impressions.default import ImpressionModel

        model, read = ImpressionModel.load(directory), read_impression_model
    read(weights := model.to_bytes())  # As the workers will, so that a model they would refuse is refused here.
    with open_store(settings, create=True) as store:
        registry = Registry(store, kind)
        record = Record(registry.next_version(), "published", "Trained from a file.", description=model.describe())
        if kind == "creatives":
            predict_account(store, model, record.version)
        registry.promote(record, weights)
    click.echo(f"Version {record.version} serves.")

"""The commands that run until they are stopped."""

import click

from workers.cli.options import HTTP, KAFKA, REDIS, TEXT, settings_options, yes_option
from workers.settings import Settings

_SHARED = (*KAFKA, *REDIS, *HTTP, *TEXT, "timezone", "click_window", "grace", "feed_timeout", "session_timeout")


@click.command()
@settings_options(
    *_SHARED, "feed", "conversion_window", "user_retention", "publish_interval", "stall_timeout", "sample_size"
)
@yes_option
def worker(settings: Settings, yes: bool) -> None:
    """Count events and publish scores. Run as many as needed."""
    from workers.agents.worker import run_worker
    from workers.broker.topics import check_writable

    check_writable(settings, map(settings.topic, ("scores", "dead-letters")), yes)
    run_worker(settings)


@click.command()
@settings_options(*_SHARED, "train_interval", "label_delay", "sample_size")
def trainer(settings: Settings) -> None:
    """Fine-tune the models periodically. Run as many as wanted; one is active."""
    from workers.trainer.process import run_trainer

    run_trainer(settings)

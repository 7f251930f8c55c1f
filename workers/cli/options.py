"""Makes settings into command-line options."""

import functools
from collections.abc import Callable
from dataclasses import fields
from typing import Any

import click

from workers.settings import Settings, flag_of, settings_from, variable_of

_FIELDS = {field.name: field.metadata for field in fields(Settings)}

TOPIC_NAMES = ("prefix", *(name for name in _FIELDS if name.endswith("_topic")))
KAFKA = (*(name for name in _FIELDS if name.startswith("kafka")), *TOPIC_NAMES)
REDIS = ("redis", "redis_ca", "prefix", "salt", "shards")
HTTP = ("host", "port")
TEXT = ("encoder", "user_dictionary", "cache")

yes_option = click.option("--yes", is_flag=True, help="Allow writing to a topic outside the prefix.")


def settings_options(*names: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Add an option for each named setting, and pass the command their values as `settings`."""
    names = tuple(dict.fromkeys(names))

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(command)
        def with_settings(**arguments: Any) -> Any:
            settings = settings_from({variable_of(name): arguments.pop(name) for name in names})
            return command(settings=settings, **arguments)

        decorated: Callable[..., Any] = with_settings
        for name in reversed(names):
            default, help_text = _FIELDS[name]["default"], _FIELDS[name]["help"]
            help_text += f" [default: {default}]" if default else ""
            decorated = click.option(flag_of(name), envvar=variable_of(name), show_envvar=True, help=help_text)(
                decorated
            )
        return decorated

    return decorate

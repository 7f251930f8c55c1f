"""`kikime state` and `kikime users`: the ways back from a fault, and erasure."""

import dataclasses
import secrets
from pathlib import Path
from typing import TYPE_CHECKING

import click

from schemas.errors import UserError
from workers.cli.options import KAFKA, REDIS, settings_options
from workers.cli.stores import open_store, reaching_redis
from workers.settings import Settings

if TYPE_CHECKING:
    from workers.broker.topics import Extents


@click.group()
def state() -> None:
    """Move the state in Redis, or mend it after a fault."""


@state.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@settings_options(*REDIS)
def export(settings: Settings, file: Path) -> None:
    """Write creatives, totals, models, joins and offsets to a file. Counting pauses meanwhile."""
    from workers.state.transfer import export_state

    with open_store(settings) as store:
        click.echo(f"Exported {export_state(store, file):,} keys.")


@state.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@settings_options("redis", "redis_ca", "prefix")
def restore(settings: Settings, file: Path) -> None:
    """Load an export into an empty Redis, before any worker uses it."""
    from workers.state.transfer import restore_state

    with reaching_redis():
        click.echo(f"Restored {restore_state(settings, file):,} keys.")


@state.command("skip-gaps")
@settings_options(*REDIS, *KAFKA)
def skip_gaps(settings: Settings) -> None:
    """Record the offsets that Kafka deleted before they were counted, and go on after them."""
    from workers.state import offsets

    with open_store(settings) as store:
        gaps = offsets.skip_gaps(store, _extents(settings).beginnings)
    click.echo("\n".join(f"Skipped {gap}." for gap in gaps) or "There are no gaps.")


@state.command("adopt-topic")
@click.argument("topic")
@settings_options(*REDIS, *KAFKA)
def adopt_topic(settings: Settings, topic: str) -> None:
    """Read a topic that was deleted and made anew from its beginning. The counts so far stay."""
    from workers.ops.progress import Look, survey
    from workers.state import offsets

    extents = _extents(settings)
    if topic not in extents.topic_ids:
        raise UserError(f"{topic} is not among the input topics that exist: {', '.join(extents.topic_ids)}")
    with open_store(settings) as store:
        look = Look(extents, store.time(), offsets.applied_offsets(store, extents.beginnings))
        # Kafka is asked again after Redis, or a busy topic would seem to end before what has been applied.
        blocked = survey(store, dataclasses.replace(look, extents=_extents(settings))).blocked
        if not any(offsets.topic_of(source) == topic and "adopt-topic" in why for source, why in blocked.items()):
            raise UserError(
                f"{topic} is the topic that has been read so far; reading it again could count old events twice"
            )
        offsets.adopt_topic(store, topic, extents.topic_ids[topic])
    click.echo(f"{topic} will be read from its beginning.")


@state.command("change-salt")
@settings_options(*REDIS)
def change_salt(settings: Settings) -> None:
    """Forget every user, and hash them with KIKIME_SALT, or a new random salt, from now on."""
    from workers.state.users import change_salt

    with open_store(dataclasses.replace(settings, salt=None)) as store:
        if settings.salt == store.salt:
            raise UserError("KIKIME_SALT is already the salt in use")
        change_salt(store, settings.salt or secrets.token_hex(16))
    click.echo("The salt is changed, and users' counts start afresh. Creatives' counts are as they were.")


@click.group()
def users() -> None:
    """Erase a user."""


@users.command()
@click.option("--user-id", help="As the impressions give it.")
@click.option("--device-ip", help="For impressions with no user id: give every device field that they have.")
@click.option("--device-id")
@click.option("--device-model")
@settings_options(*REDIS)
def erase(settings: Settings, **identity: str | None) -> None:
    """Remove a user's counts, and their link to open impressions. Creatives' counts stay."""
    from model.hashing import NO_USER, user_ids
    from schemas.events import Slot
    from workers.state.users import forget_users

    if not any(identity.values()):
        raise UserError("name the user with --user-id, or with --device-ip, --device-id and --device-model")
    # With both given, the user may have been seen signed in and not.
    slots = [Slot(user_id=identity["user_id"]), Slot(**identity | {"user_id": None})]  # type: ignore[arg-type]
    with open_store(settings) as store:
        removed = sum(forget_users(store, user) for user in user_ids(slots, store.salt).tolist() if user != NO_USER)
    click.echo(f"Erased {removed:,} entries." if removed else "Nothing is stored about this user.")


def _extents(settings: Settings) -> Extents:
    from workers.broker.clients import reaching_kafka
    from workers.broker.topics import Topics

    with reaching_kafka(settings), Topics(settings) as topics:
        return topics.extents(settings.input_topics)

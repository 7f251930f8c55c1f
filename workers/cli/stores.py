"""Redis for the commands: a failure becomes one line."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from schemas.errors import UserError
from workers.settings import Settings

if TYPE_CHECKING:
    from workers.state.store import Store


@contextmanager
def reaching_redis() -> Iterator[None]:
    from workers.state.connection import REDIS_ERRORS

    try:
        yield
    except REDIS_ERRORS as error:
        raise UserError(f"cannot use Redis ({error}); check KIKIME_REDIS") from None


@contextmanager
def open_store(settings: Settings, create: bool = False) -> Iterator[Store]:
    """Looking must not make a state, since that would fix its shards and salt."""
    from workers.state.store import Store, has_state

    with reaching_redis():
        if not create and not has_state(settings):
            raise UserError(
                f"Redis has no state under the prefix {settings.prefix}; start `kikime worker`, or check KIKIME_PREFIX"
            )
        yield Store(settings)

"""Runs a long-lived process: serves its endpoints at once, does its work, and ends in good time on a signal."""

import asyncio
import logging
import os
import signal
import sys
from collections.abc import Awaitable, Callable
from typing import NoReturn

import uvloop
from aiohttp import web

from schemas.errors import UserError
from workers.settings import Settings

log = logging.getLogger(__name__)

PORTS = {"worker": 6066, "trainer": 6067, "serve": 8080}
_DRAIN_SECONDS = 8


def run_service(role: str, settings: Settings, app: web.Application, work: Callable[[], Awaitable[None]]) -> NoReturn:
    """SIGTERM or SIGINT cancels `work`, which may then take a few seconds to drain."""
    uvloop.run(_serve(role, settings, app, work))
    raise AssertionError("unreachable")


async def _serve(role: str, settings: Settings, app: web.Application, work: Callable[[], Awaitable[None]]) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    # No access log: it would hold the addresses of users.
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=2)
    await runner.setup()
    port = PORTS[role] if settings.port is None else settings.port
    try:
        await web.TCPSite(runner, settings.host, port).start()
    except OSError as error:
        raise UserError(f"cannot listen on {settings.host}:{port} ({error.strerror}); choose another --port") from None
    log.info("listening on http://%s:%d", *runner.addresses[0][:2])

    working = asyncio.ensure_future(work())
    await asyncio.wait([working, asyncio.ensure_future(stop.wait())], return_when=asyncio.FIRST_COMPLETED)
    status = 0
    if not working.done():
        log.info("stopping")
        working.cancel()
        await asyncio.wait([working, asyncio.ensure_future(runner.cleanup())], timeout=_DRAIN_SECONDS)
    elif isinstance(failure := working.exception(), UserError):
        print(f"kikime: {failure}", file=sys.stderr)
        status = 2
    else:
        log.critical("the %s has failed", role, exc_info=failure)
        status = 1
    # Threads may be stuck on a dead server or deep in training. Nothing depends on their ending well.
    sys.stderr.flush()
    os._exit(status)

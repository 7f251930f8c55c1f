"""The health, status and metrics endpoints of every process."""

from collections.abc import Callable
from importlib.metadata import version
from typing import Any

import msgspec
from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, REGISTRY, generate_latest

from workers.ops.health import Checks
from workers.ops.metrics import Readings
from workers.ops.monitor import Monitor

OPEN_PATHS = ("/health/live", "/health/ready", "/metrics")


def json_response(body: object, status: int = 200) -> web.Response:
    return web.Response(body=msgspec.json.encode(body), status=status, content_type="application/json")


def ops_routes(role: str, monitor: Monitor, details: Callable[[], dict[str, Any]]) -> list[web.RouteDef]:
    """`details` adds the process's own part to /status."""
    health, release = monitor.health, version("kikime")
    REGISTRY.register(Readings(monitor))

    async def live(_: web.Request) -> web.Response:
        return _verdict(health.live)

    async def ready(_: web.Request) -> web.Response:
        return _verdict(health.ready)

    async def metrics(_: web.Request) -> web.Response:
        return web.Response(body=generate_latest(), headers={"Content-Type": CONTENT_TYPE_LATEST})

    async def status(_: web.Request) -> web.Response:
        body = {
            "role": role,
            "version": release,
            "prefix": monitor.settings.prefix,
            "ready": not health.ready.problems(),
            "problems": health.ready.problems() | health.live.problems(),
            "warnings": health.warnings.problems(),
            "lag": monitor.progress.lag_by_topic() if monitor.progress else None,
        }
        return json_response(body | details() | {"deployment": monitor.deployment})

    handlers = (live, ready, metrics, status)
    return [web.get(path, handler) for path, handler in zip((*OPEN_PATHS, "/status"), handlers, strict=True)]


def _verdict(checks: Checks) -> web.Response:
    problems = checks.problems()
    return json_response({"ok": not problems, "problems": problems}, 503 if problems else 200)

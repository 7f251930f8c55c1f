"""Puts the page, the API and the ops endpoints behind one guard, and runs them."""

import logging
import sys
from importlib.resources import files
from pathlib import Path
from typing import NoReturn

import msgspec
from aiohttp import web

from schemas.fields import MAX_MESSAGE_BYTES
from workers.api.endpoints import api_routes
from workers.api.errors import explain_failures
from workers.api.folder import Folder
from workers.api.guard import add_safety_headers, guard
from workers.api.live import Live
from workers.api.metrics import measure
from workers.api.openapi import openapi_document
from workers.ops.endpoints import OPEN_PATHS, ops_routes
from workers.ops.logs import log_as_json
from workers.ops.service import run_service
from workers.settings import Settings

_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_SWITCH_SECONDS = 0.00003


def run_serve(settings: Settings, model: Path | None) -> NoReturn:
    log_as_json("serve")
    # Its reports of broken HTTP quote the sender's address and bytes.
    logging.getLogger("aiohttp").setLevel(logging.CRITICAL)
    # A prediction takes the interpreter back many times, and would wait 5 ms each time behind a busy thread.
    sys.setswitchinterval(_SWITCH_SECONDS)

    page = _page_routes()
    # The page's own files hold no data, and are what asks for the token.
    open_paths = {*OPEN_PATHS, *(route.path for route in page)}
    app = web.Application(
        middlewares=[measure, explain_failures, guard(settings, open_paths)], client_max_size=MAX_MESSAGE_BYTES
    )
    app.on_response_prepare.append(add_safety_headers)
    source = Folder(settings, model) if model else Live(settings)
    document = msgspec.json.encode(openapi_document(open_paths, bool(settings.token)))
    app.add_routes([*api_routes(source), *page, _fixed("/openapi.json", document, "application/json")])
    app.add_routes(ops_routes("serve", source.monitor, source.details))
    run_service("serve", settings, app, source.run)


def _page_routes() -> list[web.RouteDef]:
    return [
        _fixed("/" if file.name == "index.html" else f"/page/{file.name}", file.read_bytes(), media_type)
        for file in (files("workers.api") / "page").iterdir()
        if (media_type := _MEDIA_TYPES.get(Path(file.name).suffix))
    ]


def _fixed(path: str, body: bytes, media_type: str) -> web.RouteDef:
    async def handle(_: web.Request) -> web.Response:
        return web.Response(body=body, content_type=media_type, charset="utf-8")

    return web.get(path, handle)

"""Who may ask: the holder of the token, or with no token this machine's own programs and our own page."""

import hmac
import re
from collections.abc import Collection
from ipaddress import ip_address

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from schemas.errors import UserError
from workers.api.errors import Refusal
from workers.settings import Settings

_SAFETY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def guard(settings: Settings, open_paths: Collection[str]) -> Middleware:
    """Raises UserError if the settings would leave the API open to other machines."""
    token = (settings.token or "").strip()
    if not token and not _is_loopback(settings.host):
        raise UserError(f"to listen on {settings.host}, which is beyond loopback, set KIKIME_TOKEN to a long secret")
    if not re.fullmatch(r"[!-~]*", token):
        raise UserError("KIKIME_TOKEN must be ASCII with no spaces, or browsers could not send it")

    @web.middleware
    async def admit(request: web.Request, handler: Handler) -> web.StreamResponse:
        if not token:
            _check_local(request)
        elif request.path not in open_paths:
            _check_token(request, token)
        if not request.raw_path.isascii():
            raise Refusal(400, "the URL must be percent-encoded")
        return await handler(request)

    return admit


async def add_safety_headers(_: web.Request, reply: web.StreamResponse) -> None:
    reply.headers.update(_SAFETY_HEADERS)


def _check_token(request: web.Request, token: str) -> None:
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not hmac.compare_digest(given.strip().encode(errors="replace"), token.encode()):
        raise Refusal(401, "the token is missing or wrong; send `Authorization: Bearer TOKEN`")


def _check_local(request: web.Request) -> None:
    """Any site that a user visits can make the browser call loopback, directly or by rebinding its own name."""
    host = request.headers.get("Host", "localhost")
    if not _is_loopback(re.sub(r":\d+$", "", host).strip("[]")):
        raise Refusal(403, "the Host header must name loopback; to be reached by another name, set KIKIME_TOKEN")
    if (origin := request.headers.get("Origin")) is not None and origin.partition("://")[2] != host:
        raise Refusal(403, "requests from other sites are refused")


def _is_loopback(name: str) -> bool:
    try:
        return name.lower() == "localhost" or ip_address(name).is_loopback
    except ValueError:
        return False

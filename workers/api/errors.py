"""Every failure becomes JSON that names its cause and quotes nothing of the request."""

import logging

from aiohttp import web
from aiohttp.typedefs import Handler

from schemas.errors import UserError
from schemas.fields import MAX_MESSAGE_BYTES
from schemas.reading import Unreadable
from workers.api.messages import Error
from workers.ops.endpoints import json_response
from workers.state.connection import REDIS_ERRORS

log = logging.getLogger(__name__)

_CAUSES = {
    404: "there is no such path; /openapi.json lists them",
    405: "this path does not take that method",
    413: f"the request is larger than {MAX_MESSAGE_BYTES // 1024} KB",
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}


class Refusal(Exception):
    def __init__(self, status: int, cause: str) -> None:
        super().__init__(cause)
        self.status = status


@web.middleware
async def explain_failures(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except Refusal as error:
        return _failure(error.status, str(error))
    except Unreadable as error:
        return _failure(400, str(error))
    except web.HTTPException as error:
        reply = _failure(error.status, _CAUSES.get(error.status, error.reason))
        if "Allow" in error.headers:
            reply.headers["Allow"] = error.headers["Allow"]
        return reply
    except web.RequestPayloadError, ConnectionResetError:
        return _failure(400, "the body is cut short, or is not in the encoding that its headers name")
    except REDIS_ERRORS as error:
        return _failure(503, f"cannot use Redis ({type(error).__name__})")
    except UserError as error:
        return _failure(503, str(error))
    except Exception:
        log.exception("a request failed")
        return _failure(500, "the request failed; the log of `kikime serve` says why")


def _failure(status: int, cause: str) -> web.Response:
    reply = json_response(Error(cause), status)
    reply.headers.update(_HEADERS.get(status, {}))
    return reply

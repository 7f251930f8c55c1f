"""The API's paths, with the types that each reads and writes."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

import msgspec
from aiohttp import web

from schemas.reading import Unreadable, decoder_of, plain_reason, read_one
from workers.api import messages
from workers.api.drafts import predict_drafts
from workers.api.errors import Refusal
from workers.api.features import describe_features
from workers.api.impressions import predict_impressions
from workers.api.lanes import Lane
from workers.api.scores import Csv, list_scores, one_score
from workers.api.source import Source

ID = "{creative_id}"
_JSON_HEADERS = {"Content-Type": "application/json"}
_CSV_HEADERS = {"Content-Type": "text/csv; charset=utf-8", "Content-Disposition": 'attachment; filename="scores.csv"'}


@dataclass(frozen=True)
class Endpoint:
    """`request` is the body of a POST, or the query of a GET. `answer` runs in a thread of its lane."""

    method: Literal["GET", "POST"]
    path: str
    summary: str
    request: type[msgspec.Struct]
    reply: type[msgspec.Struct]
    answer: Callable[[Source, Any], object]
    lane: Literal["ads", "drafts", "analysts"]


def list_models(source: Source, _: messages.NoQuery) -> messages.ModelsReply:
    reply = source.history()
    with suppress(Refusal):
        if loaded := source.creative_model():
            reply.genres, reply.conversion_goals = sorted(loaded[1].header.genres), sorted(loaded[1].header.goals)
    return reply


ENDPOINTS = [
    Endpoint(
        "POST",
        "/v1/creatives/predict",
        "Score drafts. Nothing is published.",
        messages.DraftsRequest,
        messages.DraftsReply,
        predict_drafts,
        "drafts",
    ),
    Endpoint(
        "POST",
        "/v1/impressions/predict",
        "Each candidate's click probability and expected conversions, for one user and slot.",
        messages.ImpressionsRequest,
        messages.ImpressionsReply,
        predict_impressions,
        "ads",
    ),
    Endpoint(
        "POST",
        "/v1/features",
        "The hashed ids and running counts of an impression.",
        messages.FeaturesRequest,
        messages.FeaturesReply,
        describe_features,
        "ads",
    ),
    Endpoint(
        "GET",
        "/v1/scores",
        "Search, filter and sort the latest scores.",
        messages.ScoresQuery,
        messages.ScoresReply,
        list_scores,
        "analysts",
    ),
    Endpoint(
        "GET",
        f"/v1/scores/{ID}",
        "One creative's score and daily trend.",
        messages.CreativeQuery,
        messages.CreativeScore,
        one_score,
        "analysts",
    ),
    Endpoint(
        "GET",
        "/v1/models",
        "Each model's versions, and what the gate said of them.",
        messages.NoQuery,
        messages.ModelsReply,
        list_models,
        "analysts",
    ),
]


def api_routes(source: Source) -> list[web.RouteDef]:
    lanes = {"ads": Lane("ads", 4, 512), "drafts": Lane("drafts", 1, 64), "analysts": Lane("analysts", 2, 128)}
    return [_route(endpoint, source, lanes[endpoint.lane]) for endpoint in ENDPOINTS]


def _route(endpoint: Endpoint, source: Source, lane: Lane) -> web.RouteDef:
    decode = decoder_of(endpoint.request)

    def answer(question: object) -> bytes:
        reply = endpoint.answer(source, question)
        return reply if isinstance(reply, Csv) else msgspec.json.encode(reply)

    async def handle(request: web.Request) -> web.Response:
        if endpoint.method == "POST":
            question = read_one(await request.read(), decode)
        else:
            question = _read_query(request, endpoint.request)
        body = await lane.run(answer, question)
        return web.Response(body=body, headers=_CSV_HEADERS if isinstance(body, Csv) else _JSON_HEADERS)

    # An id may be any text, slashes and line breaks included.
    return web.route(endpoint.method, endpoint.path.replace(ID, r"{id:[\s\S]*}"), handle)


def _read_query(request: web.Request, form: type[msgspec.Struct]) -> msgspec.Struct:
    query = dict(request.query)
    if query.keys() - set(form.__struct_fields__):
        raise Unreadable(f"the query has an unknown parameter; this path takes {_listed(form)}")
    if len(query) < len(request.query):
        raise Unreadable("the query repeats a parameter")
    try:
        return msgspec.convert(dict(request.match_info) | query, form, strict=False)
    except msgspec.ValidationError as error:
        raise Unreadable(plain_reason(error)) from None


def _listed(form: type[msgspec.Struct]) -> str:
    return ", ".join(form.__struct_fields__) or "none"

"""The OpenAPI document, generated from the endpoints' types."""

from collections.abc import Collection
from importlib.metadata import version
from typing import Any

import msgspec

from workers.api.endpoints import ENDPOINTS, ID, Endpoint
from workers.api.messages import Error, ScoresQuery

_SCHEMAS = "#/components/schemas/"
_OPS = {
    "/health/live": "200, or 503 with what a restart would cure.",
    "/health/ready": "200, or 503 with why requests would fail.",
    "/metrics": "Prometheus metrics.",
    "/status": "This process and the deployment, as JSON.",
}


def openapi_document(open_paths: Collection[str], needs_token: bool) -> dict[str, Any]:
    types = [Error, *(form for endpoint in ENDPOINTS for form in (endpoint.request, endpoint.reply))]
    _, schemas = msgspec.json.schema_components(types, ref_template=_SCHEMAS + "{name}")
    paths = {endpoint.path: {endpoint.method.lower(): _operation(endpoint, schemas)} for endpoint in ENDPOINTS}
    for path, summary in _OPS.items():
        operation = {"summary": summary, "responses": {"200": {"description": "OK"}}}
        paths[path] = {"get": operation | ({"security": []} if path in open_paths else {})}
    return {
        "openapi": "3.1.0",
        "info": {"title": "kikime", "version": version("kikime")},
        "paths": paths,
        "components": {"schemas": schemas, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
        "security": [{"token": []}] if needs_token else [],
    }


def _operation(endpoint: Endpoint, schemas: dict[str, Any]) -> dict[str, Any]:
    csv = {"text/csv": {"schema": {"type": "string"}}} if endpoint.request is ScoresQuery else {}
    operation: dict[str, Any] = {
        "operationId": endpoint.answer.__name__,
        "summary": endpoint.summary,
        "responses": {
            "200": {"description": "OK", "content": _json(endpoint.reply) | csv},
            "4XX": {"description": "The request is at fault.", "content": _json(Error)},
            "503": {"description": "Try again shortly.", "content": _json(Error)},
        },
    }
    if endpoint.method == "POST":
        return operation | {"requestBody": {"required": True, "content": _json(endpoint.request)}}
    query = schemas.pop(endpoint.request.__name__)["properties"]
    parameters = [{"name": name, "in": "query", "schema": schema} for name, schema in query.items()]
    if ID in endpoint.path:
        parameters.append({"name": ID.strip("{}"), "in": "path", "required": True, "schema": {"type": "string"}})
    return operation | {"parameters": parameters}


def _json(form: type) -> dict[str, Any]:
    return {"application/json": {"schema": {"$ref": _SCHEMAS + form.__name__}}}

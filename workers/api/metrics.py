"""The Prometheus metrics of requests."""

import time

from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client import Counter, Histogram

REQUESTS = Counter("kikime_requests", "Requests answered.", ["path", "status"])
SECONDS = Histogram(
    "kikime_request_seconds",
    "Time to answer a request.",
    ["path"],
    buckets=(0.001, 0.0025, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 1, 5),
)


@web.middleware
async def measure(request: web.Request, handler: Handler) -> web.StreamResponse:
    began = time.perf_counter()
    reply = await handler(request)
    # The route's pattern, never the path as it was sent.
    path = resource.canonical if (resource := request.match_info.route.resource) else "other"
    REQUESTS.labels(path, reply.status).inc()
    SECONDS.labels(path).observe(time.perf_counter() - began)
    return reply

"""The HTTP application: takes a request through admission and into the engine, and counts it."""

import os
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from functools import partial
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from memory_adapters.backends.http.operations import IDEMPOTENCY_HEADER, MAX_IDEMPOTENCY_CHARS
from memory_adapters.backends.local import LocalBackend
from memory_adapters.client.client import Client
from memory_adapters.core.validation import check_size
from memory_adapters.errors import (
    BackendUnavailable,
    MemoryAdaptersError,
    MissingExtra,
    Unsupported,
)
from memory_adapters.server import execution, inspector
from memory_adapters.server.admission import Admission
from memory_adapters.server.bodies import MAX_SMALL_BYTES, BodyReader, logger, refusal_for
from memory_adapters.server.keys import Key, Keys
from memory_adapters.server.routes import Route, describe
from memory_adapters.server.settings import MAX_HEAD_BYTES, Settings

_MCP_PATH = "/mcp"
SHARED_FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
"""Several workers each write metrics to files in this folder, and any of them reports the sums."""

# The labels of metrics are routes and statuses, and never anything that a caller wrote.
_registry = CollectorRegistry()
_requests = Counter(
    "memory_adapters_requests", "Requests answered.", ["route", "status"], registry=_registry
)
_seconds = Histogram(
    "memory_adapters_request_seconds",
    "Time from a request's headers to its reply.",
    ["route"],
    buckets=(0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60),
    registry=_registry,
)


def _report_metrics(_: object) -> Response:
    is_shared = SHARED_FOLDER_VARIABLE in os.environ
    source = MultiProcessCollector(None) if is_shared else _registry  # type: ignore[no-untyped-call]
    return Response(generate_latest(source), media_type="text/plain; version=0.0.4")


def open_ready(settings: Settings) -> LocalBackend:
    """With its model loaded, so that the first request is as quick as any."""
    local = execution.open_backend(settings)
    local.check_embedder()
    local.encoder.encode_queries(["ready"])
    return local


class App(Starlette):
    def __init__(self, settings: Settings) -> None:
        handlers: Any = dict.fromkeys((404, 405), _no_such_route)
        super().__init__(lifespan=self._lifespan, exception_handlers=handlers)
        self.router.redirect_slashes = False
        self._settings, self._local = settings, open_ready(settings)
        self._local.encoder = execution.SharedEncoder(self._local.encoder)
        self._admission = Admission(Keys(self._local.engine.database), settings.rate_limit)
        self._bodies = BodyReader(settings.max_body_mb * 1_000_000)
        for route in execution.KEYED_ROUTES:
            self.add_route(route.path, partial(self._handle, route), methods=["POST"])
        self.add_route(_MCP_PATH, partial(self._handle, None), methods=["POST"])
        # These need no key, so they must show nothing of any tenant.
        self.add_route("/healthz", self._health)
        self.add_route("/metrics", _report_metrics)
        self.add_route("/openapi.json", lambda _: JSONResponse(describe()))
        inspector.add_page(self, "key")

    @asynccontextmanager
    async def _lifespan(self, _: Starlette) -> AsyncIterator[None]:
        yield
        self._admission.close()
        self._local.close()

    async def _handle(self, route: Route | None, request: Request) -> Response:
        """With no route, the request is one of MCP."""
        started, key = time.perf_counter(), None
        path, max_bytes = (route.path, route.max_bytes) if route else (_MCP_PATH, MAX_SMALL_BYTES)
        try:
            head = sum(len(name + value) for name, value in request.headers.raw)
            check_size("The request's head", head, MAX_HEAD_BYTES, "bytes")
            # The key is checked before the body is read, so a stranger cannot use up memory.
            key = await self._admission.admit(request)
            retry_id = request.headers.get(IDEMPOTENCY_HEADER, "")
            check_size(IDEMPOTENCY_HEADER, len(retry_id), MAX_IDEMPOTENCY_CHARS, "characters")
            async with self._bodies.hold(request, max_bytes) as body:
                if route is None:
                    reply = await self._answer_mcp(request, key, bytes(body))
                else:
                    kind, answer = str(route.kind), partial(execution.answer, self._local)
                    if len(body) > MAX_SMALL_BYTES:
                        kind, answer = "large", partial(execution.answer_apart, self._settings)
                    work = partial(answer, route, key, retry_id, body)
                    reply = await self._admission.run(request, key.tenant, kind, work)
        except Exception as error:
            reply = refusal_for(error, path)
        seconds, status = time.perf_counter() - started, reply.status_code
        _requests.labels(path, status).inc()
        _seconds.labels(path).observe(seconds)
        if self._settings.access_log:
            key_id = key.id if key else "-"
            logger.info("%s %d %.1f ms key=%s", path, status, seconds * 1000, key_id)
        return reply

    async def _answer_mcp(self, request: Request, key: Key, body: bytes) -> Response:
        try:
            from memory_adapters.server import mcp
        except MissingExtra as error:
            raise Unsupported(f"This server does not offer MCP. {error}") from None
        namespace = mcp.namespace_for(request, key.namespaces)
        with closing(self._local.acting_as(key.access())) as backend:
            client = Client(backend=backend, namespace=namespace)
            run = partial(self._admission.run, request, key.tenant)
            server = mcp.create_server(client, read_only=key.read_only, run=run)
            return await mcp.answer_over_http(server, request, body)

    def _health(self, _: Request) -> Response:
        try:
            self._local.check_embedder()
        except MemoryAdaptersError:
            reason = "The database does not answer, or was reindexed since the server started."
            return refusal_for(BackendUnavailable(reason), "/healthz")
        return JSONResponse({"ok": True})


async def _no_such_route(request: Request, error: Any) -> Response:
    route = f"{request.method} {request.scope['path']!r:.80}"
    fault = Unsupported(f"This server has no route {route}. Check the URL, or upgrade the server.")
    refusal = refusal_for(fault, route, error.status_code)
    refusal.headers.update(error.headers or {})
    return refusal

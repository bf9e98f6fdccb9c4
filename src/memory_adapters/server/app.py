"""Puts the HTTP application together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from memory_adapters.backends.local import LocalBackend
from memory_adapters.errors import BackendUnavailable, MemoryAdaptersError, Unsupported
from memory_adapters.server import inspector, metrics, openapi
from memory_adapters.server.becomer_routes import BECOMER_ROUTES
from memory_adapters.server.embedding import SharedEncoder
from memory_adapters.server.gateway import Gateway
from memory_adapters.server.keys import durable_location
from memory_adapters.server.refusals import Refusal
from memory_adapters.server.routes import API_ROUTES
from memory_adapters.server.settings import Settings

ROUTES = [*API_ROUTES, *BECOMER_ROUTES]


def open_backend(settings: Settings) -> LocalBackend:
    """With its model loaded, so that the first request is as quick as any."""
    local = LocalBackend.open(durable_location(settings.backend), settings.embedder)
    local.check_embedder()
    local.encoder.encode_queries(["ready"])
    return local


def create_app(settings: Settings) -> FastAPI:
    local, counts = open_backend(settings), metrics.Metrics()
    local.encoder = SharedEncoder(local.encoder)
    gateway = Gateway(local, settings, counts)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        gateway.close()
        local.close()

    # FastAPI's pages of documentation load their scripts from other hosts.
    app = FastAPI(lifespan=lifespan, docs_url=None, redoc_url=None, redirect_slashes=False)
    app.openapi = cache(lambda: openapi.describe(ROUTES))  # type: ignore[method-assign]
    app.add_exception_handler(HTTPException, _no_such_route)
    for route in (*ROUTES, *inspector.ROUTES):
        # As plain routes: FastAPI's would parse a body on the event loop, and before its key.
        app.add_route(route.path, gateway.endpoint(route), methods=["POST"])
    _add_open_routes(app, local, counts)
    inspector.add_page(app, "key")
    return app


def _add_open_routes(app: FastAPI, local: LocalBackend, counts: metrics.Metrics) -> None:
    """These need no key, so they must show nothing of any tenant."""

    @app.get("/healthz")
    def health() -> Response:
        try:
            local.check_embedder()
        except MemoryAdaptersError:
            reason = "The database does not answer, or was reindexed since the server started."
            return Refusal(BackendUnavailable(reason))
        return JSONResponse({"ok": True})

    @app.get("/metrics")
    def report() -> Response:
        return Response(counts.report(), media_type=metrics.CONTENT_TYPE)


async def _no_such_route(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    refusal = Refusal(
        Unsupported(
            f"This server has no route {request.method} {request.scope['path']!r:.80}. "
            "Check the URL; or the server may be older than the client."
        ),
        error.status_code,
    )
    refusal.headers.update(error.headers or {})
    return refusal

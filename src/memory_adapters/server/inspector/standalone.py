"""Runs the page for one person, on a loopback port, behind a token that lasts for the run."""

import errno
import hmac
import html
import json
import secrets
import signal
import socket
import sys
import tempfile
import threading
import webbrowser
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import Response

from memory_adapters.backends.http.remote import RemoteBackend
from memory_adapters.client.client import Client, scope_of
from memory_adapters.errors import AuthError, InvalidInput
from memory_adapters.server.bodies import BodyReader, refusal_for
from memory_adapters.server.inspector.page import PAGE_PATH, add_page, to_page
from memory_adapters.server.inspector.routes import MAX_REQUEST_BYTES, ROUTES
from memory_adapters.server.routes import Route
from memory_adapters.server.settings import UVICORN_OPTIONS

_HOST = "127.0.0.1"


def run(client: Client, port: int, *, opens_browser: bool, announce: Callable[[str], None]) -> None:
    """Until Ctrl-C or SIGTERM. The page starts at the client's namespace."""
    scope, token = scope_of(client), secrets.token_urlsafe(32)
    backend = scope.records("The inspector")
    backend.namespaces(scope.namespace)  # A wrong key or URL fails here, and not in the page.
    config = uvicorn.Config(_create_app(backend, token), log_level="warning", **UVICORN_OPTIONS)
    # uvicorn raises the signal again once it has shut down; that is no failure.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: sys.exit(0))
    with _listen(port) as listener, tempfile.TemporaryDirectory() as private:
        start = {"ns": json.dumps(scope.namespace)} if scope.namespace else {}
        # A browser sends nothing after the # to any server.
        fragment = urlencode({"token": token, **start})
        address = f"http://{_HOST}:{listener.getsockname()[1]}{PAGE_PATH}#{fragment}"
        # With Nagle's algorithm on, each reply would wait 40 ms between its head and its body.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        announce(address)
        if opens_browser:
            _open_browser(address, Path(private))
        uvicorn.Server(config).run([listener])


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((_HOST, port))
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise
        raise InvalidInput(f"Port {port} is in use. Choose another, or leave out --port.") from None


def _open_browser(address: str, private: Path) -> None:
    """By way of a file that only we can read: every local user can see a browser's arguments."""
    file = private / "inspector.html"
    file.write_text(f'<meta http-equiv="refresh" content="0;url={html.escape(address)}">')
    # Some browsers do not return until they are closed.
    threading.Thread(target=webbrowser.open, args=[file.as_uri()], daemon=True).start()


def _create_app(backend: Any, token: str) -> Starlette:
    bodies, expected = BodyReader(MAX_REQUEST_BYTES), f"Bearer {token}".encode()

    def endpoint(route: Route) -> Callable[[Request], Awaitable[Response]]:
        def answer(body: bytearray) -> str | bytes:
            if isinstance(backend, RemoteBackend):  # The server has the same routes.
                return backend.post(route.path, bytes(body))
            return route.answer(backend, route.parse(route.request, body)).model_dump_json()

        async def handle(request: Request) -> Response:
            try:
                given = request.headers.get("authorization", "").encode()
                if not hmac.compare_digest(given, expected):
                    raise AuthError("This page's token is missing, or is from an earlier run.")
                async with bodies.hold(request, route.max_bytes) as body:
                    reply = await run_in_threadpool(answer, body)
                return Response(reply, media_type="application/json")
            except Exception as error:
                return refusal_for(error, route.path)

        return handle

    app = Starlette()
    # Against DNS rebinding, where another site's name comes to mean this machine.
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=[_HOST, "localhost"])
    for route in ROUTES:
        app.add_route(route.path, endpoint(route), methods=["POST"])
    add_page(app, "token")
    app.add_route("/", to_page)
    return app

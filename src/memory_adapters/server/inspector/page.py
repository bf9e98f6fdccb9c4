"""Serves the page's files. They need no key, and hold nothing of any store."""

from importlib.resources import files
from pathlib import PurePath
from typing import Literal

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

PAGE_PATH = "/ui/"

_MEDIA_TYPES = {
    ".css": "text/css",
    ".html": "text/html",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_POLICY = (
    "default-src 'none'",
    *(f"{kind}-src 'self'" for kind in ("script", "style", "img", "connect")),
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    # The browser then refuses to turn any string into markup, whatever our scripts do.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)
_HEADERS = {
    "Cache-Control": "no-cache",
    "Content-Security-Policy": "; ".join(_POLICY),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


def add_page(app: Starlette, credential: Literal["key", "token"]) -> None:
    """The page asks its visitor for a `key`, and takes a `token` from its own address."""
    for file in (files(__package__) / "static").iterdir():
        if media_type := _MEDIA_TYPES.get(PurePath(file.name).suffix):
            name, body = file.name, file.read_bytes()
            if name == "index.html":
                name, body = "", body.replace(b"{credential}", credential.encode())
            _add_file(app, PAGE_PATH + name, body, media_type)
    app.add_route(PAGE_PATH.rstrip("/"), to_page, include_in_schema=False)


async def to_page(_: Request) -> Response:
    # Relative, so that it holds behind a proxy that adds a prefix.
    return RedirectResponse(PAGE_PATH.lstrip("/"))


def _add_file(app: Starlette, path: str, body: bytes, media_type: str) -> None:
    async def send(_: Request) -> Response:
        return Response(body, headers=_HEADERS, media_type=media_type)

    app.add_route(path, send, include_in_schema=False)

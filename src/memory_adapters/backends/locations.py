"""Reads a `backend` argument that is a path or a URL."""

import os
import re
from pathlib import Path

from memory_adapters.core.validation import check_text, wrong_type
from memory_adapters.errors import InvalidInput

_SCHEME = re.compile(r"([A-Za-z][\w+.-]+)://")
_SQLITE = "sqlite:///"


def configured_url() -> str | None:
    return os.environ.get("MEMORY_ADAPTERS_URL") or None


def _scheme(backend: object) -> str | None:
    match = _SCHEME.match(backend) if isinstance(backend, str) else None
    return match[1].lower() if match else None


def is_http(backend: object) -> bool:
    return _scheme(backend) in ("http", "https")


def database_location(backend: object) -> Path | str | None:
    """A SQLite file, a PostgreSQL URL, or None for memory. With no backend, the default one."""
    if backend is None:
        backend = configured_url()
    if backend is None:
        from platformdirs import user_data_path

        return user_data_path("memory_adapters", appauthor=False).resolve() / "memory.db"
    if not isinstance(backend, str | os.PathLike):
        raise wrong_type(
            "backend", "a path, a URL, or an object with add, search and forget", backend
        )
    scheme, text = _scheme(backend), check_text(os.fspath(backend), "backend")
    if scheme in ("postgresql", "postgres"):
        return text
    if is_http(backend):
        raise InvalidInput("This needs the database itself, a file or postgresql://, not a server.")
    if scheme is not None:
        if not text.lower().startswith(_SQLITE):
            # The rest of the URL may hold a password.
            raise InvalidInput(
                f"No backend for this {scheme}:// URL. Use a path, sqlite:///path, "
                "postgresql://…, http://… or https://…."
            )
        text = check_text(text[len(_SQLITE) :], "The path after sqlite:///")
    if "\0" in text:
        raise InvalidInput("backend holds a NUL character.")
    return None if text == ":memory:" else Path(os.path.realpath(os.path.expanduser(text)))

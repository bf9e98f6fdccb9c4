"""Dumps and loads the adapters' settings, without their secrets."""

import os
import re
from collections.abc import Mapping
from datetime import UTC, timedelta
from typing import Any, Literal, Self
from urllib.parse import unquote
from uuid import UUID

from pydantic import BaseModel, ConfigDict, SecretStr

from memory_adapters.adapter.agent import Adapter
from memory_adapters.adapter.memory import AdapterMemory
from memory_adapters.adapter.redaction import redact_secrets
from memory_adapters.backends.locations import configured_url, is_http
from memory_adapters.errors import AuthError, Unsupported

_SECRET_NAME = re.compile("password|secret|token|api_?key|scram_", re.I)
_URL = re.compile(r"(?P<scheme>[\w+.-]+://)(?:(?P<login>[^/]*)@)?(?P<rest>.*)", re.S)
_DUMPED_AS_THEY_ARE = "task_id role top_k max_tokens on_error min_confidence timeout"


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    api_key: SecretStr | None = None
    """Never dumped. Whoever loads a dump may put it in."""
    hosted: bool | None = None
    """Without its key, such a memory would otherwise open the default local file."""
    backend: str | None = None
    base_url: str | None = None
    user_id: str | None = None
    task_id: str | None = None
    role: str | None = None
    also: list[list[str]] | None = None
    ttl: float | None = None
    top_k: int | None = None
    max_tokens: int | None = None
    on_error: Literal["raise", "warn"] | None = None
    read_only: bool | None = None
    save_filter: Literal["redact_secrets"] | None = None
    metadata: dict[str, Any] | None = None
    min_confidence: float | None = None
    embedder: str | None = None
    timeout: float | None = None
    tz: str | None = None

    def options(self) -> dict[str, Any]:
        """The adapter's keywords."""
        if self.hosted and self.api_key is None:
            raise AuthError("A dump holds no key. Put it in as config['api_key'] before loading.")
        options = {name: value for name, value in self if value is not None and name != "hosted"}
        if self.api_key is not None:
            options["api_key"] = self.api_key.get_secret_value()
        if self.save_filter:
            options["save_filter"] = redact_secrets
        if self.backend is not None and self.backend == _without_secrets(configured_url()):
            del options["backend"]  # The environment has the same place, with its secrets.
        return options


class Dumpable(Adapter):
    """An adapter that can give its settings for a dump."""

    def _bind(self, options: Mapping[str, Any]) -> None:
        self._memory = AdapterMemory(options)
        self._user_id: object = options.get("user_id")
        self._embedder = options.get("embedder")
        self._place = _place_in(options)

    def for_user(self, user_id: str | UUID) -> Self:
        """Make a copy for `user_id`, with the same settings and no conversation."""
        other = super().for_user(user_id)
        other._user_id = user_id
        return other

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._memory!r})"

    def _settings(self) -> dict[str, Any]:
        memory, ttl = self._memory, self._memory.ttl
        if self._place is None:
            raise Unsupported(
                "A ready client, a backend object or a database in memory cannot be dumped. "
                "Pass backend= as a path or a URL."
            )
        embedder = _as_text(self._embedder)
        zone = "UTC" if memory.tz is UTC else getattr(memory.tz, "key", None)
        save_filter = "redact_secrets" if memory.save_filter is redact_secrets else None
        for name, is_lost in (
            ("embedder", not isinstance(embedder, str | None)),
            ("tz", memory.tz and not zone),
            ("save_filter", memory.save_filter and not save_filter),
        ):
            if is_lost:
                raise Unsupported(f"This {name} cannot be dumped, as it has no name to load it by.")
        return self._place | {
            **{name: getattr(memory, name) for name in _DUMPED_AS_THEY_ARE.split()},
            "user_id": self._user_id and str(self._user_id),
            "also": [list(namespace) for namespace in memory.also] or None,
            "ttl": ttl.total_seconds() if isinstance(ttl, timedelta) else ttl,
            "read_only": memory.read_only or None,
            "metadata": memory.metadata or None,
            "embedder": embedder,
            "tz": zone,
            "save_filter": save_filter,
        }


def _as_text(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _place_in(options: Mapping[str, Any]) -> dict[str, Any] | None:
    """Where the memories are, or None if text cannot say it."""
    backend, base_url = _as_text(options.get("backend")), options.get("base_url")
    is_text = isinstance(backend, str | None) and backend not in (":memory:", "sqlite:///:memory:")
    if options.get("client") is not None or not is_text:
        return None
    hosted = options.get("api_key") is not None and not (backend or base_url or configured_url())
    return {
        "backend": _without_secrets(backend),
        "base_url": _without_secrets(base_url),
        "hosted": hosted or None,
    }


def _without_secrets(url: str | None) -> str | None:
    parts = _URL.fullmatch(url or "")
    if parts is None or parts["scheme"].lower() == "sqlite://":
        return url
    address, _, query = parts["rest"].partition("?")
    # Over HTTP, a user name alone is often a token.
    user = "" if is_http(url) else (parts["login"] or "").partition(":")[0]
    public = "&".join(
        pair for pair in query.split("&") if not _SECRET_NAME.search(unquote(pair.split("=")[0]))
    )
    return f"{parts['scheme']}{user and user + '@'}{address}{public and '?' + public}"

"""What both adapters share: their binding, and a dump of their settings that holds no secret."""

import copy
import os
import re
from collections.abc import Mapping
from datetime import timedelta
from typing import Any, Literal, Self
from urllib.parse import unquote

from pydantic import BaseModel, ConfigDict, SecretStr

from memory_adapters.adapter.memory import AdapterMemory
from memory_adapters.backends.locations import configured_url, is_http
from memory_adapters.client.client import Client
from memory_adapters.errors import AuthError, Unsupported

_SECRET_NAME = re.compile("password|secret|token|api_?key|scram_", re.I)
_URL = re.compile(r"(?P<scheme>[\w+.-]+://)(?:(?P<login>[^/]*)@)?(?P<rest>.*)", re.S)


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

    def options(self) -> dict[str, Any]:
        """The adapter's keywords."""
        if self.hosted and self.api_key is None:
            raise AuthError("A dump holds no key. Put it in as config['api_key'] before loading.")
        options = {name: value for name, value in self if value is not None and name != "hosted"}
        if self.api_key is not None:
            options["api_key"] = self.api_key.get_secret_value()
        if self.backend is not None and self.backend == _without_secrets(configured_url()):
            del options["backend"]  # The environment has the same place, with its secrets.
        return options


class Bound:
    def _bind(self, options: Mapping[str, Any]) -> None:
        self._memory = AdapterMemory(options)
        self._user_id: str | None = options.get("user_id")
        self._has_own_client = options.get("client") is None
        self._place = _place_in(options)
        self._start_conversations()

    def _start_conversations(self) -> None:
        """Set up all that a copy for another user must not share."""
        raise NotImplementedError

    @property
    def client(self) -> Client:
        """The client of this adapter's namespace."""
        return self._memory.client

    def for_user(self, user_id: str) -> Self:
        """A copy with the same settings and no conversation, bound to another user."""
        other = copy.copy(self)
        other._memory, other._user_id = self._memory.for_user(user_id), user_id
        other._start_conversations()
        return other

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._memory!r})"

    def _settings(self) -> dict[str, Any]:
        if self._place is None:
            raise Unsupported(
                "A ready client, a backend object or a database in memory cannot be dumped. "
                "Pass backend= as a path or a URL."
            )
        binding = self._memory
        ttl = binding.ttl
        return self._place | {
            "user_id": self._user_id,
            "task_id": binding.task_id,
            "role": binding.role,
            "also": [list(namespace) for namespace in binding.also] or None,
            "ttl": ttl.total_seconds() if isinstance(ttl, timedelta) else ttl,
            "top_k": binding.top_k,
            "max_tokens": binding.max_tokens,
            "on_error": binding.on_error,
        }


def _place_in(options: Mapping[str, Any]) -> dict[str, Any] | None:
    """Where the memories are, or None if text cannot say it."""
    backend, base_url = options.get("backend"), options.get("base_url")
    if isinstance(backend, os.PathLike):
        backend = os.fspath(backend)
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

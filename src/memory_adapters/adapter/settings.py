"""An adapter's keywords as JSON without their secrets, for frameworks that dump and load agents."""

import os
import re
from collections.abc import Mapping
from datetime import UTC, timedelta
from typing import Any, Literal, Self
from urllib.parse import unquote
from uuid import UUID
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, SecretStr

from memory_adapters.adapter.agent import Adapter
from memory_adapters.adapter.memory import AdapterMemory
from memory_adapters.adapter.redaction import redact_secrets
from memory_adapters.backends.locations import configured_url, is_http
from memory_adapters.errors import AuthError, Unsupported

_SECRET_NAME = re.compile("password|secret|token|api_?key|scram_", re.I)
_URL = re.compile(r"(?P<scheme>[\w+.-]+://)(?:(?P<login>[^/]*)@)?(?P<rest>.*)", re.S)


class Settings(BaseModel):
    """Any other keyword is an extra field, which the adapter checks when it is loaded."""

    model_config = ConfigDict(extra="allow", hide_input_in_errors=True)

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
        if self.hosted and self.api_key is None:
            raise AuthError("A dump holds no key. Put it in as config['api_key'] before loading.")
        options = {name: value for name, value in self if value is not None and name != "hosted"}
        if self.api_key is not None:
            options["api_key"] = self.api_key.get_secret_value()
        if options.get("save_filter") == redact_secrets.__name__:
            options["save_filter"] = redact_secrets
        if options.get("backend") == _without_secrets(configured_url()):
            options.pop("backend", None)  # The environment has the same place, with its secrets.
        return options


class Dumpable(Adapter):
    def _bind(self, options: Mapping[str, Any]) -> None:
        self._memory = AdapterMemory(options)
        given = {name: value for name, value in options.items() if value is not None}
        self._dump = {name: _as_json(name, given[name]) for name in given if name != "api_key"}
        if "also" in given:
            self._dump["also"] = [list(namespace) for namespace in self._memory.also]
        if "api_key" in given and not ({"backend", "base_url"} & set(given) or configured_url()):
            self._dump["hosted"] = True

    def for_user(self, user_id: str | UUID) -> Self:
        """Make a copy for `user_id`, with the same settings and no conversation."""
        other = super().for_user(user_id)
        other._dump = self._dump | {"user_id": str(user_id)}
        return other

    def _settings(self) -> dict[str, Any]:
        if lost := [name for name, value in self._dump.items() if value is None]:
            raise Unsupported(f"This {lost[0]} cannot be dumped, as it is no path, URL or name.")
        return self._dump


def _as_json(name: str, value: Any) -> Any:
    """None says that JSON cannot stand for it."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, UUID | ZoneInfo) or value is UTC:
        return str(value)
    if value is redact_secrets:
        return redact_secrets.__name__
    if isinstance(value, str) and name in ("backend", "base_url"):
        return None if value in (":memory:", "sqlite:///:memory:") else _without_secrets(value)
    if isinstance(value, Mapping):
        return dict(value)
    return value if isinstance(value, str | int | float) else None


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

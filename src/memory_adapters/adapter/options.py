"""The keywords that every adapter takes."""

import os
from collections.abc import Callable, Iterable, Mapping
from datetime import tzinfo
from typing import Any, Literal, TypedDict
from uuid import UUID

from memory_adapters.client.arguments import Ttl
from memory_adapters.client.async_client import AsyncClient
from memory_adapters.client.client import Client
from memory_adapters.protocols.backend import Backend

UserFromConfig = Callable[[Any], str | UUID | None]
"""Gives the user of a run from that run's config."""


class Options(TypedDict, total=False):
    api_key: str | None
    backend: str | os.PathLike[str] | Backend | None
    base_url: str | None
    user_id: str | UUID | UserFromConfig | None
    task_id: str | None
    role: str | None
    client: Client | AsyncClient | None
    also: Iterable[str | Iterable[str]]
    ttl: Ttl | None
    top_k: int | None
    max_tokens: int
    on_error: Literal["raise", "warn"]
    read_only: bool
    save_filter: Callable[[str, str], str | None] | None
    metadata: Mapping[str, Any] | None
    min_confidence: float | None
    embedder: object
    timeout: float | None
    tz: str | tzinfo | None


class RunConfig(dict[str, Any]):
    """A LangGraph run's config, with the run's `context=` as `.context`.

    The context's fields also fill in what `configurable` lacks, so one function serves both.
    """

    context: Any

    @classmethod
    def of(cls, config: Any) -> Any:
        configurable = config.get("configurable", {}) if isinstance(config, Mapping) else {}
        context = getattr(configurable.get("__pregel_runtime"), "context", None)
        if context is None:
            return config
        if isinstance(context, Mapping):
            fields = context
        else:
            names = getattr(context, "__dict__", None) or getattr(context, "__slots__", ())
            fields = {name: getattr(context, name) for name in names}
        run = cls(config, configurable={**fields, **configurable}, context=context)
        run.context = context
        return run


def split_options(keywords: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The common keywords, and the rest."""
    common = {name: value for name, value in keywords.items() if name in Options.__annotations__}
    return common, {name: value for name, value in keywords.items() if name not in common}

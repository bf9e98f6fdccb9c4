"""The keywords that every adapter takes."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, TypedDict

from memory_adapters.client.arguments import Ttl
from memory_adapters.client.async_client import AsyncClient
from memory_adapters.client.client import Client
from memory_adapters.protocols.backend import Backend

UserFromConfig = Callable[[Any], str | None]
"""Gives the user of a run from that run's config."""


class Options(TypedDict, total=False):
    api_key: str | None
    backend: str | os.PathLike[str] | Backend | None
    base_url: str | None
    user_id: str | UserFromConfig | None
    task_id: str | None
    role: str | None
    client: Client | AsyncClient | None
    also: Iterable[str | Iterable[str]]
    ttl: Ttl | None
    top_k: int
    max_tokens: int
    on_error: Literal["raise", "warn"]


def split_options(keywords: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The common keywords, and the rest."""
    common = {name: value for name, value in keywords.items() if name in Options.__annotations__}
    return common, {name: value for name, value in keywords.items() if name not in common}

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

"""What the page's requests and replies have in common."""

from typing import Any

from pydantic import ConfigDict

from memory_adapters.client.client import Client
from memory_adapters.core.escaping import printable
from memory_adapters.core.fields import Label, NamespaceField, Record
from memory_adapters.core.namespaces import owner_of
from memory_adapters.core.records import PINNED_IMPORTANCE, Memory
from memory_adapters.language.excerpts import most_relevant_start
from memory_adapters.protocols.backend import Backend

SHORT_CHARS, LONG_CHARS = 320, 5_000


class InNamespace(Record):
    namespace: NamespaceField
    also: tuple[NamespaceField, ...] = ()

    def client(self, backend: Backend) -> Client:
        return Client(backend=backend, namespace=self.namespace or None, also=self.also)


class OfMemory(InNamespace):
    id: Label
    version: int | None = None
    """The one that the person is looking at. None is the current one."""


class Answer(Record):
    """Any fields. Only the page reads them, and it changes with the routes."""

    model_config = ConfigDict(extra="allow")

    def __init__(self, **fields: Any) -> None:
        super().__init__(**fields)


def card(memory: Memory, query: str = "", chars: int = SHORT_CHARS) -> dict[str, Any]:
    """A memory as the page lists it: small, however large its text and metadata are."""
    return memory.model_dump(mode="json", exclude={"content", "metadata"}) | {
        "namespace": owner_of(memory.namespace),
        "excerpt": excerpt(memory.content, query, chars),
        "characters": len(memory.content),
        "pinned": memory.importance >= PINNED_IMPORTANCE,
    }


def excerpt(text: str, query: str = "", chars: int = SHORT_CHARS) -> str:
    """With a query, the part that bears most on it."""
    start = most_relevant_start(text, query, chars // 2) if query and len(text) > chars else 0
    end = start + chars
    return f"{'…' if start else ''}{printable(text[start:end])}{'…' if end < len(text) else ''}"

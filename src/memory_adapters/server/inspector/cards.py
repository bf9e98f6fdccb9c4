"""Memories as the page lists them: small, however large their text and metadata are."""

from datetime import datetime
from typing import Self

from memory_adapters.core.derivation import Derivation
from memory_adapters.core.escaping import printable
from memory_adapters.core.fields import Record
from memory_adapters.core.namespaces import Namespace, owner_of
from memory_adapters.core.records import PINNED_IMPORTANCE, Memory
from memory_adapters.language.excerpts import most_relevant_start

_EXCERPT_CHARS = 320


class Card(Record):
    id: str
    version: int
    namespace: Namespace
    excerpt: str
    characters: int
    at: datetime | None
    speaker: str | None
    session: str | None
    key: str | None
    importance: float
    pinned: bool
    expires_at: datetime | None
    action_scope: list[str]
    stored_by: str | None
    derived: Derivation | None

    @classmethod
    def of(cls, memory: Memory, query: str = "") -> Self:
        """With a query, the excerpt is the part that bears most on it."""
        return cls(
            **memory.model_dump(include=set(cls.model_fields) - {"namespace", "action_scope"}),
            namespace=owner_of(memory.namespace),
            excerpt=_excerpt(memory.content, query),
            characters=len(memory.content),
            pinned=memory.importance >= PINNED_IMPORTANCE,
            action_scope=sorted(memory.action_scope),
        )


def _excerpt(text: str, query: str) -> str:
    is_long = len(text) > _EXCERPT_CHARS
    start = most_relevant_start(text, query, _EXCERPT_CHARS // 2) if query and is_long else 0
    end = start + _EXCERPT_CHARS
    return f"{'…' if start else ''}{printable(text[start:end])}{'…' if end < len(text) else ''}"

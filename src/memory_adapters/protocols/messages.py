"""Arguments and results of the private protocols."""

import hashlib
from collections.abc import Sequence
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from memory_adapters.core import limits
from memory_adapters.core.derivation import Derivation, Source
from memory_adapters.core.fields import (
    Flag,
    Fraction,
    Label,
    Metadata,
    NamespaceField,
    QueryText,
    Record,
    Text,
    Time,
    checked_by,
)
from memory_adapters.core.namespaces import Namespace
from memory_adapters.core.records import Decision, Memory
from memory_adapters.core.store_items import check_filter
from memory_adapters.core.validation import check_size

StateKey = Annotated[bytes, Field(max_length=limits.MAX_STATE_KEY_BYTES)]
Cursor = Annotated[int, Field(ge=0, lt=2**63)]
Namespaces = Sequence[NamespaceField]
Labels = Sequence[Label]
Memories = Sequence[Memory]


class Change(Record):
    """What an update changes. None leaves a field as it is."""

    content: Text | None = None
    metadata: Metadata | None = None
    importance: Fraction | None = None
    sets_expiry: Flag = False
    expires_at: Time | None = None
    keeps_date: Flag = False
    """The new text corrects what was said, and takes its date and its place in the conversation."""


class Page(Record):
    memories: list[Memory]
    after: int | None
    """Where the next page starts, or None after the last."""
    end: int = 0
    """Pass this with `after`, so that a listing ends where the memories did when it began."""


class Citation(Record):
    """A memory that is to justify an action. One that was read comes with what it was then."""

    id: Label
    version: int | None = None
    fingerprint: Label | None = None

    @classmethod
    def of(cls, memory: Memory) -> Self:
        fingerprint = hashlib.sha256(memory.content.encode(errors="replace")).hexdigest()
        return cls(id=memory.id, version=memory.version, fingerprint=fingerprint)


Citations = Sequence[Citation]


class DecisionPage(Record):
    decisions: list[Decision]
    after: int | None
    end: int = 0


class ItemSearch(Record):
    """A page of the store items under a prefix: the best for a query, or else the oldest first."""

    prefix: tuple[str, ...]
    filter: Annotated[dict[str, Any], checked_by(check_filter)] = Field(default_factory=dict)
    query: QueryText = ""
    offset: Cursor = 0
    limit: Cursor


class NamespaceCount(Record):
    namespace: Namespace
    memories: int


class Span(Record):
    """The keys from `start` up to, and without, `end`. With no `end`, all from `start` on."""

    start: bytes
    end: bytes | None
    reverse: bool = False
    limit: Cursor | None = None

    @classmethod
    def of(cls, key: bytes) -> Self:
        return cls(start=key, end=key + b"\0")

    @classmethod
    def under(cls, prefix: bytes, *, reverse: bool = False, limit: int | None = None) -> Self:
        stem = prefix.rstrip(b"\xff")
        end = stem[:-1] + bytes([stem[-1] + 1]) if stem else None
        return cls(start=prefix, end=end, reverse=reverse, limit=limit)

    @property
    def is_one_key(self) -> bool:
        return self.end == self.start + b"\0" and self.limit != 0


Spans = Sequence[Span]


class StateBatch(Record):
    """One atomic write, applied in the order of these fields."""

    expect: list[tuple[StateKey, bytes | None]] = Field(default_factory=list)
    """What these keys must hold now, where None is absent."""
    clear: list[Span] = Field(default_factory=list)
    put: list[tuple[StateKey, bytes | None]] = Field(default_factory=list)
    """None removes the key."""
    put_if_absent: list[tuple[StateKey, bytes]] = Field(default_factory=list)

    @model_validator(mode="after")
    def _within_limit(self) -> Self:
        size = sum(len(value or b"") for _, value in (*self.put, *self.put_if_absent))
        check_size("A write of state", size, limits.MAX_STATE_BATCH_BYTES, "bytes")
        return self


_MAX_IN_A_BATCH = 5_000

Id = Annotated[str, Field(pattern="^[0-9a-f]{20}$")]
Ids = Annotated[list[Id], Field(max_length=_MAX_IN_A_BATCH)]
LeaseSeconds = Annotated[float, Field(ge=0, le=600)]


class Draft(Record):
    """A derived item. Its speaker, session, time, metadata and expiry come from its sources."""

    id: Id
    content: Label
    derived: Derivation


class Reading(Record):
    """A turn that the model has read."""

    source: Source
    items: Ids
    """What stands for the turn. If one of these goes, the turn is read again."""


class DerivedBatch(Record):
    add: list[Draft] = Field(default_factory=list, max_length=_MAX_IN_A_BATCH)
    remove: Ids = Field(default_factory=list)
    read: list[Reading] = Field(default_factory=list, max_length=_MAX_IN_A_BATCH)

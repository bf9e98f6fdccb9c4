"""What the client and the backends hand to each other."""

import re
import secrets
from typing import Self

from pydantic import Field, field_serializer, model_validator

from memory_adapters.core import limits
from memory_adapters.core.derivation import Derivation
from memory_adapters.core.fields import (
    Flag,
    Fraction,
    Kinds,
    Label,
    LocalTime,
    Metadata,
    NamespaceField,
    QueryText,
    Record,
    Text,
    Time,
    TopK,
    UpperBound,
    Where,
)
from memory_adapters.core.filters import matches_where
from memory_adapters.errors import InvalidInput

DEFAULT_IMPORTANCE = 0.5
PINNED_IMPORTANCE = 1.0
_ID = re.compile("[0-9a-f]{20}")


def new_id() -> str:
    return secrets.token_hex(10)


def is_id(text: str) -> bool:
    return _ID.fullmatch(text) is not None


class Memory(Record):
    """One version of something stored. It is frozen; `Client.update` makes the next version."""

    id: str = ""
    """Given by the backend, and the same in all versions."""
    content: Text
    namespace: NamespaceField = ()
    speaker: Label | None = None
    session: Label | None = None
    """The conversation that it was said in."""
    at: Time | None = None
    """When it was said, in UTC. None only from a backend that keeps nothing but text."""
    key: Label | None = None
    """Storing under the same key again makes a new version of this memory."""
    metadata: Metadata = Field(default_factory=dict)
    importance: Fraction = DEFAULT_IMPORTANCE
    """From 0 to 1. A memory with 1 is pinned."""
    expires_at: Time | None = None
    action_scope: Kinds = frozenset()
    """The kinds of action that it may justify."""
    stored_by: Label | None = None
    """The name of the principal that wrote this version."""
    version: int = 1
    """Counts up with every change to this id."""
    derived: Derivation | None = None
    """Only on what `distill` made: its kind, and the stored turns that it rests on."""

    def __hash__(self) -> int:
        return hash((self.id, self.version, self.content))

    @field_serializer("action_scope", when_used="json")
    def _in_order(self, kinds: frozenset[str]) -> list[str]:
        return sorted(kinds)


class Hit(Record):
    """A memory that a search found."""

    memory: Memory
    score: float | None = None
    """Higher is better. Comparable only within one search."""
    confidence: float | None = None
    """From 0 to 1: how likely it is that this memory bears on the query."""
    superseded_by: str | None = None
    """The id of a later memory that revises this one."""
    why: dict[str, float] = Field(default_factory=dict)
    """Each signal's share of the score."""

    def __hash__(self) -> int:
        return hash(self.memory)


class Decision(Record):
    """The answer of `Client.authorize`, as it was recorded. It is true if the action is allowed."""

    allowed: bool
    reason: str
    memories: tuple[Memory, ...] = ()
    """The cited memories as they were then, except the unreadable, expired and erased ones."""
    action: str = ""
    asked_by: str | None = None
    """The name of the principal that asked."""
    at: Time | None = None
    cited: tuple[tuple[str, int | None], ...] = ()
    """Each id cited, and the version that was checked, or None if the memory was not found."""

    def __bool__(self) -> bool:
        return self.allowed


class Filter(Record):
    """Conditions that a memory must all meet. `since` and `until` are both inclusive."""

    where: Where | None = None
    """Conditions on metadata, such as `{"stars": {"$gte": 4}}`."""
    session: Label | None = None
    speaker: Label | None = None
    since: Time | None = None
    until: UpperBound | None = None

    def admits(self, memory: Memory) -> bool:
        """Whether `memory` meets `where`, `session`, `speaker`, `since` and `until`."""
        return (
            self.session in (None, memory.session)
            and self.speaker in (None, memory.speaker)
            and (self.since is None or (memory.at is not None and memory.at >= self.since))
            and (self.until is None or (memory.at is not None and memory.at <= self.until))
            and matches_where(memory.metadata, self.where or {})
        )


class Query(Filter):
    """A search, as a backend receives it. `admits(memory)` applies its filters."""

    text: QueryText
    namespaces: tuple[NamespaceField, ...] = Field(min_length=1, max_length=limits.MAX_ALSO + 2)
    top_k: TopK = 5
    as_of: UpperBound | None = None
    """Search the versions that were current at this time."""
    now: LocalTime | None = None
    """The time from which words such as "yesterday" count, in the user's own offset from UTC.
    None is the present."""
    min_confidence: Fraction | None = None
    """None asks for the backend's default."""
    include_pinned: Flag = False
    """Also return the pinned memories, beyond `top_k`."""
    derived: Flag = True
    """Also search what `distill` made, if anything."""

    @model_validator(mode="after")
    def _asks_for_something(self) -> Self:
        if not self.include_pinned and not self.text.strip():
            raise InvalidInput("query is empty or blank.")
        return self


class TextsQuery(Query):
    """A search whose caller reads only the texts, so the hits need no `why`."""

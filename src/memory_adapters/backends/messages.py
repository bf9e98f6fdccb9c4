"""Arguments and results of the private protocols."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from memory_adapters import limits
from memory_adapters.checks import check_size
from memory_adapters.fields import Flag, Fraction, Metadata, Record, Text, Time
from memory_adapters.names import Namespace
from memory_adapters.records import Memory

StateKey = Annotated[bytes, Field(max_length=limits.MAX_STATE_KEY_BYTES)]


class Change(Record):
    """What an update changes. None leaves a field as it is."""

    content: Text | None = None
    metadata: Metadata | None = None
    importance: Fraction | None = None
    sets_expiry: Flag = False
    expires_at: Time | None = None


class Page(Record):
    memories: list[Memory]
    after: int | None
    """Where the next page starts, or None after the last."""


class NamespaceCount(Record):
    namespace: Namespace
    memories: int


class Span(Record):
    """The keys from `start` up to, and without, `end`. With no `end`, all from `start` on."""

    start: bytes
    end: bytes | None
    reverse: bool = False
    limit: Annotated[int, Field(ge=0, lt=2**63)] | None = None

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

"""Our memories and hits, as CrewAI's records and matches."""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256

from crewai.memory.types import MemoryMatch, MemoryRecord
from pydantic import PrivateAttr

from memory_adapters.core.records import Hit, Memory


def record_of(memory: Memory) -> MemoryRecord:
    record = MemoryRecord(
        # A text-only backend gives no ids, and the search tool tells matches apart by theirs.
        id=memory.id or sha256(memory.content.encode()).hexdigest(),
        content=memory.content,
        metadata=dict(memory.metadata),
        importance=memory.importance,
    )
    if memory.at:
        record.created_at = memory.at.replace(tzinfo=None)  # CrewAI's times are naive UTC.
    return record


@dataclass
class _Block:
    text: str
    carrier: str | None = None
    """The id of the record whose match prints it."""


class _QuotedMatch(MemoryMatch):
    _block: _Block = PrivateAttr()

    def format(self) -> str:
        """CrewAI joins these into the prompt, so one match prints the block for all. It is the
        first that is asked, because the search tool skips those that an earlier query found."""
        self._block.carrier = self._block.carrier or self.record.id
        return self._block.text if self._block.carrier == self.record.id else ""


def matches_of(hits: Sequence[Hit], block: str) -> list[MemoryMatch]:
    shared = _Block(block)
    matches: dict[str, MemoryMatch] = {}
    for hit in hits:
        match = _QuotedMatch(record=record_of(hit.memory), score=hit.confidence or 0.0)
        match._block = shared
        matches.setdefault(match.record.id, match)
    return list(matches.values())

"""What the benchmark asks of a memory system."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from memory_adapters.bench.dataset import Item, Question
from memory_adapters.client.prompt.budget import quote_all
from memory_adapters.client.prompt.format import DEFAULT_MAX_TOKENS
from memory_adapters.core.records import Hit, Memory
from memory_adapters.distill.chat_endpoint import Usage

TOP_K = 10


class Found(NamedTuple):
    turn: int
    """Its position among the items ingested."""
    confidence: float
    """The system's confidence, or its score where it has none."""


class System(ABC):
    """Holds one conversation."""

    usage = Usage()
    """The LLM calls that it has made."""
    counts: Mapping[str, int] = {}
    """Further lines for the ledger."""
    note: str | None = None
    """What a reader of its figures should know."""

    @abstractmethod
    def ingest(self, items: Sequence[Item]) -> None: ...

    @abstractmethod
    def search(self, question: Question, top_k: int, *, may_abstain: bool = True) -> list[Found]:
        """Best first. With `may_abstain`, by its default threshold; without, by none."""

    def context(self, question: Question, found: Sequence[Item]) -> str:
        """What a prompt would get. A system with no format of its own gets ours, and its budget."""
        hits = [Hit(memory=Memory(**item)) for item in found]
        return quote_all(hits, question.text, DEFAULT_MAX_TOKENS, question.now)

    def close(self) -> None:  # noqa: B027
        """Let go of its files."""

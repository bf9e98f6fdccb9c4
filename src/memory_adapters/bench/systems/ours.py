"""This library, through its public client and with its defaults."""

from collections.abc import Sequence
from pathlib import Path

from memory_adapters.bench.dataset import Item, Question
from memory_adapters.bench.systems.interface import Found, System
from memory_adapters.client.client import Client
from memory_adapters.core.records import Hit
from memory_adapters.engine.embedding.interface import Encoder

_BATCH_ITEMS = 5_000


class Ours(System):
    def __init__(self, folder: Path, encoder: Encoder) -> None:
        self._client = Client(backend=folder / "memories.db", embedder=encoder)
        self._turns: dict[str, int] = {}

    def ingest(self, items: Sequence[Item]) -> None:
        for start in range(0, len(items), _BATCH_ITEMS):
            stored = self._client.store_many(items[start : start + _BATCH_ITEMS])
            self._turns |= {memory.id: turn for turn, memory in enumerate(stored, start)}

    def search(self, question: Question, top_k: int, *, may_abstain: bool = True) -> list[Found]:
        hits = self._hits(question, top_k, may_abstain)
        return [Found(self._turns[hit.memory.id], hit.confidence or 0) for hit in hits]

    def _hits(self, question: Question, top_k: int, may_abstain: bool) -> list[Hit]:
        return self._client.search(
            question.text, top_k, now=question.now, min_confidence=None if may_abstain else 0
        )

    def context(self, question: Question, found: Sequence[Item]) -> str:
        return self._client.context(question.text, now=question.now)

    def close(self) -> None:
        self._client.close()

"""Reads the memories at a corpus's positions, from the snapshot that its indexes show."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime

from memory_adapters.core.records import Memory
from memory_adapters.engine.index.index import Index
from memory_adapters.engine.ranking.corpus import corpus_of
from memory_adapters.engine.ranking.model import Model
from memory_adapters.engine.storage import Transaction
from memory_adapters.engine.tables import rows
from memory_adapters.engine.tables.namespaces import Space

Sources = Sequence[tuple[Space, Index]]


class Reader:
    def __init__(
        self, transaction: Transaction, sources: Sources, as_of: datetime | None, model: Model
    ) -> None:
        self.corpus = corpus_of([index for _, index in sources], as_of, model)
        self._transaction, self._sources = transaction, sources
        self._memories: dict[int, Memory] = {}

    def __getitem__(self, position: int) -> Memory:
        """It must have been fetched."""
        return self._memories[position]

    def fetch(self, positions: Iterable[int]) -> None:
        """Reads those not read yet, with one statement for each namespace."""
        new = [position for position in positions if position not in self._memories]
        sources, numbers = (self.corpus[name].take(new).tolist() for name in ("source", "number"))
        wanted: dict[int, dict[int, int]] = defaultdict(dict)
        for position, source, number in zip(new, sources, numbers, strict=True):
            wanted[source][number] = position
        for source, own in wanted.items():
            found = rows.select_by_numbers(self._transaction, self._sources[source][0], list(own))
            self._memories |= {own[number]: stored.memory for number, stored in found.items()}

"""The memories of one namespace that a search has read, each read once."""

from collections.abc import Iterable

import numpy as np

from memory_adapters.core.records import Memory
from memory_adapters.engine.index.index import Index
from memory_adapters.engine.index.vectors import Directions
from memory_adapters.engine.storage import Transaction
from memory_adapters.engine.tables import rows
from memory_adapters.engine.tables.namespaces import Space


class Shelf:
    def __init__(self, transaction: Transaction, space: Space, index: Index) -> None:
        self.index = index
        self._transaction = transaction
        self._space = space
        self._stored: dict[int, rows.Stored] = {}

    def __getitem__(self, slot: int) -> Memory:
        return self._stored[slot].memory

    def fetch(self, slots: Iterable[int]) -> None:
        numbers = self.index["number"]
        wanted = {int(numbers[slot]): slot for slot in slots if slot not in self._stored}
        found = rows.select_by_numbers(self._transaction, self._space, list(wanted))
        self._stored |= {wanted[number]: stored for number, stored in found.items()}

    def moment(self, slot: int) -> tuple[int, int]:
        """Orders fetched memories by `at`, and equal times by when they were written."""
        return self._stored[slot].row.at, slot

    def cosine(self, one: int, other: int) -> float:
        """Between two memories' first passages, or 0 without an embedder."""
        if not self.index.width:
            return 0.0
        return float(self.direction(one).paired_cosines(self.direction(other))[0])

    def direction(self, slot: int) -> Directions:
        return self.index.directions(np.array([slot]))

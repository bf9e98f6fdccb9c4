"""Which slots of an index hold each term."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from memory_adapters.engine.index.columns import Column

_MAX_UNSORTED = 20_000


class Postings:
    """A sorted part, and a short tail that new terms join without a sort."""

    def __init__(self) -> None:
        self._hashes: NDArray[np.uint32] = np.empty(0, np.uint32)
        self._slots: NDArray[np.int32] = np.empty(0, np.int32)
        self._counts: NDArray[np.uint8] = np.empty(0, np.uint8)
        self._start_tail()

    def _start_tail(self) -> None:
        self._tail = Column(np.uint32), Column(np.int32), Column(np.uint8)

    def extend(self, terms: NDArray[Any], slots: NDArray[Any]) -> None:
        for column, values in zip(self._tail, (terms["hash"], slots, terms["count"]), strict=True):
            column.extend(values)

    def settle(self) -> None:
        """Merge the tail into the sorted part, if it has grown long enough to slow a look-up."""
        hashes, slots, counts = (column.values for column in self._tail)
        if len(hashes) > _MAX_UNSORTED:
            order = np.argsort(hashes)
            places = np.searchsorted(self._hashes, hashes[order])
            self._hashes = np.insert(self._hashes, places, hashes[order])
            self._slots = np.insert(self._slots, places, slots[order])
            self._counts = np.insert(self._counts, places, counts[order])
            self._start_tail()

    def find(self, term: int) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
        """The slots that hold a term, in no order, and how often each does."""
        key = np.uint32(term)
        run = slice(self._hashes.searchsorted(key), self._hashes.searchsorted(key, "right"))
        hashes, slots, counts = (column.values for column in self._tail)
        (recent,) = (hashes == key).nonzero()
        if not len(recent):
            return self._slots[run], self._counts[run]
        return (
            np.concatenate([self._slots[run], slots[recent]]),
            np.concatenate([self._counts[run], counts[recent]]),
        )

    def find_any(self, ascending: NDArray[np.uint32]) -> tuple[NDArray[np.int32], NDArray[np.intp]]:
        """The slots that hold any of these terms, and for each the place of the term it holds."""
        starts = self._hashes.searchsorted(ascending)
        sizes = self._hashes.searchsorted(ascending, "right") - starts
        places = np.repeat(np.arange(len(ascending)), sizes)
        runs = np.arange(len(places)) + (starts - sizes.cumsum() + sizes)[places]
        hashes, slots, _ = (column.values for column in self._tail)
        # A table of the hashes' top bits rules out most of the tail in one step.
        is_possible = np.zeros(1 << 16, np.bool_)
        is_possible[ascending >> 16] = True
        recent = np.flatnonzero(is_possible.take(hashes >> 16))
        recent_places = ascending.searchsorted(hashes[recent])
        is_held = ascending.take(recent_places, mode="clip") == hashes[recent]
        return (
            np.concatenate([self._slots[runs], slots[recent[is_held]]]),
            np.concatenate([places, recent_places[is_held]]),
        )

    @property
    def nbytes(self) -> int:
        return sum(part.nbytes for part in (self._hashes, self._slots, self._counts, *self._tail))

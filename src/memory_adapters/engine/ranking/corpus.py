"""The indexes that one query searches, laid end to end. A position is a slot in that row."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memory_adapters.core.records import Query
from memory_adapters.engine.index.index import Index
from memory_adapters.engine.index.vectors import Directions

Positions = NDArray[np.intp]

_SAMPLE_SIZE = 512
_LONGEST_PAUSE_MICROS = 3_600_000_000


def _join(parts: Sequence[NDArray[Any]]) -> NDArray[Any]:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


class Corpus:
    """Statistics count only what holds, so that deleted slots leave no trace in a score."""

    def __init__(self, indexes: Sequence[Index], query: Query) -> None:
        self._indexes = indexes
        self._starts = [0, *accumulate(map(len, indexes))]
        self._columns: dict[str, NDArray[Any]] = {}
        holding = [index.holding(query) for index in indexes]
        self.holding = _join(holding)
        self.admitted = _join(
            [index.narrow(own.copy(), query) for index, own in zip(indexes, holding, strict=True)]
        )
        self.live = np.flatnonzero(self.holding)
        self.sample = self.live[:: len(self.live) // _SAMPLE_SIZE + 1]
        self.speakers = [name for index in indexes for name in index.speakers.values]

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, column: str) -> NDArray[Any]:
        if column not in self._columns:
            self._columns[column] = _join(list(self._parts(column)))
        return self._columns[column]

    def _parts(self, column: str) -> Iterator[NDArray[Any]]:
        """Speakers and sessions are renumbered, so that no two indexes share a code."""
        first_code = 0
        for index in self._indexes:
            yield index[column] + first_code if first_code else index[column]
            if column in ("speaker", "session"):
                first_code += len(
                    (index.speakers if column == "speaker" else index.sessions).values
                )

    def sources(self, positions: Positions) -> Positions:
        return np.searchsorted(self._starts, positions, "right") - 1

    def locate(self, positions: Positions) -> tuple[Positions, Positions]:
        """Each position's index, and its slot there."""
        sources = self.sources(positions)
        return sources, positions - np.take(self._starts, sources)

    def _slots_by_index(self, ascending: Positions) -> Iterator[tuple[Index, Positions]]:
        if len(self._indexes) == 1:
            yield self._indexes[0], ascending
            return
        cuts = ascending.searchsorted(self._starts)
        for source, index in enumerate(self._indexes):
            yield index, ascending[cuts[source] : cuts[source + 1]] - self._starts[source]

    def postings(self, term: int) -> tuple[Positions, NDArray[np.uint8]]:
        """The positions that hold a term, and how often each does."""
        return self._that_hold([index.postings.find(term) for index in self._indexes])

    def postings_of_any(self, ascending: NDArray[np.uint32]) -> tuple[Positions, NDArray[np.intp]]:
        """The positions that hold any of these terms, each with the place of its term."""
        return self._that_hold([index.postings.find_any(ascending) for index in self._indexes])

    def _that_hold(
        self, found: list[tuple[NDArray[np.int32], NDArray[Any]]]
    ) -> tuple[Positions, NDArray[Any]]:
        slots, details = zip(*found, strict=True)
        starts = self._starts[:-1]
        positions = _join(
            [np.add(*pair, dtype=np.intp) for pair in zip(slots, starts, strict=True)]
        )
        if len(self.live) == len(self):
            return positions, _join(details)
        holds = self.holding[positions]
        return positions[holds], _join(details)[holds]

    def cosines(self, vector: NDArray[np.int8]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        first, closest = zip(*(index.cosines(vector) for index in self._indexes), strict=True)
        return _join(first), _join(closest)

    def directions(self, ascending: Positions) -> Directions:
        parts = [index.directions(slots) for index, slots in self._slots_by_index(ascending)]
        return Directions(*map(_join, zip(*parts, strict=True)))

    def _is_unset(self, column: str, positions: Positions) -> NDArray[np.bool_]:
        unset, first = np.zeros(positions.shape, np.bool_), 0
        for index in self._indexes:
            codes = index.speakers if column == "speaker" else index.sessions
            if (code := codes.find(None)) >= 0:
                unset |= self[column][positions] == first + code
            first += len(codes.values)
        return unset

    def surroundings(self, positions: Positions, reach: int) -> tuple[Positions, NDArray[np.bool_]]:
        """A row for each position: those stored around it, and which are of its conversation.

        A conversation is a session. Without one, it is speakers taking turns with no long pause.
        """
        places = self.live.searchsorted(positions)[:, None] + np.arange(-reach, reach + 1)
        around = self.live.take(places, mode="clip")
        sessions = self["session"][around]
        together = (
            (sessions == sessions[:, reach, None]) & (places >= 0) & (places < len(self.live))
        )
        (loose,) = self._is_unset("session", positions).nonzero()
        if len(loose):
            near = around[loose]
            times, speakers = self["at"][near], self["speaker"][near]
            joined = together[loose] & ~self._is_unset("speaker", near)
            joined &= np.abs(times - times[:, reach, None]) <= _LONGEST_PAUSE_MICROS
            answered = (joined & (speakers != speakers[:, reach, None]))[:, reach - 1 : reach + 2]
            together[loose] = joined & (joined[:, reach] & answered.any(axis=1))[:, None]
        together[:, reach] = True
        return around, together

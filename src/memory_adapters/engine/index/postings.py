"""Which slots of an index hold each term."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

_MAX_RECENT = 8_000
_SLOT_BITS, _COUNT_BITS = 28, 4
_MAX_COUNT = (1 << _COUNT_BITS) - 1
_TERM_SHIFT = _SLOT_BITS + _COUNT_BITS

Keys = NDArray[np.int64]
"""Postings, each one number: the term's hash, then the slot, then how often the slot holds it."""


def _signed(hashes: Any) -> Keys:
    return np.asarray(hashes, np.int64) - (1 << 31) << _TERM_SHIFT


def slots_of(keys: Keys) -> NDArray[np.int64]:
    return keys >> _COUNT_BITS & (1 << _SLOT_BITS) - 1


def counts_of(keys: Keys) -> NDArray[np.int64]:
    return keys & _MAX_COUNT


def hashes_of(keys: Keys) -> NDArray[np.int64]:
    return (keys >> _TERM_SHIFT) + (1 << 31)


class Postings:
    """Two sorted runs. New terms join the short one, so that a write never sorts the long one."""

    def __init__(self) -> None:
        self._older: Keys = np.empty(0, np.int64)
        self._recent: Keys = np.empty(0, np.int64)
        self._pending: list[Keys] = []
        self._first_recent_slot = 0

    def extend(self, terms: NDArray[Any], slots: NDArray[Any]) -> None:
        """They are found only after `sort`."""
        counts = np.minimum(terms["count"], _MAX_COUNT)
        self._pending.append(_signed(terms["hash"]) | slots << _COUNT_BITS | counts)

    def sort(self, slot_count: int) -> None:
        self._recent = np.sort(np.concatenate([self._recent, *self._pending]))
        self._pending = []
        if len(self._recent) > _MAX_RECENT:
            # A stable sort merges two sorted runs in linear time.
            self._older = np.sort(np.concatenate([self._older, self._recent]), kind="stable")
            self._recent, self._first_recent_slot = np.empty(0, np.int64), slot_count

    def find(self, hashes: Sequence[int]) -> tuple[Keys, NDArray[np.intp]]:
        """The postings of these terms, and for each the place of its term among them."""
        firsts = _signed(hashes)
        lasts = firsts | (1 << _TERM_SHIFT) - 1
        found = [self._recent[:0]]
        places: list[int] = []
        for run in (self._older, self._recent):
            if len(run):
                bounds = (
                    run.searchsorted(firsts).tolist(),
                    run.searchsorted(lasts, "right").tolist(),
                )
                found += [run[start:end] for start, end in zip(*bounds, strict=True)]
                places += range(len(hashes))
        sizes = [len(each) for each in found[1:]]
        return np.concatenate(found), np.array(places, np.intp).repeat(sizes)

    def since(self, slot: int) -> Keys:
        """The postings of this slot and all later ones."""
        runs = [self._recent] if slot >= self._first_recent_slot else [self._older, self._recent]
        keys = np.concatenate(runs)
        return keys[slots_of(keys) >= slot]

    @property
    def nbytes(self) -> int:
        return self._older.nbytes + self._recent.nbytes

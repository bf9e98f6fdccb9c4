"""Picks from a whole index the few later memories that are worth reading as revisions."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from memory_adapters.core.records import Query
from memory_adapters.engine.revisions.claims import Claim
from memory_adapters.engine.revisions.lexicon import Words, words_of
from memory_adapters.engine.revisions.reading import ASSISTANTS, is_plain, speaker_of
from memory_adapters.engine.revisions.shelf import Shelf

_BY_WORDS, _BY_MEANING = 4, 2
_MIN_COSINE = 0.4
_MAX_SLOTS_SCANNED = 5_000
_MAX_TERMS = 2_000
_TYPICAL_TERMS = 8
_SWITCHING = words_of("switched")


class Candidates:
    def __init__(self, shelf: Shelf, query: Query) -> None:
        self._shelf = shelf
        self._index = shelf.index
        self._query = query
        self._holders: dict[int, NDArray[np.int32]] = {}

    @cached_property
    def _eligible(self) -> NDArray[np.bool_]:
        """A later session still outdates an earlier one, but `where` may keep two worlds apart."""
        lifted = dict.fromkeys(("session", "speaker", "since", "until"))
        return self._index.admitted(self._query.model_copy(update=lifted))

    def by_words(self, slot: int, claims: Sequence[Claim], signs: Words, least: int) -> list[int]:
        """Those that hold the rarest of the signs, short ones first."""
        index, signs = self._index, signs | _SWITCHING
        for term in signs - self._holders.keys():
            self._holders[term] = index.postings.find(term)[0]
        holders = [self._holders[term] for term in signs]
        old_is_plain = is_plain(self._shelf[slot])
        if old_is_plain and any(claim.values for claim in claims):
            # "Actually, it is at four" shares no word with what it corrects.
            holders.append(np.arange(max(slot - 1, 0), min(slot + 3, len(index)), dtype=np.int32))
        counts = np.array([len(each) for each in holders])
        found = np.concatenate(holders)
        rarity = np.repeat(np.log1p(len(index) / np.maximum(counts, 1)), counts)
        needed = 1 if old_is_plain or any(claim.topics for claim in claims) else least
        slots = self._later(slot, np.flatnonzero(np.bincount(found) >= needed))
        scores = np.bincount(found, rarity)[slots] / np.sqrt(
            index["length"][slots] + _TYPICAL_TERMS
        )
        return self._best(slots, scores, _BY_WORDS)

    def by_meaning(self, slot: int) -> list[int]:
        """The nearest vectors, in a namespace so small that a second scan costs little."""
        if not self._index.width or len(self._index) > _MAX_SLOTS_SCANNED:
            return []
        cosines = self._index.cosines(self._shelf.direction(slot).vectors[0])[0]
        slots = self._later(slot, np.flatnonzero(cosines >= _MIN_COSINE))
        return self._best(slots, cosines[slots], _BY_MEANING)

    def _later(self, slot: int, slots: NDArray[np.intp]) -> NDArray[np.intp]:
        index = self._index
        times, at = index["at"][slots], index["at"][slot]
        keep = (times > at) | ((times == at) & (slots > slot))
        keep &= self._eligible[slots] & (index["length"][slots] <= _MAX_TERMS)
        for assistant in ASSISTANTS - {speaker_of(self._shelf[slot])}:
            if (code := index.speakers.find(assistant)) >= 0:
                keep &= index["speaker"][slots] != code
        return np.compress(keep, slots)

    def _best(self, slots: NDArray[np.intp], scores: NDArray[np.floating], most: int) -> list[int]:
        """Equal scores go to the latest."""
        if len(slots) > most:
            close = scores >= np.partition(scores, -most)[-most]
            slots, scores = slots[close], scores[close]
            slots = slots[np.lexsort((slots, self._index["at"][slots], scores))[-most:]]
        return [int(each) for each in slots]

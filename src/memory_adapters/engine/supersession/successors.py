"""Finds the later memory that revises an earlier one, within one namespace."""

from collections.abc import Collection, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from memory_adapters.engine.supersession.claims import Claim
from memory_adapters.engine.supersession.comparison import corrects, plainly_revises, revises
from memory_adapters.engine.supersession.lexicon import Words, words_of
from memory_adapters.engine.supersession.reading import (
    ASSISTANTS,
    Focus,
    claims_in,
    is_by_an_assistant,
    is_plain,
    speaker_of,
    stubs_of,
)
from memory_adapters.engine.supersession.shelf import Shelf
from memory_adapters.engine.supersession.topics import SIGNS
from memory_adapters.engine.supersession.values import MEASURES
from memory_adapters.records import Memory, Query

_MOST_CLAIMS = 3
_MOST_CANDIDATES = 4
_MOST_CANDIDATE_TERMS = 2_000
_MOST_WORDS_NEEDED = 3
_TYPICAL_TERMS = 8
_SWITCHING = words_of("switched")
_TOPIC_WORDS = {topic: words_of(signs) for topic, signs in SIGNS.items()}
_TOPIC_STUBS = {topic: stubs_of(signs) for topic, signs in SIGNS.items()}


def _signs(claims: Sequence[Claim]) -> Words:
    """The words of which a revision of these claims probably holds one."""
    topics = (_TOPIC_WORDS[topic] for claim in claims for topic in claim.topics)
    return frozenset().union(*(claim.words for claim in claims), *topics)


def _focus_on(claims: Sequence[Claim]) -> Focus:
    own = stubs_of(" ".join(claim.wording for claim in claims))
    topics = [_TOPIC_STUBS[topic] for claim in claims for topic in claim.topics]
    return Focus(own.union(*topics), 1 if topics else _half(len(own) - 1))


def _half(words: int) -> int:
    return max(1, min((words + 1) // 2, _MOST_WORDS_NEEDED))


def _may_supersede(new: Memory, old: Memory) -> bool:
    if new.key and old.key:
        return False  # Two keys are the caller's word that these are two things.
    if is_by_an_assistant(new) and speaker_of(new) != speaker_of(old):
        return False
    return new.action_scope >= old.action_scope


class Successors:
    """Answers for one query."""

    def __init__(self, shelf: Shelf, query: Query, text: str, ranked: Collection[int]) -> None:
        self._shelf = shelf
        self._query = query
        self._text = text
        stubs = stubs_of(text)
        self._focus = Focus(stubs, _half(len(stubs)))
        self._ranked = ranked
        self._revisions: dict[int, Claim] = {}
        self._holders: dict[int, NDArray[np.int32]] = {}

    @cached_property
    def _asked(self) -> Words:
        return words_of(self._text)

    @cached_property
    def _eligible(self) -> NDArray[np.bool_]:
        """A later session still outdates an earlier one, but `where` may keep two worlds apart."""
        lifted = dict.fromkeys(("session", "speaker", "since", "until"))
        return self._shelf.index.admitted(self._query.model_copy(update=lifted))

    def of(self, slot: int, *, look_further: bool) -> int | None:
        """The latest memory that revises a fetched one: among the ranked, or in the whole index."""
        shelf, moment = self._shelf, self._shelf.moment(slot)
        later = {other for other in self._ranked if shelf.moment(other) > moment}
        claims = self._claims_at_stake(slot) if later or look_further else []
        if not claims:
            return None
        if look_further:
            later.update(self._candidates(slot, claims))
            shelf.fetch(later)
        focus = _focus_on(claims)
        for other in sorted(later, key=shelf.moment, reverse=True):
            if revision := self._revising_claim(other, slot, claims, focus):
                self._revisions[other] = revision
                return other
        return None

    def _claims_at_stake(self, slot: int) -> list[Claim]:
        """A text that says several things is outdated only by a change to the one asked about."""
        memory = self._shelf[slot]
        if slot in self._revisions and not is_plain(memory):
            return [self._revisions[slot]]
        claims = [claim for claim in claims_in(memory, self._focus) if not claim.is_about_it]
        asked = [claim for claim in claims if self._asked & _signs([claim])]
        if is_plain(memory):
            is_chatter = memory.speaker is not None and not self._focus.is_met_by(
                memory.content.lower()
            )
            telling = [claim for claim in claims if not is_chatter or claim.topics or claim.values]
            return ([claim for claim in asked if claim in telling] or telling)[:_MOST_CLAIMS]
        return [
            claim
            for claim in asked
            if claim.topics
            or (claim.is_state and MEASURES & claim.values.keys())
            or (claim.is_state and len(self._asked & claim.words) >= self._focus.least)
        ][:_MOST_CLAIMS]

    def _revising_claim(
        self, later: int, slot: int, claims: Sequence[Claim], focus: Focus
    ) -> Claim | None:
        new, old = self._shelf[later], self._shelf[slot]
        if not _may_supersede(new, old):
            return None
        are_plain = is_plain(new) and is_plain(old)

        def likeness() -> float:
            return self._shelf.cosine(later, slot)

        def outdates(said: Claim, known: Claim) -> bool:
            if not are_plain:
                return plainly_revises(said, known)
            if corrects(said, known) and self._are_neighbours(*sorted((slot, later))):
                return True
            return revises(said, known, likeness)

        first_year = old.at.year - 1 if old.at else 0
        for said in claims_in(new, focus):
            is_history = said.year is not None and said.year < first_year
            if not is_history and any(outdates(said, known) for known in claims):
                return said
        return None

    def _are_neighbours(self, slot: int, later: int) -> bool:
        """Whether one speaker said both in one session, with nothing of their own between."""
        if later - slot > 2:
            return False
        speakers, sessions = self._shelf.index["speaker"], self._shelf.index["session"]
        own = np.flatnonzero(speakers[slot + 1 : later + 1] == speakers[slot]).tolist()
        return own == [later - slot - 1] and bool(sessions[later] == sessions[slot])

    def _candidates(self, slot: int, claims: Sequence[Claim]) -> list[int]:
        """The later memories that hold the rarest of the signs, short and recent ones first."""
        index, signs = self._shelf.index, _signs(claims) | _SWITCHING
        for term in signs - self._holders.keys():
            self._holders[term] = index.postings.find(term)[0]
        holders = [self._holders[term] for term in signs]
        counts = np.array([len(each) for each in holders])
        found = np.concatenate(holders)
        rarity = np.repeat(np.log1p(len(index) / np.maximum(counts, 1)), counts)
        totals = np.bincount(found, rarity, len(index)).astype(float, copy=False)  # Also if empty.
        is_short = index["length"][slot] <= _TYPICAL_TERMS
        if is_short and any(claim.values for claim in claims):
            totals[max(slot - 1, 0) : slot + 3] += rarity.max(
                initial=0
            )  # "Actually, it is at four."
        slots = np.flatnonzero(totals > 0)
        times, lengths, at = index["at"][slots], index["length"][slots], index["at"][slot]
        keep = (times > at) | ((times == at) & (slots > slot))
        keep &= self._eligible[slots] & (lengths <= _MOST_CANDIDATE_TERMS)
        for assistant in ASSISTANTS - {speaker_of(self._shelf[slot])}:
            if (code := index.speakers.find(assistant)) >= 0:
                keep &= index["speaker"][slots] != code
        if not is_plain(self._shelf[slot]) and not any(claim.topics for claim in claims):
            keep &= np.bincount(found, minlength=len(index))[slots] >= _focus_on(claims).least
        slots = slots[keep][::-1]
        scores = totals[slots] / np.sqrt(lengths[keep][::-1] + _TYPICAL_TERMS)
        if len(slots) > _MOST_CANDIDATES:
            close = scores >= np.partition(scores, -_MOST_CANDIDATES)[-_MOST_CANDIDATES]
            slots, scores = slots[close], scores[close]
        best = np.lexsort((-index["at"][slots], -scores))[:_MOST_CANDIDATES]
        return [int(each) for each in slots[best]]

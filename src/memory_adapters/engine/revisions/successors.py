"""Finds the later memory that revises an earlier one, within one namespace."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from memory_adapters.core.records import Memory, Query
from memory_adapters.engine.revisions.candidates import Candidates
from memory_adapters.engine.revisions.claims import Claim
from memory_adapters.engine.revisions.comparison import corrects, plainly_revises, revises
from memory_adapters.engine.revisions.lexicon import Words, words_of
from memory_adapters.engine.revisions.reading import (
    Focus,
    claims_in,
    is_by_an_assistant,
    is_one_statement,
    is_plain,
    speaker_of,
    stubs_of,
)
from memory_adapters.engine.revisions.resemblance import (
    Statement,
    announces_a_change,
    loosely_revises,
)
from memory_adapters.engine.revisions.shelf import Shelf
from memory_adapters.engine.revisions.topics import SIGNS
from memory_adapters.engine.revisions.values import MEASURES

_MAX_CLAIMS = 3
_MAX_WORDS_NEEDED = 3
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
    return max(1, min((words + 1) // 2, _MAX_WORDS_NEEDED))


def _is_about_something_else(new: Memory, claims: Sequence[Claim]) -> bool:
    """Spares a parse: what revises "Ana lives in Riga" names Ana, or is said by her."""
    if not (is_plain(new) and all(claim.topics and claim.bearer for claim in claims)):
        return False
    named = words_of(f"{speaker_of(new)} {new.content}")
    return all(named.isdisjoint(claim.bearer) for claim in claims)


def _may_supersede(new: Memory, old: Memory) -> bool:
    if new.key and old.key:
        return False  # Two keys are the caller's word that these are two things.
    if is_by_an_assistant(new) and speaker_of(new) != speaker_of(old):
        return False
    return new.action_scope >= old.action_scope


class Successors:
    """Answers for one query."""

    def __init__(self, shelf: Shelf, query: Query, text: str, ranked: Sequence[int]) -> None:
        self._shelf = shelf
        self._text = text
        stubs = stubs_of(text)
        self._focus = Focus(stubs, _half(len(stubs)))
        self._ranked = ranked
        self._revisions: dict[int, Claim] = {}
        self._candidates = Candidates(shelf, query)

    @cached_property
    def _asked(self) -> Words:
        return words_of(self._text)

    def of(self, slot: int, *, look_further: bool) -> int | None:
        """The latest memory that revises a fetched one: among the ranked, or among the rest."""
        shelf, moment = self._shelf, self._shelf.moment(slot)
        ranked = {other for other in self._ranked if shelf.moment(other) > moment}
        later = set() if look_further else ranked
        claims = self._claims_at_stake(slot) if later or look_further else []
        if not (claims or ((later or look_further) and is_one_statement(shelf[slot]))):
            return None
        focus = _focus_on(claims)
        if claims and look_further:
            later.update(self._candidates.by_words(slot, claims, _signs(claims), focus.least))
        if look_further and slot == self._ranked[0] and is_one_statement(shelf[slot]):
            later.update(self._candidates.by_meaning(slot))
        if look_further:
            later -= ranked
            shelf.fetch(later)
        newest_first = sorted(later, key=shelf.moment, reverse=True)
        rivals = [other for other in newest_first if _may_supersede(shelf[other], shelf[slot])]
        for other in rivals if claims else ():
            if revision := self._revising_claim(other, slot, claims, focus):
                self._revisions[other] = revision
                return other
        return next((other for other in rivals if self._resembles(other, slot)), None)

    def _resembles(self, later: int, slot: int) -> bool:
        pair = self._shelf[later], self._shelf[slot]
        if not (all(map(is_one_statement, pair)) and announces_a_change(pair[0].content)):
            return False
        new, old = (
            Statement(each.content, speaker_of(each), claims_in(each, self._focus)) for each in pair
        )
        return loosely_revises(new, old, lambda: self._shelf.cosine(later, slot))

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
            return ([claim for claim in asked if claim in telling] or telling)[:_MAX_CLAIMS]
        return [
            claim
            for claim in asked
            if claim.topics
            or (claim.is_state and MEASURES & claim.values.keys())
            or (claim.is_state and len(self._asked & claim.words) >= self._focus.least)
        ][:_MAX_CLAIMS]

    def _revising_claim(
        self, later: int, slot: int, claims: Sequence[Claim], focus: Focus
    ) -> Claim | None:
        new, old = self._shelf[later], self._shelf[slot]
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
        if _is_about_something_else(new, claims):
            return None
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

"""The last resort for two short texts: the later announces a change, and is much like the earlier.

People word a change in more ways than any grammar holds, so this asks only that nothing shows the
two to be about different people or things.
"""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from memory_adapters.engine.revisions import lexicon
from memory_adapters.engine.revisions.claims import Claim
from memory_adapters.engine.revisions.clauses import is_asserted
from memory_adapters.engine.revisions.lexicon import Words, finder, words_of
from memory_adapters.engine.revisions.subjects import conflict
from memory_adapters.engine.revisions.values import MEASURES, differing_kinds, split_values

_ALIKE, _ALIKE_WITH_A_WORD_IN_COMMON = 0.52, 0.42
_CHANGE = finder(
    """now nowadays these_days no_longer any_?more instead actually correction i_meant going_forward
    switched changed replaced? swapped moved moving_into relocated renamed upgraded downgraded
    migrated rewrote rewritten rescheduled postponed pushed raised lowered increased reduced reached
    just_hit released (?:taken|came|went)_off gave_up given_up gave_birth graduated retired
    separated quit broke_up split_up took_over taken_over promoted accepted_an_offer
    (?:my|our|the)_new (?:have|got|found|hired)_a_new (?:is|are|went|am)_(?:up|down)_to"""
)
_NO_CHANGE = re.compile(r"(?:n't|\bnot|\bnever) (?:\w+ )?\w+ed\b|\bused to\b|\bright now\b")
_FIRST_PERSON = finder("i my we our me user")
_BYGONE = finder("was were had went did yesterday ago")
_IDENTIFIED = re.compile(r"\b([a-z]+) #?(\d+)\b(?= (?:is|was|has|ends|starts)\b|:)")
_WITH_WHOM = re.compile(r"\b(with|to|for|in|at) ([A-Z]\w+)(?= (?:is|was|has)\b)")


class Statement(NamedTuple):
    text: str
    speaker: str
    claims: Sequence[Claim]

    @property
    def is_personal(self) -> bool:
        return bool(_FIRST_PERSON.search(self.text.lower()))


def announces_a_change(text: str) -> bool:
    lowered = text.lower()
    if not _CHANGE.search(lowered) or _NO_CHANGE.search(lowered) or lexicon.UPKEEP.search(lowered):
        return False
    return is_asserted(text) and not lexicon.ADDING.search(lowered)


def loosely_revises(new: Statement, old: Statement, likeness: Callable[[], float]) -> bool:
    """`new` must announce a change."""
    said, known = words_of(new.text), words_of(old.text)
    if said <= known or not _may_be_revised(old) or _are_apart(new, old, said, known):
        return False
    shared = said & known - lexicon.VAGUE
    same_last_word = shared & words_of(new.text.split()[-1]) & words_of(old.text.split()[-1])
    if (len(shared) >= 2 or same_last_word) and 2 * len(shared) >= len(known):
        return True
    return likeness() >= (_ALIKE_WITH_A_WORD_IN_COMMON if shared else _ALIKE)


def _may_be_revised(old: Statement) -> bool:
    if not is_asserted(old.text) or _BYGONE.search(old.text.lower()):
        return False
    return not old.claims or any(claim.is_state for claim in old.claims)


def _are_apart(new: Statement, old: Statement, said: Words, known: Words) -> bool:
    if new.speaker != old.speaker and (new.is_personal or old.is_personal):
        return True
    if (said - known) & lexicon.KIN or conflict(_identifiers(new.text), _identifiers(old.text)):
        return True
    (values, _), (earlier, _) = split_values(new.text), split_values(old.text)
    measures_differ = bool(differing_kinds(earlier, values) & MEASURES)
    if not (new.claims and old.claims):
        return bool((known - said) & lexicon.KIN) and not said & known
    return all(
        _claims_are_apart(one, other, said, known, measures_differ)
        for one in new.claims
        for other in old.claims
    )


def _identifiers(text: str) -> Words:
    found = _IDENTIFIED.findall(text.lower()) + _WITH_WHOM.findall(text)
    return words_of(" ".join(identifier for _, identifier in found))


def _claims_are_apart(
    new: Claim, old: Claim, said: Words, known: Words, measures_differ: bool
) -> bool:
    if new.topics and old.topics:
        return True  # The rules for topics have already had their say.
    if new.is_addition or conflict(new.label, old.label):
        return True
    if new.is_denial or new.is_ending:  # An end must name what it ends, or nothing at all.
        if new.rest - lexicon.VAGUE and not new.rest & known:
            return True
    elif new.verb == old.verb and new.verb in lexicon.OPEN_VERBS:
        return not new.rest & old.rest - lexicon.VAGUE
    elif new.rest and new.rest <= known and not measures_differ and not new.subject - known:
        return True  # It only says the same again.
    if new.subject == old.subject:
        counts_another_thing = new.values.keys() & old.values.keys() & MEASURES and conflict(
            new.rest, old.rest
        )
        return bool(new.subject and counts_another_thing)
    if new.subject and old.subject:
        takes_the_place = new.rest == old.rest and (
            old.text.startswith("the ") or bool(new.dropped)
        )
        names_the_old = old.subject - lexicon.VAGUE <= said or (
            not (old.verb or old.values) and old.rest and old.rest < said
        )
        return not (names_the_old or takes_the_place or new.subject <= known)
    # One is about "I". The other must be about something of theirs, or something that they name.
    thing, personal = (new, known) if new.subject else (old, said)
    is_theirs = bool(thing.owner) and not thing.subject & lexicon.KIN
    return not (
        is_theirs
        or thing.subject & personal
        or (
            thing.rest & personal - lexicon.VAGUE
            and thing is old
            and not thing.topics
            and not thing.subject & lexicon.KIN
        )
    )

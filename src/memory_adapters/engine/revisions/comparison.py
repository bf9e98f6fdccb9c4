"""Decides whether a later claim revises an earlier one. In doubt, both hold."""

import re
from collections.abc import Callable

from memory_adapters.engine.revisions import lexicon
from memory_adapters.engine.revisions.claims import Claim
from memory_adapters.engine.revisions.endings import ends, resumes, turns_against
from memory_adapters.engine.revisions.frames import changes_a_measure, changes_the_object
from memory_adapters.engine.revisions.lexicon import VAGUE, words_of
from memory_adapters.engine.revisions.replacements import ALIKE_FOR_A_MEASURE, replaces, rewords
from memory_adapters.engine.revisions.subjects import conflict, have_one_bearer, have_one_subject
from memory_adapters.engine.revisions.values import differing_kinds

_ANY_OF_MANY = words_of("friend colleague coworker cousin client customer student")
_STREET = re.compile(r"^on |\d|\b(?:Street|Road|Avenue|Lane)\b")
_WHEN = re.compile(r"\b(?:on weekends|on weekdays|in (?:the )?(?:summer|winter)|during \w+)")


def revises(new: Claim, old: Claim, likeness: Callable[[], float]) -> bool:
    """`likeness` gives the cosine of the two texts, or 0. It is asked only where words fail."""
    if new.is_addition or (new.owner and old.owner and new.owner != old.owner):
        return False
    if conflict(new.label, old.label) or conflict(new.marks, old.marks):
        return False
    if new.is_about_it:
        return corrects(new, old) and likeness() >= ALIKE_FOR_A_MEASURE
    if old.is_denial or old.is_ending:
        return resumes(new, old)
    shared = new.topics.keys() & old.topics.keys()
    if shared and have_one_bearer(new, old):
        if new.bearer and new.bearer <= _ANY_OF_MANY and not new.is_change:
            return False
        return any(_revises_topic(new, old, topic) for topic in shared)
    if not (old.is_state or old.is_change or old.topics):
        return False
    if new.is_denial or new.is_ending:
        return ends(new, old)
    if new.subject & lexicon.KIN != old.subject & lexicon.KIN:
        return False
    if changes_a_measure(new, old):
        return True
    if not have_one_subject(new, old):
        return rewords(new, old, likeness)
    if new.dropped & (old.rest | words_of(old.text)) - VAGUE - new.rest:
        return True
    if new.verb == old.verb and new.is_state and changes_the_object(new, old):
        return True
    return turns_against(new, old) or replaces(new, old, likeness)


def plainly_revises(new: Claim, old: Claim) -> bool:
    """The stricter test for sentences of long turns, where chance likenesses abound."""
    if new.is_about_it or (new.is_denial and not new.is_change):
        return False
    is_plain = (
        bool(new.topics.keys() & old.topics.keys())
        or (new.is_state and changes_a_measure(new, old))
        or bool(new.dropped and new.dropped <= old.words)
        or ((new.is_ending or new.is_denial) and bool(new.rest) and new.rest <= old.words)
        or (bool(new.subject) and new.subject == old.subject and new.is_state and not new.verb)
    )
    return is_plain and revises(new, old, lambda: 0.0)


def corrects(new: Claim, old: Claim) -> bool:
    """As in "Actually, it is at four" revises what was said just before, if that held a time."""
    return new.is_about_it and new.is_change and bool(differing_kinds(old.values, new.values))


def _revises_topic(new: Claim, old: Claim, topic: str) -> bool:
    said, known = new.topics[topic], old.topics[topic]
    now, before = words_of(said), words_of(known)
    if new.is_denial:
        return bool(now & before)
    if not said or not known:
        return said != known
    if now <= before or (before <= now and not any(map(str.isdigit, said))):
        return False
    if _WHEN.findall(new.text) != _WHEN.findall(old.text):
        return False
    if topic == "workplace":
        return (said == "office") != (known == "office")
    if new.is_change or topic not in ("home", "employer"):
        return True
    return _kind_of_place(said, new) == _kind_of_place(known, old)


def _kind_of_place(value: str, claim: Claim) -> tuple[bool, bool, bool]:
    """A street, a town, a country and "a small flat" can all be true at once."""
    is_a_country = words_of(value) <= lexicon.COUNTRIES
    return bool(_STREET.search(claim.text)), is_a_country, _is_proper(value, claim)


def _is_proper(value: str, claim: Claim) -> bool:
    if claim.text.islower():
        return not re.match("(?:an?|the) ", value)
    start = claim.text.lower().find(value)
    return not claim.text[max(start, 0) :][: len(value)].islower()

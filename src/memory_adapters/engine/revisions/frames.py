"""Claims that say the same again with another value in it."""

import re

from memory_adapters.engine.revisions import lexicon
from memory_adapters.engine.revisions.claims import Claim
from memory_adapters.engine.revisions.lexicon import VAGUE, words_of
from memory_adapters.engine.revisions.subjects import conflict
from memory_adapters.engine.revisions.values import MEASURES, differing_kinds

_PREFER = words_of("prefer")
_USE = words_of("use run")
_TIMING = words_of("due start begin happen held place scheduled cost price total set pay")
_RANKS = words_of("favourite favorite preferred default go-to")
_PURPOSE = re.compile(r" (?:as|for) (?:my|our|the|his|her|their) (.+)")
_PLACE = re.compile(r"(?:in|at|on) ")
_NAMED = re.compile(r"(?:(?:in|at|on|with|the) )*[A-Z]")
_TRAIT = re.compile(r"[A-Z]\w+(?:ish|ian|ese|ic|ist|can)")
_INDEFINITE = re.compile(r"(?:an?|some) ")
_NUMBERED = re.compile(
    r"(?i)\b(?:note|item|topic|fact|number|ticket|task|entry|order|issue) #?\d|#\d"
)
_REMARK = re.compile(
    r"(?:very|so|too|quite|pretty|a bit|really)\b|(?:\w+(?:ful|ous|able)|amazing|boring|annoying"
    r"|expensive|easy|heavy|busy|noisy|slow|fast|great|good|bad|nice|hard|fine|down|broken|old|new"
    r"|big)$"
)


def changes_a_measure(new: Claim, old: Claim) -> bool:
    """The same frame with another number, date, time or address in it."""
    kinds = differing_kinds(old.values, new.values) & MEASURES
    if not kinds and new.is_change and new.subject:
        # A bare number after "moved to" is a time; a weekday can replace a date.
        kinds = {
            each
            for pair in ({"date", "weekday"}, {"time", "amount"}, {"version", "amount"})
            for each in pair
            if pair - old.values.keys() == {each} and pair & new.values.keys() == {each}
        }
    if not kinds or not (new.is_state or new.is_change) or _NUMBERED.search(old.text):
        return False
    one, other = (each.words - _TIMING - lexicon.CHANGE_WORDS for each in (new, old))
    if new.label != old.label and not new.is_change:
        return False
    if new.is_change:
        if one == other:
            return bool(one) or new.owner == old.owner
        if conflict(new.subject, old.subject) or (
            bool(new.marks) != bool(old.marks)
            and not new.subject & old.subject
            and not new.words & old.subject
        ):
            return False
        verbs = {new.verb, old.verb}
        one, other = one - verbs - VAGUE, other - verbs - VAGUE
        if new.subject and new.subject == old.subject:
            return not conflict(new.rest, old.rest) or bool(new.rest & old.rest)
        return bool(one & other) and (
            not conflict(one, other) or 2 * len(one & other) > len(one ^ other)
        )
    if one != other or new.verb in lexicon.LIKING or _INDEFINITE.match(old.text):
        return False
    # "I run 5 km on Mondays" and "I run 9 km on Fridays" are two habits.
    return bool(new.subject) or (
        "weekday" not in kinds and not differing_kinds(old.values, new.values) - kinds
    )


def changes_the_object(new: Claim, old: Claim) -> bool:
    """The same subject and verb, where they admit only one object."""
    if not (new.rest - old.rest or new.values != old.values) or (
        new.label != old.label and not new.is_change
    ):
        return False
    classes = differing_kinds(old.values, new.values) - MEASURES
    differs = conflict(new.rest, old.rest)
    if not new.verb:
        return _changes_the_value(new, old, bool(classes), differs)
    if new.verb in _PREFER:
        return differs and (
            bool(classes) or (bool(new.rest & old.rest - VAGUE) and len(new.rest ^ old.rest) <= 2)
        )
    if new.verb in lexicon.OPEN_VERBS:
        return new.is_change and bool(classes & {"handset", "computer"})
    if (
        classes
        and len(new.rest ^ old.rest) <= 2
        and (new.is_change or not classes & {"drink", "colour", "daytime"})
    ):
        return True
    purposes = [_PURPOSE.search(each.text) for each in (new, old)]
    if purposes[0] and purposes[1]:
        return differs and words_of(purposes[0][1]) == words_of(purposes[1][1]) and new.verb in _USE
    if new.is_current and old.is_current:
        return differs
    is_exclusive = new.verb in lexicon.EXCLUSIVE_VERBS and bool(
        _NAMED.match(new.text.removeprefix("to "))
    )
    return differs and is_exclusive


def _changes_the_value(new: Claim, old: Claim, in_one_class: bool, differs: bool) -> bool:
    """Both say "X is ...". "The car is red" and "the car is fast" both hold."""
    if not new.subject or (new.subject <= lexicon.PLURAL_ROLES and not new.is_change):
        return False
    if in_one_class and (new.is_change or len(new.rest ^ old.rest) <= 2):
        return True
    if not differs and not (new.rest and old.rest and differing_kinds(old.values, new.values)):
        return False
    if _PLACE.match(new.text) and _PLACE.match(old.text):
        if new.text[:2] != old.text[:2] and not new.is_change:
            return False  # "In Python" and "on GitHub".
        return not (new.values.keys() ^ old.values.keys()) & {"date", "time", "weekday"}
    if _NAMED.match(new.text) and _NAMED.match(old.text):
        if _TRAIT.fullmatch(new.text) and not new.subject & lexicon.PROPERTIES:
            return new.is_change
        return not (new.values.keys() ^ old.values.keys()) & MEASURES or bool(
            new.subject & lexicon.PROPERTIES
        )
    is_property = bool(new.subject & lexicon.PROPERTIES - lexicon.KIN)
    is_ranked = bool(new.subject & _RANKS)
    return is_ranked or (
        is_property and (new.is_change or (not _is_remark(new) and not _is_remark(old)))
    )


def _is_remark(claim: Claim) -> bool:
    return bool(_REMARK.match(claim.text)) and claim.text.islower()

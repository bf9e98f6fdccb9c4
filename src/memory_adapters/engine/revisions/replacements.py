"""Claims that announce a change in other words than those of the claim that they revise."""

from collections.abc import Callable

from memory_adapters.engine.revisions import lexicon
from memory_adapters.engine.revisions.claims import Claim
from memory_adapters.engine.revisions.lexicon import VAGUE, words_of
from memory_adapters.engine.revisions.subjects import conflict
from memory_adapters.engine.revisions.values import MEASURES, differing_kinds

_ALIKE_FOR_A_REPLACEMENT = 0.4
ALIKE_FOR_A_MEASURE = 0.5
_ALIKE_FOR_A_CHANGE = 0.6
_HAVING = words_of("own") | {lexicon.HAVING}


def rewords(new: Claim, old: Claim, likeness: Callable[[], float]) -> bool:
    """One has "I" for its subject and the other a thing: "my editor is Vim", "I now use Zed"."""
    if (
        not new.is_change
        or bool(new.subject) == bool(old.subject)
        or new.verb in lexicon.OPEN_VERBS - _HAVING
    ):
        return False
    thing, person = (new, old) if new.subject else (old, new)
    if not person.owner or (thing.verb and not thing.owner and thing.subject - person.words):
        return False
    if new.dropped & old.rest - VAGUE:
        return True
    kinds = differing_kinds(old.values, new.values)
    if new.is_replacement and kinds - MEASURES and thing.owner:
        return True
    if kinds and likeness() >= ALIKE_FOR_A_MEASURE:
        return bool(thing.owner or thing.subject & person.words or kinds - MEASURES)
    if not conflict(new.rest, old.rest):
        return False
    both_name_one = all(not each.text.islower() and each.text for each in (new, old))
    if both_name_one and thing.subject <= person.words:
        return True
    return (
        both_name_one and (new.is_replacement or new is thing) and likeness() >= ALIKE_FOR_A_MEASURE
    )


def replaces(new: Claim, old: Claim, likeness: Callable[[], float]) -> bool:
    """As in "I switched to Emacs" names no frame, so it must share words or meaning"
    " with the old."""
    if not new.is_change or (new.topics and old.topics):
        return False
    if differing_kinds(old.values, new.values) & MEASURES:
        counts_other_things = (
            new.verb == old.verb and new.rest and old.rest and not new.rest & old.rest
        )
        if not counts_other_things and likeness() >= ALIKE_FOR_A_MEASURE:
            return True
    if new.rest <= old.rest or (
        old.verb in lexicon.LIKING | lexicon.DISLIKING and not new.is_replacement
    ):
        return False
    shared = (new.rest & old.rest) - VAGUE
    if new.is_replacement:
        akin = shared or differing_kinds(old.values, new.values) - MEASURES
        return bool(akin) or likeness() >= _ALIKE_FOR_A_REPLACEMENT
    if new.verb in lexicon.OPEN_VERBS or not new.is_state or not conflict(new.rest, old.rest):
        return False
    if new.verb and new.verb == old.verb:
        return bool(shared) or likeness() >= _ALIKE_FOR_A_REPLACEMENT
    return likeness() >= _ALIKE_FOR_A_CHANGE

"""Claims that say that something is over, and those that take it up again."""

import re

from memory_adapters.engine.revisions import lexicon
from memory_adapters.engine.revisions.claims import Claim
from memory_adapters.engine.revisions.lexicon import VAGUE, words_of
from memory_adapters.engine.revisions.subjects import conflict, have_one_bearer, have_one_subject
from memory_adapters.engine.revisions.values import differing_kinds

_POSSESSION = re.compile(r"my [a-z]+ [a-z]+")


def ends(new: Claim, old: Claim) -> bool:
    """As in "I no longer play chess", "I sold the boat", "the launch was cancelled"."""
    ended = (new.words - new.subject - VAGUE) - (lexicon.LIKING if new.rest else set())
    if not have_one_subject(new, old):
        if new.is_ending and not new.subject:  # "I cancelled the party", "the party is on Friday".
            return bool(ended) and (
                ended <= old.subject or (bool(old.subject) and old.subject <= ended)
            )
        # "My cat died", "I have a cat".
        gone = new.is_ending and not ended and not old.subject and bool(old.owner)
        return gone and bool(new.subject) and new.subject <= old.rest
    if not ended:
        return (new.is_ending and bool(new.subject)) or (
            bool(new.values) and new.values == old.values
        )
    if differing_kinds(old.values, new.values):
        return False
    if ended <= old.words:
        # "I do not like running" leaves "I run daily" standing.
        return new.verb not in lexicon.LIKING or old.verb in lexicon.LIKING or new.is_change
    shared = (ended - {new.verb}) & old.words
    is_over = new.is_ending or new.is_change
    if new.is_ending and old.rest < ended and _POSSESSION.fullmatch(new.text):
        return words_of(new.text.split()[-1]) <= old.rest  # A bike helmet is not a bike.
    return (
        is_over
        and bool(shared)
        and (2 * len(shared) >= len(ended) or old.rest <= ended)
        and not (new.verb == old.verb and new.verb and conflict(new.rest, old.rest))
    )


def resumes(new: Claim, old: Claim) -> bool:
    if new.is_denial or new.is_ending or not have_one_bearer(new, old):
        return False
    if any(not old.topics[topic] for topic in new.topics.keys() & old.topics.keys()):
        return True
    denied = old.words - old.subject - VAGUE
    if not denied or not (new.is_state or new.is_change):
        return False
    return denied <= new.words if new.is_change else denied == new.words - new.subject - VAGUE


def turns_against(new: Claim, old: Claim) -> bool:
    verbs = {new.verb, old.verb}
    opposed = verbs & lexicon.LIKING and verbs & lexicon.DISLIKING
    return bool(opposed and new.rest) and new.rest == old.rest

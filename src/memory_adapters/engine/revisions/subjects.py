"""Tells whether two claims are about the same person or thing."""

from memory_adapters.engine.revisions import lexicon
from memory_adapters.engine.revisions.claims import Claim
from memory_adapters.engine.revisions.lexicon import Words, words_of


def conflict(one: Words, other: Words) -> bool:
    return bool(one - other and other - one)


def have_one_subject(new: Claim, old: Claim) -> bool:
    return _same(new, old, new.subject, old.subject)


def have_one_bearer(new: Claim, old: Claim) -> bool:
    return _same(new, old, new.bearer, old.bearer)


def _same(new: Claim, old: Claim, one: Words, other: Words) -> bool:
    """Whether two subjects are one. "I" said by Ana is "Ana"."""
    if not (one and other):
        if bool(new.owner) == bool(old.owner):
            return one == other
        return (one or words_of(new.owner)) == (other or words_of(old.owner))
    if one == other:
        return True
    if conflict(one, other):
        return False
    if one & other & lexicon.KIN:  # "My sister Ana" is "my sister"; "my sister's son" is not.
        return one ^ other <= new.marks | old.marks
    if (one ^ other) & lexicon.KIN:
        return one & other <= new.marks | old.marks
    return new.is_change and one < other

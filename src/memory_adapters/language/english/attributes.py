"""Tells from their words whether one fact could take the place of another."""

import re

from memory_adapters.language.english import dates
from memory_adapters.language.english.vocabulary import any_phrase
from memory_adapters.language.words import terms

_IS = "(?:am|is|are|was|i'm)(?:_now|_currently)?"
# What a person has one of at a time. Its values share no word: "is in Paris", "moved to Rome".
# A fact has the first attribute that it matches.
_ATTRIBUTES = [
    any_phrase("vegan vegetarian pescatarian meat"),
    any_phrase("married single divorced engaged dating widowed separated broke_up"),
    any_phrase("manager boss supervisor report(?:s|ing)?_to"),
    any_phrase(
        rf"""work(?:s|ed|ing)? job employ\w+ unemployed joined hired resigned retired promoted
        fired laid_off (?:{_IS}|became)_an?"""
    ),
    any_phrase(rf"liv(?:es?|ed|ing) moved relocated resides? based address home {_IS}_(?:in|at)"),
]
_SUBJECT = re.compile(r"(?:(my|our|the|\w+'s) )?(?:(?:new|old|current|favou?rite) )?(\w*)")
_COPULA = any_phrase(_IS)
# Facts that share only these can both be true.
_WEAK_TERMS = set(terms("user like love enjoy want go went get got now new also not no longer"))


def may_revise(one: str, other: str, speaker: str) -> bool:
    """Whether both are about one subject, and share an attribute or a telling word."""
    texts = [
        dates.without_mentions(text).lower().replace("’", "'").strip() for text in (one, other)
    ]
    ignored = _WEAK_TERMS | {"i", *terms(speaker)}
    words = [{term for term in terms(text) if not term.isdigit()} - ignored for text in texts]
    heads = [head for text in texts if (head := _SUBJECT.match(text))]
    subjects = [set(terms(" ".join(head.groups("")))) - ignored for head in heads]
    mine, theirs = (next((each for each in _ATTRIBUTES if each.search(t)), None) for t in texts)
    shared = mine if mine is theirs else None
    for head, subject, others_words in zip(heads, subjects, reversed(words), strict=True):
        # "Ada's sister lives in Rome" is not about Ada, but "Ada's address is in Rome" is.
        if not (subject <= others_words or (shared and shared.fullmatch(head[2]))):
            return False
    first, second = (own - (subjects[0] & subjects[1]) for own in words)
    if shared or first & second or not (first or second):
        return True
    # "The car is red" and "The car is blue" give one thing two values.
    return all(head[1] for head in heads) and all(map(_COPULA.search, texts))

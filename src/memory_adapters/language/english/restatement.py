"""Tells whether two texts state the same fact. In doubt, they do not."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from memory_adapters.core.speakers import ASSISTANT, USER, role_of
from memory_adapters.language.english.vocabulary import NUMBER_WORDS, any_phrase
from memory_adapters.language.sentences import split_sentences
from memory_adapters.language.words import terms

_CLAUSE_BREAK = re.compile(
    r"[,;:()]\s|[，；—]|\b(?:and|but|so|because|since|that)\b|\b(?=(?:i|we|he|she|they|you)\b)"
)
_FIRST_PERSON = any_phrase("i me my we our")
_SECOND_PERSON = any_phrase("you your")
_THIRD_PERSON = any_phrase("he his him she her they their")
_THE_USER = any_phrase("user")
_FORGETTING = re.compile(
    r"(?<!not )(?<!never )\b(?:forget|forgot|delet|eras|remov)|\b(?:not|stop|longer) remember"
)


def _roots(text: str) -> frozenset[str]:
    # The stemmer leaves "pregnant" and "pregnancy" apart, and "allergic" and "allergy".
    return frozenset(term[:6] if term.isalpha() else term for term in terms(text))


def _plain(text: str) -> str:
    return re.sub("n['’]t", " not", text.lower())


_FILLERS = _roots("actually also again already currently now please really remember still user")
_AMOUNTS = _roots(" ".join([*NUMBER_WORDS, "day week month year"]))


class Clause(NamedTuple):
    roots: frozenset[str]
    people: frozenset[str]
    """Whom its pronouns stand for, so that the assistant's "you" is the user's "I"."""


def are_all_restated(clauses: Iterable[Clause], others: Iterable[Clause]) -> bool:
    """A restatement may add or drop an amount, as "12 weeks pregnant" does, and nothing else."""
    alike = defaultdict(set)
    for roots, people in others:
        alike[people, without_amounts(roots)].add(roots)
    for roots, people in clauses:
        found = alike[people, without_amounts(roots)]
        if roots not in found and not any(each < roots or each > roots for each in found):
            return False
    return True


def clauses_of(text: str, speaker: str | None) -> list[Clause]:
    own = role_of(speaker) or speaker or USER
    pronouns = [
        (_FIRST_PERSON, own),
        (_SECOND_PERSON, USER if own == ASSISTANT else ASSISTANT),
        (_THIRD_PERSON, ""),
        (_THE_USER, USER),
    ]
    return [
        Clause(roots, frozenset(person for pattern, person in pronouns if pattern.search(part)))
        for sentence in split_sentences(_plain(text))
        for part in _CLAUSE_BREAK.split(sentence)
        if (roots := _roots(part) - _FILLERS)
    ]


def roots_of(text: str) -> frozenset[str]:
    return _roots(_plain(text)) - _FILLERS


def without_amounts(roots: frozenset[str]) -> frozenset[str]:
    return frozenset(root for root in roots if not (root.isdigit() or root in _AMOUNTS)) or roots


def speaks_of_forgetting(text: str) -> bool:
    return _FORGETTING.search(_plain(text)) is not None

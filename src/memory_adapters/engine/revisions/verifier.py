"""Judges from two short English texts whether the later revises the earlier.

Two logistic regressions must agree: that the texts are about one fact, and that the later replaces
it. They read words, and a name, a number or a date counts as its type.
"""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise, product
from math import log1p
from typing import NamedTuple

from memory_adapters.language.english.changes import MARKERS, REQUEST
from memory_adapters.language.english.questions import FRAMING
from memory_adapters.language.english.vocabulary import (
    MONTHS,
    NUMBER_WORDS,
    STOP_WORDS,
    WEEKDAYS,
    WORD_CLASSES,
)
from memory_adapters.language.words import stem

MAX_CHARS = 120
"""A longer text says several things, and is seldom outdated as a whole."""

OF_ONE_FACT_ONLY = ("link", "length of old", "length of new", "length of shared")
"""The features that only the first regression has."""

_BEFORE_A_NOUN = ("^", "a", "the", "my", "our", "SAME")
_LEAST_LINK = -4.0  # Odds below this mostly tell of what else the namespace holds.
_AUXILIARIES = frozenset(stem(["is", "are", "s", "has", "have", "was", "were"]))
_CUES = ("replaced", "ended", "now", "corrected")
_PAST = re.compile(r"\w+ed|was|were")
_TOKENS = re.compile(r"[\w.+-]+@[\w.]+\w|\d[\w:.,/-]*\w|\w+|[?.!]")
_NAME, _NUMBER, _DATE = _TYPES = "NAME", "NUMBER", "DATE"
_FILLERS = (
    STOP_WORDS
    | WORD_CLASSES["change"]
    | WORD_CLASSES["time"].difference(WEEKDAYS)
    | {"?", ".", "!"}
)


class Statement(NamedTuple):
    stems: list[str]
    shape: list[str]
    """The same, with each value's type in the value's place."""
    topic: set[str]
    """The stems that are neither values nor fillers."""
    values: dict[str, tuple[str, str]]
    """For each name, number and date: its type, and the word before it."""
    markers: frozenset[str]
    past_verbs: set[str]
    """The stems of its verbs in the past tense."""
    is_request: bool

    @property
    def terms(self) -> set[str]:
        return self.topic.union(self.values)

    @property
    def is_only_a_correction(self) -> bool:
        return "corrected" in self.markers and not self.topic


def read_statement(text: str) -> Statement:
    tokens = _TOKENS.findall(text)
    words = [token.lower() for token in tokens]
    stems = stem(words)
    shape, topic, values = ["^"], set(), {}
    for token, word, term in zip(tokens, words, stems, strict=True):
        is_name = token[0].isupper() and word != "i" and shape[-1] not in "^?.!"
        if word in WEEKDAYS or term in WEEKDAYS or (word in MONTHS and word != "may"):
            kind = _DATE
        elif word in NUMBER_WORDS or "@" in word or any(map(str.isdigit, word)):
            kind = _NUMBER
        else:
            kind = _NAME if is_name else ""
        if kind:
            values[term] = kind, shape[-1]
        elif word not in _FILLERS:
            topic.add(term)
        if kind != shape[-1]:
            shape.append(kind or term)
    lowered = text.lower()
    markers = [name for name, pattern in MARKERS.items() if pattern.search(lowered)]
    markers += ["asked"] if "?" in text else []
    past = {term for word, term in zip(words, stems, strict=True) if _PAST.fullmatch(word)}
    is_request = bool(REQUEST.match(lowered))
    return Statement(stems, shape, topic, values, frozenset(markers), past, is_request)


def may_revise(old: Statement, new: Statement) -> bool:
    """What holds whatever the weights say: asking for a fact or repeating it changes nothing."""
    if new.is_request:
        return False
    if not new.markers.difference(old.markers).isdisjoint((*_CUES, "denied")):
        return True
    # "I lived in Paris" tells of the time before "I live in Leeds".
    looks_back = not (new.past_verbs - old.past_verbs).isdisjoint([*old.stems, "was", "were"])
    has_new_value = bool(new.values.keys() - old.values.keys())
    fills_the_frame = old.stems[:1] == new.stems[:1] and bool(new.topic - old.topic - FRAMING)
    return not looks_back and (has_new_value or fills_the_frame or bool(new.markers & set(_CUES)))


def _qualifiers(statement: Statement, other: Statement) -> set[tuple[str, int]]:
    """The shared words that have a word of its own before (-1) or after (1) them, as "flight" has
    in "my flight out". Where both texts qualify one word, they tend to be about two things."""
    own = {term for term in statement.terms - other.terms if not term[0].isdigit()}
    found = {
        (two, -1) for one, two in pairwise(statement.stems) if one in own and two in other.terms
    }
    return found | {
        (one, 1) for one, two in pairwise(statement.stems) if two in own and one in other.terms
    }


def _subject(statement: Statement) -> set[str]:
    """Its terms before the first auxiliary verb, if it has one."""
    stems = statement.stems
    end = next((place for place, term in enumerate(stems) if term in _AUXILIARIES), 0)
    return statement.terms.intersection(stems[:end])


def wording(old: Statement, new: Statement) -> str:
    """Both shapes without their nouns, as in "i own a SAME into i sold my SAME"."""
    shared, found = old.terms & new.terms, []
    for statement in (old, new):
        own = ["^"]
        for term in statement.shape[1:]:
            is_verb = own[-2:] == ["^", "SAME"]
            if term in statement.topic and own[-1] in _BEFORE_A_NOUN and not is_verb:
                term = "SAME" if term in shared else "OTHER"
            if term not in (".", "!", own[-1]):
                own.append(term)
        found.append(" ".join(own[1:]))
    return " into ".join(found) + (", with a value kept" if shared & old.values.keys() else "")


def features(old: Statement, new: Statement, alike: float, of_link: float) -> dict[str, float]:
    """`links` gives `alike`, which is their cosine, and its own log odds."""
    shared = old.terms & new.terms
    dropped, added = old.topic - shared, new.topic - shared
    old_values, new_values = (
        {each.values[v] for v in each.values.keys() - shared} for each in (old, new)
    )
    swapped = sorted({kind for kind, _ in old_values} & {kind for kind, _ in new_values})
    markers = new.markers - old.markers
    cue = int(not markers.isdisjoint(_CUES))
    difference = f"{min(len(dropped), 2)}-{min(len(added), 3)}+"
    subject, qualified = _subject(old), _qualifiers(old, new)
    facts = {
        "bias": True,
        "shares": shared,
        "covers": not dropped,
        "swaps": swapped,
        "same slot": old_values & new_values,
        "swaps several": len(old_values) > 1 and len(new_values) > 1,
        "keeps a value": shared & old.values.keys(),
        "drops a value": old_values,
        "adds a value": new_values,
        "qualified apart": qualified & _qualifiers(new, old),
        "qualified before": qualified,
        "qualified after": _qualifiers(new, old),
        "whole subject": subject and subject <= shared,
        "part of the subject": subject & shared and subject - shared,
        "other subject": _subject(new) - shared,
        "same opening": old.stems[:1] == new.stems[:1],
        "loses first person": "first_person" in old.markers - new.markers,
    }
    general = {name: 1.0 for name, holds in facts.items() if holds}
    general |= {"alike": 2 * alike, "covered": 2 * len(shared) / (len(old.terms) or 1)}
    found = general | {f"{name} with cue": value for name, value in general.items() if cue}
    for marker in markers:
        found |= {
            marker: 1.0,
            f"{marker} alike": 2 * alike,
            f"{marker} shares": bool(shared),
            f"{marker} swaps": bool(swapped),
        }
    found |= dict.fromkeys(
        [
            f"difference {difference} {bool(swapped)} {cue}",
            f"swapped {swapped} {cue}",
            *(f"was {each}" for each in old.markers),
        ],
        1.0,
    )

    only_new = set(new.shape).difference(old.shape)
    words = [f"shared {word}" for word in shared]
    words += [f"old {word}" for word in set(old.shape).difference(new.shape)]
    words += [f"new {word}" for word in only_new]
    words += [
        f"new {one} {two}" for one, two in set(pairwise(new.shape)).difference(pairwise(old.shape))
    ]
    words += [f"{one} then {two}" for one, two in product(dropped, added)]
    # A long text must not make a fit sure of itself by sheer words.
    found |= dict.fromkeys(words, min(0.8, 3 / (len(words) or 1) ** 0.5))
    found[wording(old, new)] = 1
    lengths = (log1p(len(each)) for each in (old.terms, new.terms, shared))
    return found | dict(
        zip(OF_ONE_FACT_ONLY, (max(of_link, _LEAST_LINK) / 2, *lengths), strict=True)
    )


def revises(weights: Mapping[str, Sequence[float]], found: Mapping[str, float]) -> bool:
    """Each feature has a weight in each regression, and their thresholds are in the biases."""
    terms = [(weights[name], value) for name, value in found.items() if name in weights]
    return all(sum(own[side] * value for own, value in terms) > 0 for side in (0, 1))

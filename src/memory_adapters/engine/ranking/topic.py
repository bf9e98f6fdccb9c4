"""What a question is about, given what is stored: its terms' weights, and whom it names."""

import re
from dataclasses import dataclass
from functools import lru_cache
from math import log1p

import numpy as np
from numpy.typing import NDArray

from memory_adapters.core.speakers import ASSISTANT, USER, role_of
from memory_adapters.engine.ranking.categories import instances
from memory_adapters.engine.ranking.corpus import Corpus, Positions
from memory_adapters.engine.ranking.question import FRAMING, Question
from memory_adapters.engine.ranking.spelling import respell
from memory_adapters.language.english.vocabulary import STOP_WORDS
from memory_adapters.language.words import hash_term, stem, terms

MAX_TERMS = 32
"""One bit each, in the record of which terms a memory holds."""
_MAX_RESPELT = 2
_MAX_KINDS = 3
_MIN_RARITY = 0.3  # Among three memories, a word that all of them hold still counts.
_ASIDE = 0.25
_SPEAKERS_NAME = 0.05
_STOP_TERMS = frozenset(stem(sorted(STOP_WORDS)))
_NAMES = re.compile(r"(?<=[\w,] )[A-Z]\w+")
_PLAIN_WORDS = re.compile(r"(?<![\w-])[a-z]{5,16}(?![\w-])")


@dataclass(frozen=True)
class Topic:
    postings: list[tuple[Positions, NDArray[np.uint8]]]
    weights: NDArray[np.float64]
    """Each term's share of the question: more if it is rare, less if it only frames the request."""
    telling: NDArray[np.bool_]
    """Whether each term says what the question is about."""
    instances: list[tuple[int, Positions]]
    """For each term that names a kind of thing: its place, and the memories that name one."""
    token_terms: NDArray[np.intp]
    """The term of each of the question's tokens, or -1."""
    token_weights: NDArray[np.float64]
    has_unknown_name: bool
    """It has a capitalised word that no memory holds."""
    is_vague: bool
    """It names no subject, as in "what do you know about me?"."""
    named: NDArray[np.bool_]
    """This and the next two have an element for each speaker."""
    is_user: NDArray[np.bool_]
    is_assistant: NDArray[np.bool_]


def find_topic(question: Question, corpus: Corpus) -> Topic:
    roles = [(name or "").lower() for name in corpus.speakers]
    named, names = _named_speakers(question, corpus, roles)
    postings = {term: corpus.postings(hash_term(term)) for term in question.terms}
    aside = (FRAMING | question.date_terms).intersection(postings)
    unknown = {term for term, (found, _) in postings.items() if not len(found)} - aside - names
    for term, word in _suspect_words(question, unknown)[:_MAX_RESPELT]:
        if (meant := respell(word, corpus)) is not None:
            postings[term] = corpus.postings(meant)

    def weight(term: str) -> float:
        count = len(postings[term][0])
        rarity = log1p((len(corpus.live) - count + 0.5) / (count + 0.5)) + _MIN_RARITY
        return rarity * (_SPEAKERS_NAME if term in names else _ASIDE if term in aside else 1)

    weights = {term: weight(term) for term in postings}
    kept = sorted(weights, key=lambda term: (not len(postings[term][0]), -weights[term]))
    places = {term: place for place, term in enumerate(kept[:MAX_TERMS])}
    words = question.embedding.token_words
    term_of = {word: "".join(terms(word)[:1]) for word in set(words)}
    # A word that the model spells in pieces counts as one word, and a little more.
    token_weights = [
        weights.get(term_of[word], _MIN_RARITY) / words.count(word) ** 0.7 for word in words
    ]
    return Topic(
        postings=[postings[term] for term in places],
        weights=as_shares(np.array([weights[term] for term in places])),
        telling=np.array([term not in aside and term not in names for term in places], np.bool_),
        instances=[
            (place, corpus.postings_of_any(instances()[term])[0])
            for term, place in places.items()
            if term in instances()
        ][:_MAX_KINDS],
        token_terms=np.array([places.get(term_of[word], -1) for word in words], np.intp),
        token_weights=as_shares(np.array(token_weights)),
        has_unknown_name=not unknown.isdisjoint(terms(" ".join(_NAMES.findall(question.text)))),
        is_vague=bool(postings) and not postings.keys() - aside - names - _STOP_TERMS,
        named=named,
        is_user=np.array([role_of(role) == USER for role in roles]),
        is_assistant=np.array([role_of(role) == ASSISTANT for role in roles]),
    )


def as_shares(weights: NDArray[np.float64]) -> NDArray[np.float64]:
    shares: NDArray[np.float64] = weights / (weights.sum() or 1)
    return shares


@lru_cache(maxsize=4096)
def _name_terms(name: str) -> frozenset[str]:
    return frozenset(terms(name))


def _named_speakers(
    question: Question, corpus: Corpus, roles: list[str]
) -> tuple[NDArray[np.bool_], set[str]]:
    """Which speakers the question names, and the terms in which it does."""
    named, names = np.zeros(len(roles), np.bool_), set[str]()
    asked = frozenset(question.terms)
    for code, role in enumerate(roles):
        if role_of(role) or not (common := _name_terms(role) & asked):
            continue
        if (corpus.holding & (corpus["speaker"] == code)).any():
            named[code] = True
            names |= common
    return named, names


def _suspect_words(question: Question, unknown: set[str]) -> list[tuple[str, str]]:
    """The words that may be mistyped, each after its term. Names and ids never are."""
    if not unknown:
        return []
    sound = question.whole_words
    # With no vocabulary to go by, a short word is too often one slip from another.
    shortest = 6 if question.embedding.token_vectors is None else 5
    words = dict.fromkeys(_PLAIN_WORDS.findall(question.text))
    suspects = [word for word in words if len(word) >= shortest and word not in sound]
    return [pair for pair in zip(stem(suspects), suspects, strict=True) if pair[0] in unknown]

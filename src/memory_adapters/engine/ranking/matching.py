"""Compares a message with every memory, by its words and by its meaning."""

from collections.abc import Sequence
from functools import cache
from math import log1p
from pathlib import Path
from string import ascii_lowercase

import numpy as np
from numpy.typing import NDArray

from memory_adapters.engine.ranking.corpus import Corpus, Positions
from memory_adapters.language.english.questions import FRAMING
from memory_adapters.language.english.vocabulary import STOP_WORDS
from memory_adapters.language.words import Words, hash_term, stem

Floats = NDArray[np.float32]

_MAX_TERMS = 200
_BM25_SATURATION, _BM25_LENGTH_SHARE = 1.2, 0.5
_MIN_RARITY = 0.3  # Among three memories, a word that all of them hold still counts.
_WEIGHT_OF_FRAMING, _WEIGHT_OF_A_NAME = 0.25, 0.05
_MAX_KINDS = 2
_MIN_LETTERS_TO_RESPELL = 6  # A shorter word is too often one slip from another.
_MIN_SPREAD = 0.05
_STOP_TERMS = frozenset(stem(sorted(STOP_WORDS)))


class WordMatch:
    """The message's terms, their weights, and the memories that hold them."""

    def __init__(
        self,
        words: Words,
        corpus: Corpus,
        aside: frozenset[str] = frozenset(),
        *,
        expand: bool = True,
    ) -> None:
        """Terms in `aside` count as little as those that only frame the request."""
        content = words.content
        spelling = dict(zip(stem(content, words.language), content, strict=True))
        self.terms = terms = list(dict.fromkeys([*spelling, *words.others]))[:_MAX_TERMS]
        self.named = [code for term in terms for code in corpus.speakers_of_term.get(term, ())]
        """The speakers whom the message names."""
        shares = [
            _WEIGHT_OF_A_NAME
            if term in corpus.speakers_of_term
            else _WEIGHT_OF_FRAMING
            if term in FRAMING or term in aside
            else 1.0
            for term in terms
        ]
        self.telling = [place for place, share in enumerate(shares) if share == 1]
        """The places of the terms that say what the message is about."""
        self.is_vague = bool(terms) and all(terms[each] in _STOP_TERMS for each in self.telling)

        # A memory is stemmed by its own language, which a short message may not give away.
        forms = {(place, term) for place, term in enumerate(terms)}
        for language in corpus.languages:
            if language != words.language:
                own = [
                    (terms.index(term), word) for term, word in spelling.items() if term in terms
                ]
                stems = stem((word for _, word in own), language)
                forms.update(zip((place for place, _ in own), stems, strict=True))
        found = self._find(corpus, sorted(forms))
        holders = np.bincount(found[1], minlength=len(terms)).tolist()
        unknown = [place for place in self.telling if not holders[place]]
        if expand and len(self.telling) <= min(2 * len(unknown), 3):
            typed = [(place, spelling.get(terms[place], "")) for place in unknown]
            if meant := [(at, term) for at, word in typed if (term := _respell(word, corpus))]:
                found = self._find(corpus, sorted({*forms, *meant}))
                holders = np.bincount(found[1], minlength=len(terms)).tolist()
        self._positions, self._places, counts = found

        size = len(corpus)
        weights = [
            share * (log1p((max(size - count, 0) + 0.5) / (count + 0.5)) + _MIN_RARITY)
            for share, count in zip(shares, holders, strict=True)
        ]
        total = sum(weights) or 1
        self.weights = np.array([weight / total for weight in weights])
        """They sum to 1: more for a rare term, less for one that only frames the request."""
        self.unknown = (
            sum(w for w, count in zip(weights, holders, strict=True) if not count) / total
        )
        """The weight of the terms that no memory holds."""
        slope = _BM25_SATURATION * _BM25_LENGTH_SHARE / corpus.usual_length
        damping = corpus["length"].take(self._positions) * slope
        damping += _BM25_SATURATION * (1 - _BM25_LENGTH_SHARE)
        gains = (self.weights * (_BM25_SATURATION + 1)).take(self._places)
        self.bm25 = np.bincount(self._positions, gains * counts / (damping + counts), size)
        """For every position. It is 1 for each term once, in a memory of the usual length."""
        self._held = np.zeros((len(terms), size), np.bool_)
        self._held[self._places, self._positions] = True

        kinds = [place for place in self.telling if expand and terms[place] in _instances()]
        self.instances = np.zeros(size) if kinds else None
        """For every position: the weight of the terms for kinds of which it names an instance."""
        for place in kinds[:_MAX_KINDS]:
            naming = corpus.postings(_instances()[terms[place]])[0]
            self.instances[naming] += self.weights[place]  # type: ignore[index]

    @staticmethod
    def _find(
        corpus: Corpus, forms: Sequence[tuple[int, str]]
    ) -> tuple[Positions, Positions, NDArray[np.int64]]:
        positions, places, counts = corpus.postings([hash_term(term) for _, term in forms])
        if forms and forms[-1][0] != len(forms) - 1:
            places = np.array([place for place, _ in forms]).take(places)
        return positions, places, counts

    def terms_held(self) -> Positions:
        """How many of the terms each position holds."""
        return np.bincount(self._positions, minlength=len(self.bm25))

    def held(self, positions: Positions) -> NDArray[np.bool_]:
        """Whether each of these positions holds each term, on a new first axis."""
        return self._held.take(positions, axis=1)


def _respell(word: str, corpus: Corpus) -> str | None:
    """The commonest stored term that is one slip away. The first letter is seldom the slip."""
    if not (_MIN_LETTERS_TO_RESPELL <= len(word) <= 16 and word.isascii() and word.isalpha()):
        return None
    splits = [(word[:cut], word[cut:]) for cut in range(1, len(word) + 1)]
    variants = [head + tail[1:] for head, tail in splits]
    variants += [head + tail[1::-1] + tail[2:] for head, tail in splits]
    variants += [head + letter + tail for head, tail in splits for letter in ascii_lowercase]
    variants += [head + vowel + tail[1:] for head, tail in splits for vowel in "aeiou"]
    stems = sorted(set(stem(variants)))
    _, places, _ = corpus.postings([hash_term(term) for term in stems])
    return stems[np.bincount(places).argmax()] if len(places) else None


@cache
def _instances() -> dict[str, list[int]]:
    """From the term for a kind of thing to the hashes of its instances: "city" to "Lisbon"."""
    members: dict[str, set[int]] = {}
    for line in Path(__file__).with_name("categories.txt").read_text("utf-8").splitlines():
        if not line.startswith("#"):
            kinds, words = (stem(part.split()) for part in line.split(":"))
            for kind in kinds:
                members.setdefault(kind, set()).update(hash_term(w) for w in words if w != kind)
    return {kind: sorted(hashes) for kind, hashes in members.items()}


class MeaningMatch:
    """How near each memory is to each of the message's vectors, apart from what all have in common.

    Taking the namespace's mean from the message's vector discounts the memories that are a little
    like everything.
    """

    def __init__(self, vectors: Floats, corpus: Corpus) -> None:
        centre, unrelated = corpus.geometry.centre, corpus.geometry.unrelated
        first, closest = corpus.products(vectors - centre)
        sampled = closest.take(corpus.sample, axis=1)
        usual = sampled.mean(axis=1, keepdims=True)
        sampled -= usual
        # Among a few memories, a chance difference would count as a wide one.
        spread = np.sqrt((sampled * sampled).mean(axis=1, keepdims=True))
        np.maximum(spread, _MIN_SPREAD * (1 - unrelated), out=spread)
        self.later_passage = None if first is closest else closest[0] - first[0]
        """How much nearer a long memory's best passage is than its first."""
        closest -= usual
        closest /= spread
        closest[:, corpus.unread] = 0
        self.standard = closest
        """In standard deviations: a row for each vector, and a column for each position."""

"""Scores the admitted memories of one or more indexes against a query."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from memory_adapters.engine.clock import now_micros, to_micros
from memory_adapters.engine.embedding import Encoder
from memory_adapters.engine.entries import quantise
from memory_adapters.engine.index import Index
from memory_adapters.engine.storage import Transaction
from memory_adapters.engine.words import count_terms
from memory_adapters.records import Query

DEFAULT_MIN_CONFIDENCE = 0.15
_MOST_QUERY_CHARS = 2_000
_BM25_SATURATION, _BM25_LENGTH_SHARE = 1.2, 0.5
_WEIGHTS = {
    "meaning": 1.0,
    "words": 1.0,
    "neighbours": 0.5,
    "speaker": 0.25,
    "importance": 0.05,
    "recency": 0.002,
}
_MICROS_IN_A_YEAR = 365 * 86_400e6


@dataclass(frozen=True)
class Question:
    """A query, analysed. This is done before any index is locked."""

    query: Query
    terms: list[int]
    vector: NDArray[np.int8]


@dataclass(frozen=True)
class Ranked:
    source: int
    """The position of its index among those searched."""
    slot: int
    score: float
    confidence: float
    why: dict[str, float]


def analyse(query: Query, encoder: Encoder) -> Question:
    text, half = query.text, _MOST_QUERY_CHARS // 2
    if len(text) > _MOST_QUERY_CHARS:  # A long message has its question at one end or the other.
        text = f"{text[:half]} {text[-half:]}"
    return Question(query, list(count_terms(text)), quantise(encoder.encode([text])[0].vector))


def rank(transaction: Transaction, question: Question, indexes: Sequence[Index]) -> list[Ranked]:
    """The best `top_k` at or above the least confidence, best first."""
    query = question.query
    holding = [index.holding(query) for index in indexes]
    postings = [[index.postings.find(term) for term in question.terms] for index in indexes]
    total = sum(int(mask.sum()) for mask in holding)
    if not total:
        return []
    frequencies = np.sum(
        [
            [mask[slots].sum() for slots, _ in own]
            for mask, own in zip(holding, postings, strict=True)
        ],
        axis=0,
    )
    rarity = np.log1p((total - frequencies + 0.5) / (frequencies + 0.5))
    lengths = sum(index["length"][mask].sum() for index, mask in zip(indexes, holding, strict=True))
    least = DEFAULT_MIN_CONFIDENCE if query.min_confidence is None else query.min_confidence
    ranked = []
    for source, index in enumerate(indexes):
        words, coverage = np.zeros(len(index)), np.zeros(len(index))
        for (slots, counts), weight in zip(
            postings[source], rarity / (rarity.sum() or 1), strict=True
        ):
            relative_length = index["length"][slots] * total / max(lengths, 1)
            damping = _BM25_SATURATION * (1 + _BM25_LENGTH_SHARE * (relative_length - 1))
            words[slots] += weight * counts * (_BM25_SATURATION + 1) / (counts + damping)
            coverage[slots] += weight
        first, closest = index.cosines(question.vector)
        age = (
            np.maximum(now_micros() - index["at"], 0)
            if query.now is None
            else np.abs(to_micros(query.now) - index["at"])
        )
        signals = {
            "meaning": (first + closest) / 2,
            "words": words,
            "neighbours": _best_neighbour(index, words * holding[source]),
            "speaker": _speaker_named(index, question),
            "importance": index["importance"],
            "recency": 1 / (1 + age // 86_400e6 * 86_400e6 / _MICROS_IN_A_YEAR),
        }
        scores = sum(_WEIGHTS[name] * values for name, values in signals.items())
        assert isinstance(scores, np.ndarray)
        confidence = np.clip(np.maximum(closest, np.sqrt(coverage)), 0, 1)
        found = np.flatnonzero(index.admitted(query) & (confidence >= least))[::-1]
        for slot in found[np.argsort(-scores[found], kind="stable")[: query.top_k]]:
            parts = {
                name: max(_WEIGHTS[name] * float(own[slot]), 0) for name, own in signals.items()
            }
            why = {name: part / sum(parts.values()) for name, part in parts.items() if part}
            ranked.append(
                Ranked(source, int(slot), float(scores[slot]), float(confidence[slot]), why)
            )
    return sorted(ranked, key=lambda each: -each.score)[: query.top_k]


def _best_neighbour(index: Index, scores: NDArray[np.float64]) -> NDArray[np.float64]:
    """The better score of the turns before and after, within one session."""
    session = index["session"]
    adjacent = (session[1:] == session[:-1]) & (session[1:] != index.sessions.find(None))
    best = np.zeros(len(index))
    best[1:] = scores[:-1] * adjacent
    best[:-1] = np.maximum(best[:-1], scores[1:] * adjacent / 2)
    return best


def _speaker_named(index: Index, question: Question) -> NDArray[np.float64]:
    asked = set(question.terms)
    named = [bool(name and asked & count_terms(name).keys()) for name in index.speakers.values]
    return np.take(np.array(named, np.float64), index["speaker"])

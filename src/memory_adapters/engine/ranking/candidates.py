"""The first pass: a rough score for every memory, which picks the few worth a close look."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from memory_adapters.engine.embedding.entries import quantise
from memory_adapters.engine.embedding.interface import unit
from memory_adapters.engine.ranking.corpus import Corpus, Positions
from memory_adapters.engine.ranking.question import Question
from memory_adapters.engine.ranking.topic import Topic
from memory_adapters.language.english.dates import MICROS_IN_A_DAY

CANDIDATES = 128
_SEEDS_FOR_A_CANDIDATE = 2
_BM25_SATURATION, _BM25_LENGTH_SHARE = 1.2, 0.5
_MIN_SPREAD = 0.05
_DAYS_UNTIL_TOLD = 10
# In standard deviations of the cosine.
_WORDS, _NAMED, _ASSISTANT, _IN_PERIOD = 5.0, 1.5, -1.5, 2.0
_INSTANCE, _INSTRUCTION = 2.5, 2.0
_FROM_NEIGHBOURS = np.array([0.3, 0.45, 0.0, 0.3, 0.2])


@dataclass(frozen=True)
class Scan:
    """What is known of every position."""

    first: NDArray[np.float32]
    closest: NDArray[np.float32]
    """The cosines of the question with the first passage and with the closest."""
    usual: float
    spread: float
    """The mean of `closest`, and its standard deviation."""
    words: NDArray[np.float32]
    """BM25, where 1 is each term once in a memory of the usual length."""
    held_terms: NDArray[np.uint32]
    implied_terms: NDArray[np.uint32]
    """As `held_terms`, a bit for each term: those of which it names an instance."""
    usual_length: float


def scan(question: Question, topic: Topic, corpus: Corpus) -> Scan:
    focus, token_vectors = question.embedding[:2]
    if token_vectors is not None and len(token_vectors):
        # Lean to the words that matter in this corpus.
        focus = unit(0.5 * focus + unit(topic.token_weights.astype(np.float32) @ token_vectors))
    first, closest = corpus.cosines(quantise(focus))
    lengths = corpus["length"]
    usual_length = max(float(lengths[corpus.sample].mean()), 1)
    words, held_terms = np.zeros(len(corpus), np.float32), np.zeros(len(corpus), np.uint32)
    floor = _BM25_SATURATION * (1 - _BM25_LENGTH_SHARE)
    slope = _BM25_SATURATION * _BM25_LENGTH_SHARE / usual_length
    for bit, (positions, counts) in enumerate(topic.postings):
        if len(positions):
            saturated = counts / (lengths[positions] * slope + floor + counts)
            words[positions] += saturated * float(topic.weights[bit] * (_BM25_SATURATION + 1))
            held_terms[positions] |= np.uint32(1 << bit)
    implied_terms = np.zeros(len(corpus), np.uint32)
    for bit, positions in topic.instances:
        implied_terms[positions] |= np.uint32(1 << bit)
    sampled = closest[corpus.sample]
    usual, spread = float(sampled.mean()), float(sampled.std())
    # Among a few memories, a chance difference would count as a wide one. Another model's cosines
    # may all be high and close together, so its floor shrinks with the room that they leave.
    room = 1 if token_vectors is not None else max(1 - usual, _MIN_SPREAD)
    spread = max(spread, _MIN_SPREAD * room)
    return Scan(first, closest, usual, spread, words, held_terms, implied_terms, usual_length)


def choose(question: Question, topic: Topic, corpus: Corpus, found: Scan) -> Positions:
    """The admitted positions that match best, or stand next to one that does, ascending."""
    count = max(CANDIDATES, question.query.top_k)
    if np.count_nonzero(corpus.admitted) <= count:
        return np.flatnonzero(corpus.admitted)
    match = found.first + found.closest
    match -= 2 * found.usual
    match *= 0.5 / found.spread
    match += _WORDS * found.words
    for term, positions in topic.instances:
        match[positions] += _INSTANCE * float(topic.weights[term])
    rough = match + _leaning(question, topic, corpus)
    rough[~corpus.admitted] = -np.inf
    seeds = _best(rough, _SEEDS_FOR_A_CANDIDATE * count)
    around, together = corpus.surroundings(seeds[_best(match[seeds], count // 2)], 2)
    pool = np.sort(np.concatenate([seeds, around[together]]))
    pool = pool[corpus.admitted[pool] & (np.diff(pool, prepend=-1) > 0)]
    around, together = corpus.surroundings(pool, 2)
    borrowed = (match[around] * together * _FROM_NEIGHBOURS).max(axis=1)
    chosen: Positions = pool[_best(rough[pool] + borrowed, count)]
    return chosen


def _leaning(question: Question, topic: Topic, corpus: Corpus) -> NDArray[np.float32]:
    """What speaks for a memory apart from its text."""
    leaning: NDArray[np.float32] = corpus["importance"].astype(np.float32)
    by_speaker = _NAMED * topic.named
    if not any(question.cues[cue] for cue in ("asks_what_you_said", "asks_summary")):
        by_speaker += _ASSISTANT * topic.is_assistant
    if by_speaker.any():
        leaning += by_speaker.astype(np.float32).take(corpus["speaker"])
    leaning[corpus["instructs"]] += _INSTRUCTION
    for first, last in question.periods:
        start, end = first * MICROS_IN_A_DAY, (last + _DAYS_UNTIL_TOLD) * MICROS_IN_A_DAY
        leaning[(corpus["at"] >= start) & (corpus["at"] < end)] += _IN_PERIOD
    return leaning


def _best(scores: NDArray[np.floating], count: int) -> Positions:
    """The places of the highest scores, ascending. Among equals, the last."""
    if len(scores) <= count:
        return np.arange(len(scores))
    least = np.partition(scores, -count)[-count]
    places = np.flatnonzero(scores >= least)
    if len(places) > count:
        tied = np.flatnonzero(scores[places] == least)
        places = np.delete(places, tied[: len(places) - count])
    return places

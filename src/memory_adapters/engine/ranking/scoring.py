"""Orders a search's candidates, and gives each hit a confidence and an explanation."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from memory_adapters.core.clock import MICROS_IN_A_DAY
from memory_adapters.core.records import DEFAULT_IMPORTANCE, TextsQuery
from memory_adapters.engine.ranking.corpus import Corpus
from memory_adapters.engine.ranking.matching import WordMatch
from memory_adapters.engine.ranking.network import Matrix, Network, chance
from memory_adapters.engine.ranking.question import Question
from memory_adapters.engine.ranking.signals import AFTER, BEFORE, Candidates, Match, Signals, Values
from memory_adapters.language.languages import ENGLISH

CANDIDATES = 128
DEFAULT_MIN_CONFIDENCE = 0.07
# Set by hand, as no benchmark has importance and all of them cite a fact's first mention. A score
# is in log odds, and a clearly better match leads by 2 or more.
_IMPORTANCE, _RECENCY = 1.0, 0.1
_DAYS_TO_HALVE_RECENCY = 30
# How far a hit's score is below the best when its confidence is half as high. A turn may matter for
# what surrounds it, but a lone fact with no word of the query seldom does.
_GAP_TO_HALVE, _GAP_FOR_A_STRAY_FACT = 2.5, 1.5
_ASSURED = 0.25
_LEAN_ON_WORDS, _SHARE_OF_THE_BEST, _FOREIGN_MATCH = 12.0, 0.15, 0.1
_FAINTEST, _NEARLY_A_COPY = 0.01, 0.8
_MATCHING_GROUPS = ("words", "meaning", "time")


class Ranked(NamedTuple):
    score: float
    confidence: float
    why: dict[str, float]


def search_candidates(question: Question, corpus: Corpus) -> Candidates | None:
    words = WordMatch(question.words, corpus, question.date_terms)
    match = Match(question, corpus, words, question.vectors)
    positions = match.choose(max(CANDIDATES, question.query.top_k))
    return Candidates(match, positions) if len(positions) else None


def _has_only_foreign_words(candidates: Candidates) -> bool:
    """Then most signals, which were fitted mainly on English, say little, and BM25 does better."""
    return not candidates.match.meaning and candidates.match.question.words.language != ENGLISH


def judge(candidates: Candidates) -> tuple[Signals, Matrix, Matrix]:
    """The candidates' signals, fitted scores and confidences."""
    model = candidates.corpus.model
    signals = Signals.of(candidates.signals, model.relevance.names, len(candidates))
    # Rounded, as a matrix product's last bits differ even between equal columns.
    fitted = model.relevance(signals.values).round(6)
    return signals, fitted, confidences(candidates, signals, fitted)


def rank(candidates: Candidates, count: int) -> dict[int, Ranked]:
    """By position: the best `count` that have at least the query's `min_confidence`, best first."""
    network, query = candidates.corpus.model.relevance, candidates.match.question.query
    least = DEFAULT_MIN_CONFIDENCE if query.min_confidence is None else query.min_confidence
    signals, fitted, confidence = judge(candidates)
    if _has_only_foreign_words(candidates):
        lean = _LEAN_ON_WORDS / max(candidates.signals["words.bm25"].max(), 1e-6)
        network = replace(
            network, direct=network.direct + lean * (np.array(network.names) == "words.bm25")
        )
        fitted = network(signals.values).round(6)
    ages = (candidates.times.max() - candidates.times) // MICROS_IN_A_DAY
    importance = candidates.corpus["importance"].take(candidates.positions) - DEFAULT_IMPORTANCE
    tie_breakers = np.array(
        [_IMPORTANCE * importance, _RECENCY / (1 + ages / _DAYS_TO_HALVE_RECENCY)]
    )
    scores = fitted + tie_breakers.sum(axis=0)
    order = np.lexsort((candidates.times, scores))[::-1]
    best = order[confidence[order] >= least][:count]
    is_read = not isinstance(query, TextsQuery)
    why = explain(network, signals, best, tie_breakers) if is_read else [{}] * len(best)
    ranked = map(Ranked, scores[best].tolist(), confidence[best].tolist(), why)
    return dict(zip(candidates.positions[best].tolist(), ranked, strict=True))


def confidence_inputs(signals: Signals, scores: Matrix) -> Matrix:
    """One column that tells whether the question can be answered: the leaders' mean signals, each
    signal's peak, by how much the speaker named leads in each, the best score and its share."""
    values, best = signals.values, scores.max()
    shares = np.exp(scores - best)
    total, peaks = shares.sum(), values.max(axis=1)
    # A question about one person that only another's words match has the wrong person in it.
    is_named = values[signals.names.index("speaker.named")] > 0
    leads = values[:, is_named].max(axis=1) - peaks if is_named.any() else np.zeros(len(peaks))
    return np.concatenate([values @ shares / total, peaks, leads, [best, 1 / total]])[:, None]


def confidences(candidates: Candidates, signals: Signals, scores: Matrix) -> Matrix:
    """How likely each candidate is to bear on the query."""
    named, words, question = candidates.signals, candidates.match.words, candidates.match.question
    if question.is_small_talk:
        return np.zeros(len(scores))
    model, inputs = candidates.corpus.model, confidence_inputs(signals, scores)
    best = chance(model.on_topic(inputs)) * chance(model.answerable(inputs))
    by_words = named["words.share"] + named["words.instance"]
    is_tied_in = candidates.together[BEFORE] | candidates.together[AFTER] | (by_words > 0)
    halvings = (scores.max() - scores) / np.where(is_tied_in, _GAP_TO_HALVE, _GAP_FOR_A_STRAY_FACT)
    signs = by_words + named["conversation.words_nearby"] + named["time.in_period"]
    signs = np.maximum(signs, named.get("meaning.cosine", 0))
    # Bare punctuation is a little like everything, so it matches only its own copy.
    fitted = best * 0.5**halvings * (signs > (_FAINTEST if words.terms else _NEARLY_A_COPY))

    if _has_only_foreign_words(candidates):
        is_near_the_best = named["words.bm25"] >= _SHARE_OF_THE_BEST * named["words.bm25"].max()
        fitted = np.maximum(
            fitted, _FOREIGN_MATCH * (is_near_the_best & (candidates.telling_held > 1))
        )

    # Whatever the weights say, a memory that holds every word asked for is a hit. So is any
    # memory, if the question names no subject.
    is_assured = words.is_vague | (candidates.telling_held >= max(len(words.telling), 1))
    if words.named and not words.is_vague:
        is_assured &= named["speaker.named"]
    if question.periods:
        is_assured &= named["time.in_period"] > 0
    is_assured |= named["words.share"] > 0.999
    return np.maximum(fitted, _ASSURED * is_assured).round(6)  # type: ignore[no-any-return]


@cache
def _groups(names: tuple[str, ...]) -> tuple[list[str], Matrix, Matrix]:
    """The groups, which signals each has, and which signals do not measure a match."""
    own = [name.partition(".")[0] for name in names]
    groups = list(dict.fromkeys(own))
    members = np.array([[group == each for each in own] for group in groups], np.float64)
    is_no_match = np.array([each not in _MATCHING_GROUPS for each in own], np.float64)
    return [*groups, "importance", "recency"], members, is_no_match


def explain(
    network: Network, signals: Signals, rows: Values, tie_breakers: Matrix | None = None
) -> Sequence[dict[str, float]]:
    """For each of these candidates: each group's share of what lifts it above the average one."""
    names, members, is_no_match = _groups(network.names)
    # The average takes in one memory that matches nothing, or a lone hit would have no reasons.
    count = signals.values.shape[1]
    baseline = signals.values.sum(axis=1) * ((count + is_no_match) / (count * (count + 1)))
    lifts = members @ network.contributions(signals.values.take(rows, axis=1), baseline[:, None])
    if tie_breakers is not None:
        lifts = np.concatenate([lifts, tie_breakers.take(rows, axis=1)])
    lifts[lifts < 1e-6] = 0
    shares = (lifts / np.maximum(lifts.sum(axis=0), 1e-6)).T
    return [
        {names[place]: own[place] for place in order if own[place]}
        for own, order in zip(shares.tolist(), (-shares).argsort().tolist(), strict=True)
    ]

"""From signals to an order, a confidence and an explanation for each hit."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from memory_adapters.core.records import DEFAULT_IMPORTANCE
from memory_adapters.engine.index.index import Index
from memory_adapters.engine.ranking.confidence import DEFAULT_MIN_CONFIDENCE, confidences
from memory_adapters.engine.ranking.corpus import Corpus, Positions
from memory_adapters.engine.ranking.model import kind_of, load_model
from memory_adapters.engine.ranking.network import Matrix, Network
from memory_adapters.engine.ranking.question import Question
from memory_adapters.engine.ranking.signals import Evidence, gather
from memory_adapters.engine.storage import Transaction
from memory_adapters.language.english.dates import MICROS_IN_A_DAY

# Set by hand, as no benchmark has importance and all of them cite a fact's first mention. A score
# is in log odds, and a clearly better match leads by 2 or more.
_IMPORTANCE, _RECENCY = 1.0, 0.1
_DAYS_TO_HALVE_RECENCY = 30
_MATCHING = ("words", "meaning", "tokens", "time")
_MIN_SHARE = 1e-6


@dataclass(frozen=True)
class Ranked:
    source: int
    """The position of its index among those searched."""
    slot: int
    score: float
    confidence: float
    why: dict[str, float]


def rank(transaction: Transaction, question: Question, indexes: Sequence[Index]) -> list[Ranked]:
    """The best `top_k` at or above the least confidence, best first."""
    query = question.query
    if not indexes or not (corpus := Corpus(indexes, query)).admitted.any():
        return []
    model = load_model(kind_of(question.embedding))
    evidence = gather(transaction, question, corpus)
    # Rounded, as a matrix product's last bits differ even between equal columns.
    fitted = model.score(evidence.values).round(7)
    confidence = confidences(model, evidence, fitted)
    times = corpus["at"][evidence.positions]
    ages = (times.max() - times) // MICROS_IN_A_DAY
    tie_breakers = {
        "importance": _IMPORTANCE * (corpus["importance"][evidence.positions] - DEFAULT_IMPORTANCE),
        "recency": _RECENCY / (1 + ages / _DAYS_TO_HALVE_RECENCY),
    }
    scores = fitted + tie_breakers["importance"] + tie_breakers["recency"]
    least = DEFAULT_MIN_CONFIDENCE if query.min_confidence is None else query.min_confidence
    order = np.lexsort((times, scores))[::-1]
    best = order[confidence[order] >= least][: query.top_k]
    sources, slots = corpus.locate(evidence.positions[best])
    columns = (each.tolist() for each in (sources, slots, scores[best], confidence[best]))
    why = _explain(model.score, evidence, tie_breakers, best)
    return [Ranked(*fields) for fields in zip(*columns, why, strict=True)]


@cache
def _groups(names: tuple[str, ...]) -> tuple[list[str], Matrix, Matrix]:
    """The groups, which signals each has, and which signals do not measure a match."""
    own = [name.partition(".")[0] for name in names]
    groups = list(dict.fromkeys(own))
    members = np.array([[group == each for each in own] for group in groups], np.float64)
    return groups, members, np.array([each not in _MATCHING for each in own], np.float64)


def _explain(
    network: Network, evidence: Evidence, tie_breakers: dict[str, Matrix], chosen: Positions
) -> list[dict[str, float]]:
    """Each group's share of what lifts a hit above the average candidate."""
    groups, members, is_no_match = _groups(network.names)
    # The average takes in one memory that matches nothing, or a lone hit would have no reasons.
    count = len(evidence.positions)
    baseline = evidence.values.mean(axis=1) * (count + is_no_match) / (count + 1)
    parts = members @ network.contributions(evidence.values[:, chosen], baseline[:, None])
    lifts = np.vstack([parts, *(values[chosen] for values in tie_breakers.values())])
    lifts[lifts < _MIN_SHARE] = 0
    names = [*groups, *tie_breakers]
    return [
        {name: share for share, name in sorted(zip(shares, names, strict=True))[::-1] if share}
        for shares in (lifts / lifts.sum(axis=0)).T.tolist()
    ]

"""Answers a query: ranks within the indexes, then reads the winners from the same snapshot."""

from collections.abc import Sequence

import numpy as np

from memory_adapters.engine import ranking, rows
from memory_adapters.engine.index import Index
from memory_adapters.engine.ranking import Question, Ranked
from memory_adapters.engine.spaces import Space
from memory_adapters.engine.storage import Transaction
from memory_adapters.records import PINNED_IMPORTANCE, Hit, Query

MOST_PINNED = 1_000


def search(
    transaction: Transaction, sources: Sequence[tuple[Space, Index]], question: Question
) -> list[Hit]:
    indexes = [index for _, index in sources]
    query = question.query
    ranked = ranking.rank(transaction, question, indexes) if query.text.strip() else []
    if query.include_pinned:
        found = {(each.source, each.slot) for each in ranked}
        ranked += [
            each for each in _pinned(query, indexes) if (each.source, each.slot) not in found
        ]
    numbers = [int(indexes[each.source]["number"][each.slot]) for each in ranked]
    stored: dict[int, rows.Stored] = {}
    for source, (space, _) in enumerate(sources):
        own = [
            number for number, each in zip(numbers, ranked, strict=True) if each.source == source
        ]
        stored |= rows.select_by_numbers(transaction, space, own)
    return [
        Hit(
            memory=stored[number].memory, score=each.score, confidence=each.confidence, why=each.why
        )
        for number, each in zip(numbers, ranked, strict=True)
    ]


def _pinned(query: Query, indexes: Sequence[Index]) -> list[Ranked]:
    """The newest first."""
    return [
        Ranked(source, int(slot), score=0.0, confidence=0.0, why={"pinned": 1.0})
        for source, index in enumerate(indexes)
        if (pinned := index["importance"] >= PINNED_IMPORTANCE).any()
        for slot in np.flatnonzero(pinned & index.admitted(query))[::-1][:MOST_PINNED]
    ]

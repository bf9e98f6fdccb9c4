"""Answers a query: ranks within the indexes, then reads the winners from the same snapshot."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from memory_adapters.core.records import PINNED_IMPORTANCE, Hit, Query
from memory_adapters.engine import ranking
from memory_adapters.engine.index.index import Index
from memory_adapters.engine.ranking import Question, Ranked
from memory_adapters.engine.revisions import MIN_RANKED, Shelf, settle
from memory_adapters.engine.storage import Transaction
from memory_adapters.engine.tables.namespaces import Space

MAX_PINNED = 1_000


def search(
    transaction: Transaction, sources: Sequence[tuple[Space, Index]], question: Question
) -> list[Hit]:
    indexes = [index for _, index in sources]
    query = question.query
    ranked = (
        ranking.rank(transaction, _deep_enough(question), indexes) if query.text.strip() else []
    )
    pinned = _pinned(query, indexes) if query.include_pinned else []
    shelves = [Shelf(transaction, space, index) for space, index in sources]
    for source, shelf in enumerate(shelves):
        shelf.fetch(each.slot for each in (*ranked, *pinned) if each.source == source)
    return [
        Hit(
            memory=shelves[each.source][each.slot],
            score=each.score,
            confidence=each.confidence,
            superseded_by=superseded_by,
            why=each.why,
        )
        for each, superseded_by in settle(query, shelves, ranked, pinned)
    ]


def _deep_enough(question: Question) -> Question:
    if question.query.top_k >= MIN_RANKED:
        return question
    return replace(question, query=question.query.model_copy(update={"top_k": MIN_RANKED}))


def _pinned(query: Query, indexes: Sequence[Index]) -> list[Ranked]:
    """The newest first."""
    return [
        Ranked(source, int(slot), score=0.0, confidence=0.0, why={"pinned": 1.0})
        for source, index in enumerate(indexes)
        if (pinned := index["importance"] >= PINNED_IMPORTANCE).any()
        for slot in np.flatnonzero(pinned & index.admitted(query))[::-1][:MAX_PINNED]
    ]

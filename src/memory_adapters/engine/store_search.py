"""Searches LangGraph's store items under a prefix, at the cost of the items under that prefix.

Many users share one store, each under a prefix of their own. An in-memory index would have to hold
them all, and the ranker's signals are those of a conversation, so items are scored from their rows.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic_core import from_json, to_json

from memory_adapters.core import limits
from memory_adapters.core.clock import now_micros
from memory_adapters.core.records import Hit
from memory_adapters.core.store_items import FIELD_MARK, compile_filter, labels_of
from memory_adapters.core.validation import check_size
from memory_adapters.engine.embedding.entries import TERM, quantise
from memory_adapters.engine.index.vectors import Vectors
from memory_adapters.engine.storage import Transaction, in_groups
from memory_adapters.engine.tables import rows
from memory_adapters.engine.tables.namespaces import Space
from memory_adapters.language.words import count_terms
from memory_adapters.protocols.messages import ItemSearch

_WORDS_SHARE = 0.5
"""The weight of matching words in a score. The rest is the cosine's."""


def _under(space: Space, prefix: Sequence[str]) -> tuple[str, list[Any]]:
    path = rows.item_path(prefix[: rows.MAX_PATH_LABELS])
    condition = f"space = ? AND item_path >= ? AND item_path < ? AND {rows.IS_LIVE}"
    return condition, [space.id, path, path + b"\xff", now_micros()]


def namespaces(
    transaction: Transaction, space: Space, prefix: Sequence[str]
) -> list[tuple[str, ...]]:
    condition, parameters = _under(space, prefix)
    one_of_each = transaction.execute(
        f"SELECT min(number) FROM memories WHERE {condition} GROUP BY item_path", parameters
    )
    found = _metadata(transaction, [number for (number,) in one_of_each])
    return [labels_of(metadata) or () for _, metadata in found]


def search(
    transaction: Transaction, space: Space, asked: ItemSearch, vector: NDArray[np.float32] | None
) -> list[Hit]:
    """`vector` is the query's, or None without a query. It is empty if there is no model."""
    condition, parameters = _under(space, asked.prefix)
    # "+ 0" keeps the planner from walking the index on `origin`, which has every user's items.
    in_order = f"WHERE {condition} ORDER BY origin + 0"
    end = min(asked.offset + asked.limit, 2**62)
    # The index alone decides, unless the prefix has more labels than it holds.
    checks_items = asked.query or asked.filter or len(asked.prefix) > rows.MAX_PATH_LABELS
    if vector is not None:
        select = f"SELECT number, terms, vectors FROM {rows.WITH_BODIES} {in_order}"
        scores = _ranked(transaction.execute(select, parameters), asked.query, vector)
    else:
        select = (
            f"SELECT number FROM memories {in_order} {'' if checks_items else f'LIMIT {end:d}'}"
        )
        scores = dict.fromkeys(number for (number,) in transaction.execute(select, parameters))
    matching = _matching(transaction, list(scores), asked) if checks_items else scores
    hits, size = [], 0
    for _, numbers in in_groups(list(islice(matching, asked.offset, end))):
        stored = rows.select_by_numbers(transaction, space, numbers)
        hits += [Hit(memory=stored[each].memory, score=scores[each]) for each in numbers]
        size += sum(len(to_json(each.memory.metadata)) for each in stored.values())
        check_size("The result of a search", size, limits.MAX_STATE_READ_BYTES, "bytes")
    return hits


def _metadata(transaction: Transaction, numbers: Sequence[int]) -> Iterator[tuple[int, Any]]:
    for marks, group in in_groups(numbers):
        select = f"SELECT number, details FROM {rows.WITH_BODIES} WHERE number IN ({marks})"
        details = dict(transaction.execute(select, group))
        yield from ((each, from_json(details[each])["metadata"]) for each in group)


def _matching(transaction: Transaction, numbers: Sequence[int], asked: ItemSearch) -> Iterable[int]:
    test = compile_filter(asked.filter, FIELD_MARK)
    return (
        number
        for number, metadata in _metadata(transaction, numbers)
        if test(metadata)
        and (metadata["searchable"] or not asked.query)
        and tuple(metadata["namespace"][: len(asked.prefix)]) == asked.prefix
    )


def _ranked(found: list[Any], query: str, vector: NDArray[np.float32]) -> dict[int, float | None]:
    """Each row's score by its number, best first."""
    if not found:
        return {}
    numbers, terms, vectors = zip(*found, strict=True)
    scores = _WORDS_SHARE * _bm25(terms, query)
    if len(vector):
        passages = np.frombuffer(b"".join(vectors), np.int8).reshape(-1, len(vector))
        cosines = Vectors.of(quantise(vector)[None]).cosines(Vectors.of(passages))[0]
        counts = np.fromiter(map(len, vectors), np.intp) // len(vector)
        scores += (1 - _WORDS_SHARE) * np.maximum.reduceat(cosines, counts.cumsum() - counts)
    order = np.argsort(-scores, kind="stable")
    return dict(zip(np.take(numbers, order).tolist(), scores[order].tolist(), strict=True))


def _bm25(encoded: Sequence[bytes], query: str) -> NDArray[np.float64]:
    """BM25 with k1 = 1.2 and b = 0.5, as a share of the most that the query's terms could give."""
    wanted = np.sort(np.fromiter(count_terms(query), np.uint32))
    terms = np.frombuffer(b"".join(encoded), TERM)
    lengths = np.fromiter(map(len, encoded), np.intp) // TERM.itemsize
    held = np.isin(terms["hash"], wanted, kind="sort")
    items, counts = np.arange(len(encoded)).repeat(lengths)[held], terms["count"][held]
    which = wanted.searchsorted(terms["hash"][held])
    rarity = np.log((len(encoded) + 1) / (np.bincount(which, minlength=len(wanted)) + 0.5))
    saturated = counts / (counts + 0.6 + 0.6 * lengths[items] / max(lengths.mean(), 1))
    return np.bincount(items, saturated * rarity[which], len(encoded)) / float(rarity.sum() or 1)

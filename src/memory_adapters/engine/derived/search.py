"""Searches stored turns and derived items as one, and serves only the items that hold."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from memory_adapters.core import limits
from memory_adapters.core.derivation import is_derived_compartment
from memory_adapters.core.derived_items import Item
from memory_adapters.core.namespaces import Namespace, owner_of
from memory_adapters.core.records import PINNED_IMPORTANCE, Hit, Memory, Query
from memory_adapters.engine import needs as chosen
from memory_adapters.engine import search as ranked_search
from memory_adapters.engine.derived import graph
from memory_adapters.engine.derived.compartments import find_with_derived
from memory_adapters.engine.derived.graph import Layer, layer_of
from memory_adapters.engine.ranking.question import Question
from memory_adapters.engine.ranking.reader import Reader, Sources
from memory_adapters.engine.storage import Transaction
from memory_adapters.engine.tables import rows
from memory_adapters.engine.tables.namespaces import Space, Spaces
from memory_adapters.protocols.blocks import Candidate

_Hit = TypeVar("_Hit", bound=Hit)
_DEEPER = 4
_MAX_FROM_THE_GRAPH = 5


def as_served(memory: Memory) -> Memory:
    """A derived item shows its owner's namespace."""
    if memory.derived is None:
        return memory
    return memory.model_copy(update={"namespace": owner_of(memory.namespace)})


def find_spaces(spaces: Spaces, query: Query) -> list[Space]:
    if query.derived:
        return find_with_derived(spaces, query.namespaces)
    return spaces.find_all(query.namespaces)


def _judges(transaction: Transaction, sources: Sources, query: Query) -> "dict[Namespace, _Judge]":
    """A compartment that is searched without its owner gives its items as they are stored."""
    owners = {space.namespace: space for space, _ in sources}
    return {
        space.namespace: _Judge(transaction, owner, layer_of(transaction, space, index), query)
        for space, index in sources
        if is_derived_compartment(space.namespace)
        and (owner := owners.get(owner_of(space.namespace)))
    }


def needs(transaction: Transaction, sources: Sources, question: Question) -> list[Candidate]:
    query = question.query
    found = chosen.needs(Reader(transaction, sources, query.as_of, question.model), question)
    if not (judges := _judges(transaction, sources, query)):
        return found
    found = _holding(found, judges)
    wanted = [each for each in found if not each.left_out]
    seen = set(map(_identity, wanted))
    reached = [hit for hit in _reached(wanted, list(judges.values()), query) if _is_new(hit, seen)]
    found += [
        Candidate(**dict(hit))
        for hit in reached[: 0 if question.is_small_talk else _MAX_FROM_THE_GRAPH]
    ]
    return [each.model_copy(update={"memory": as_served(each.memory)}) for each in found]


def search(transaction: Transaction, sources: Sources, question: Question) -> list[Hit]:
    query = question.query
    reader = Reader(transaction, sources, query.as_of, question.model)
    judges = _judges(transaction, sources, query)
    if not judges:
        return ranked_search.search(reader, question)
    depth = query.top_k * 2
    while True:  # Items that do not hold must take no place in the top k.
        deeper = replace(question, query=query.model_copy(update={"top_k": depth}))
        found = ranked_search.search(reader, deeper)
        hits = _holding(found[:depth], judges)
        if len(hits) >= query.top_k or len(found) < depth or depth > limits.MAX_TOP_K:
            break
        depth *= _DEEPER
    best = _with_graph(hits, list(judges.values()), query)[: query.top_k]
    if query.include_pinned:
        shown = {_identity(hit) for hit in best}
        pinned = (hit for hit in found if hit.memory.importance >= PINNED_IMPORTANCE)
        best += [hit for hit in [*pinned, *found[depth:]] if _is_new(hit, shown)]
    return [hit.model_copy(update={"memory": as_served(hit.memory)}) for hit in best]


class _Judge:
    """Says which of one namespace's derived items a query may be given."""

    def __init__(self, transaction: Transaction, owner: Space, layer: Layer, query: Query) -> None:
        self.layer = layer
        self._transaction, self._owner, self._query = transaction, owner, query
        # An item may cite another speaker's question, so its sources need not match `speaker`.
        self._of_sources = query.model_copy(update={"speaker": None})

    def may_use(self, item: Item) -> bool:
        query = self._query
        if not (self.layer.items.holds(item, query.as_of) and query.admits(item.memory)):
            return False
        if len(item.how.sources) == 1 or not (query.where or query.session or query.since):
            return True
        ids = [source.id for source in item.how.sources]
        turns = rows.select_live(self._transaction, self._owner, "id", ids)
        return all(self._of_sources.admits(turn.memory) for turn in turns)

    def in_place_of(self, id: str) -> Item | None:
        """The item itself while it holds, or else what has come after it."""
        item, seen = self.layer.items.by_id.get(id), {id}
        while item and (later := self.layer.items.ender(item.memory.id, self._query.as_of)):
            item = None if later.memory.id in seen else later
            seen.add(later.memory.id)
        return item if item and self.may_use(item) else None


def _identity(hit: Hit) -> tuple[Namespace, str]:
    return hit.memory.namespace, hit.memory.id


def _is_new(hit: Hit, seen: set[tuple[Namespace, str]]) -> bool:
    """Also adds it to those seen."""
    is_new = _identity(hit) not in seen
    seen.add(_identity(hit))
    return is_new


def _holding(hits: Sequence[_Hit], judges: dict[Namespace, _Judge]) -> list[_Hit]:
    # A turn may be revised by one that no run has read yet.
    revised = {hit.memory.id: hit.superseded_by for hit in hits if hit.superseded_by}
    kept, seen = [], set[tuple[Namespace, str]]()
    for hit in hits:
        if judge := judges.get(hit.memory.namespace):
            item = judge.in_place_of(hit.memory.id)
            if item is None or (item.how.kind != "summary" and item.how.sources[0].id in revised):
                continue
            why = hit.why if item.memory.id == hit.memory.id else {"revision": 1.0}
            hit = hit.model_copy(update={"memory": item.memory, "superseded_by": None, "why": why})
        if _is_new(hit, seen):
            kept.append(hit)
    return kept


def _with_graph(hits: list[Hit], judges: Sequence[_Judge], query: Query) -> list[Hit]:
    """Relations from the graph take the last places of the top k, and at most half of them."""
    room = min(query.top_k // 2, _MAX_FROM_THE_GRAPH)
    sure = hits[: query.top_k - room]
    seen = set(map(_identity, sure))
    reached = [hit for hit in _reached(hits, judges, query) if _is_new(hit, seen)][:room]
    added = set(map(_identity, reached))
    others = [hit for hit in hits if _identity(hit) not in added][: query.top_k - len(reached)]
    least = {"score": others[-1].score if others else 0.0}
    return others + [hit.model_copy(update=least) for hit in reached]


def _reached(hits: Sequence[Hit], judges: Sequence[_Judge], query: Query) -> Iterator[Hit]:
    similar = {hit.memory.id: hit.confidence or 0.0 for hit in hits if hit.memory.derived}
    for judge in judges:
        for path in graph.walk(judge.layer, query, similar, judge.may_use):
            if path.confidence >= (query.min_confidence or 0):
                for item in path.items:
                    yield Hit(memory=item.memory, confidence=path.confidence, why={"graph": 1.0})

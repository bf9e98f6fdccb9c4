"""A namespace's derived items as a graph, kept in memory beside their index.

A search walks outward from the entities that a query names, to relations that it does not resemble.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from weakref import WeakKeyDictionary

from memory_adapters.core.clock import NEVER, now_micros, to_micros
from memory_adapters.core.derivation import SAME_AS, entity_key, entity_words
from memory_adapters.core.derived_items import Item, Items
from memory_adapters.core.records import Query
from memory_adapters.core.speakers import USER
from memory_adapters.engine.index.index import Index
from memory_adapters.engine.storage import Transaction
from memory_adapters.engine.tables import rows
from memory_adapters.engine.tables.namespaces import Space
from memory_adapters.language.words import count_terms

_MAX_WORDS_IN_A_NAME = 8
_QUERY_CHARS_READ = 1_000
_MAX_FIRST_STEPS = 5
_MAX_SECOND_STEPS = 200
_FIRST_PERSON = {"i", "me", "my", "mine", "we", "our"}


@dataclass(frozen=True, slots=True)
class Edge:
    item: Item
    ends: tuple[str, str]
    terms: frozenset[int]

    def beyond(self, entity: str) -> str:
        return self.ends[self.ends[0] == entity]


class Layer:
    def __init__(self, transaction: Transaction, space: Space) -> None:
        live = "number BETWEEN ? AND ? AND deleted = 0 AND expires > ? ORDER BY number"
        stored = rows.select_stored(transaction, space, live, *space.numbers, now_micros())
        self.items = Items(each.memory for each in stored)
        self.edges_at: defaultdict[str, list[Edge]] = defaultdict(list)
        self._names: set[str] = set()
        self._clock = space.clock
        self._first_expiry = min((to_micros(e.memory.expires_at) for e in stored), default=NEVER)
        for item in self.items.by_id.values():
            if relation := item.how.relation:
                names = relation.subject, relation.object
                self._names.update(map(entity_key, names))
                if relation.type != SAME_AS:
                    ends = self.items.entity(names[0]), self.items.entity(names[1])
                    edge = Edge(item, ends, frozenset(count_terms(item.memory.content)))
                    for end in set(ends):
                        self.edges_at[end].append(edge)

    def is_as_of(self, space: Space) -> bool:
        return self._clock == space.clock and now_micros() < self._first_expiry

    def names_in(self, text: str) -> list[str]:
        words = entity_key(text).split()
        runs = (
            " ".join(words[start : start + length])
            for start in range(len(words))
            for length in range(1, _MAX_WORDS_IN_A_NAME + 1)
        )
        return [run for run in dict.fromkeys(runs) if run in self._names]


_LAYERS: WeakKeyDictionary[Index, Layer] = WeakKeyDictionary()


def layer_of(transaction: Transaction, space: Space, index: Index) -> Layer:
    """The caller's lock on the index covers the layer too. Both leave the cache together."""
    layer = _LAYERS.get(index)
    if layer is None or not layer.is_as_of(space):
        layer = _LAYERS[index] = Layer(transaction, space)
    return layer


@dataclass(frozen=True)
class Path:
    items: tuple[Item, ...]
    confidence: float


def walk(
    layer: Layer, query: Query, similar: Mapping[str, float], may_use: Callable[[Item], bool]
) -> list[Path]:
    """Paths of one or two relations, best first.

    A path must share a word with the query beyond the names in it, or start with one of the
    `similar` items, given with their confidence. So a name alone does not bring all that is known.
    """
    text = query.text[-_QUERY_CHARS_READ:]
    names = layer.names_in(text)
    asked = set(count_terms(text)) - set(count_terms(" ".join(names)))
    if not _FIRST_PERSON.isdisjoint(entity_words(text)):
        names.append(query.speaker or USER)
    starts = dict.fromkeys(map(layer.items.entity, names))

    def covered(*edges: Edge) -> int:
        return len({term for edge in edges for term in edge.terms & asked})

    def likeness(edge: Edge) -> float:
        return similar.get(edge.item.memory.id, 0.0)

    def best_from(entity: str, before: tuple[Edge, ...]) -> Iterator[Edge]:
        edges = (edge for edge in layer.edges_at.get(entity, ()) if edge not in before)
        ordered = sorted(edges, key=lambda e: (covered(*before, e), likeness(e), e.item.at))
        return (edge for edge in reversed(ordered) if may_use(edge.item))

    found: list[tuple[Edge, ...]] = []
    for start in starts:
        for first in islice(best_from(start, ()), _MAX_FIRST_STEPS):
            seconds = islice(best_from(first.beyond(start), (first,)), _MAX_SECOND_STEPS)
            paths = [(first,), *((first, second) for second in seconds)]
            found += [path for path in paths if covered(*path) or likeness(first)]
    found.sort(key=lambda path: (-covered(*path), -likeness(path[0]), len(path)))
    return [
        Path(
            tuple(edge.item for edge in path),
            max(likeness(path[0]), math.sqrt(covered(*path) / (len(asked) or 1))),
        )
        for path in found
    ]

"""A namespace's derived items and their graph, kept in memory beside their index."""

from collections import defaultdict
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from memory_adapters.core.clock import NEVER, now_micros, to_micros
from memory_adapters.core.derivation import SAME_AS, entity_key
from memory_adapters.core.derived_items import Item, Items
from memory_adapters.engine.index.index import Index
from memory_adapters.engine.storage import Transaction
from memory_adapters.engine.tables import rows
from memory_adapters.engine.tables.namespaces import Space
from memory_adapters.language.words import count_terms

_MAX_WORDS_IN_A_NAME = 8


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
        self.edges: dict[str, Edge] = {}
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
                    self.edges[item.memory.id] = edge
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
    """The caller holds the index, and with it this. Both leave the cache together."""
    layer = _LAYERS.get(index)
    if layer is None or not layer.is_as_of(space):
        layer = _LAYERS[index] = Layer(transaction, space)
    return layer

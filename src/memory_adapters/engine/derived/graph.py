"""Walks outward from the entities that a query names, to relations that it does not resemble."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice

from memory_adapters.core.derivation import entity_words
from memory_adapters.core.derived_items import Item
from memory_adapters.core.records import Query
from memory_adapters.engine.derived.layer import Edge, Layer
from memory_adapters.language.words import count_terms

_QUERY_CHARS_READ = 1_000
_MAX_FIRST_STEPS = 5
_MAX_SECOND_STEPS = 200
_FIRST_PERSON = {"i", "me", "my", "mine", "we", "our"}
_ONE_WHO_ASKS = "user"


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
        names.append(query.speaker or _ONE_WHO_ASKS)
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

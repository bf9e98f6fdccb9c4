"""The page's lists: namespaces, memories, decisions and derived items."""

from datetime import datetime

from memory_adapters.backends.local import LocalBackend
from memory_adapters.core.derivation import derived_compartment
from memory_adapters.core.derived_items import Items
from memory_adapters.core.fields import Flag, Record
from memory_adapters.core.records import Filter, Memory
from memory_adapters.protocols.backend import Records
from memory_adapters.protocols.messages import Cursor
from memory_adapters.server.inspector.cards import Card
from memory_adapters.server.inspector.directory import Directory, entries_of
from memory_adapters.server.inspector.scope import InNamespace

MAX_DERIVED = 5_000


class Nothing(Record):
    pass


class Paged(InNamespace):
    after: Cursor = 0
    """Replies give it as text, since JavaScript rounds large numbers."""


class Listing(Paged):
    derived: Flag = False
    deleted: Flag = False
    filter: Filter = Filter()


class Cards(Record):
    items: list[Card]
    after: str | None


class Ruling(Record):
    allowed: bool
    reason: str
    action: str
    asked_by: str | None
    at: datetime | None
    cited: tuple[tuple[str, int | None], ...]
    memories: list[Card]


class Rulings(Record):
    items: list[Ruling]
    after: str | None


class DerivedItem(Record):
    memory: Card
    holds: bool
    entities: tuple[str, str] | None
    """A relation's two ends, each with one key for all of its names."""


class DerivedItems(Record):
    items: list[DerivedItem]
    is_whole: bool


def namespaces(backend: Records, _: Nothing) -> Directory:
    """The namespaces within reach."""
    return Directory(
        entries=entries_of(backend.namespaces(())),
        read_only=isinstance(backend, LocalBackend) and backend.access.read_only,
    )


def memories(backend: Records, asked: Listing) -> Cards:
    """A page of memories, the last stored first."""
    namespace = derived_compartment(asked.namespace) if asked.derived else asked.namespace
    page = backend.page(namespace, asked.filter, asked.deleted, asked.after, newest_first=True)
    return Cards(items=[Card.of(each) for each in page.memories], after=_as_text(page.after))


def decisions(backend: Records, asked: Paged) -> Rulings:
    """A page of the authority trace, newest first."""
    page = backend.decisions((asked.namespace, *asked.also), asked.after, newest_first=True)
    items = [
        Ruling(**vars(each) | {"memories": [Card.of(memory) for memory in each.memories]})
        for each in page.decisions
    ]
    return Rulings(items=items, after=_as_text(page.after))


def derived(backend: Records, asked: InNamespace) -> DerivedItems:
    """The newest derived items, read together since one may end another."""
    namespace = derived_compartment(asked.namespace)
    found: list[Memory] = []
    after: int | None = 0
    while after is not None and len(found) < MAX_DERIVED:
        page = backend.page(namespace, Filter(), deleted=False, after=after, newest_first=True)
        found, after = found + page.memories, page.after
    items, shown = Items(reversed(found)), []
    for item in reversed(items.by_id.values()):
        link = item.how.relation
        entities = (items.entity(link.subject), items.entity(link.object)) if link else None
        card = Card.of(items.marked(item))
        shown.append(DerivedItem(memory=card, holds=items.holds(item), entities=entities))
    return DerivedItems(items=shown, is_whole=after is None)


def _as_text(cursor: int | None) -> str | None:
    return None if cursor is None else str(cursor)

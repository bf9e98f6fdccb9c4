"""The page's lists: memories, store items, decisions and derived items."""

import json
from itertools import islice

from memory_adapters.backends.local import LocalBackend
from memory_adapters.client.client import scope_of
from memory_adapters.core.derivation import DERIVED_LABEL, derived_compartment
from memory_adapters.core.derived_items import Items
from memory_adapters.core.fields import Flag
from memory_adapters.core.namespaces import compartment
from memory_adapters.core.records import Filter
from memory_adapters.core.store_items import STORE_LABEL, labels_of, value_of
from memory_adapters.protocols.messages import Cursor
from memory_adapters.server.inspector.messages import (
    LONG_CHARS,
    SHORT_CHARS,
    Answer,
    InNamespace,
    card,
    excerpt,
)

_MAX_DERIVED = 5_000
_MAX_EMPTY_PAGES = 200


class Paged(InNamespace):
    after: Cursor = 0
    """Replies give it as text, since JavaScript rounds large numbers."""


class Listing(Paged):
    derived: Flag = False
    deleted: Flag = False
    filter: Filter = Filter()
    to_read: Flag = False
    """Oldest first and at length, as a conversation is read."""


def memories(backend: LocalBackend, asked: Listing) -> Answer:
    """A page of memories, the last stored first."""
    namespace = derived_compartment(asked.namespace) if asked.derived else asked.namespace
    after = asked.after
    for _ in range(_MAX_EMPTY_PAGES):  # A filter can leave many in a row empty.
        page = backend.page(namespace, asked.filter, asked.deleted, after, not asked.to_read)
        if page.memories or page.after is None:
            break
        after = page.after
    chars = LONG_CHARS if asked.to_read else SHORT_CHARS
    items = [card(each, chars=chars) for each in page.memories]
    return Answer(items=items, after=page.after and str(page.after))


def items(backend: LocalBackend, asked: Paged) -> Answer:
    """A page of LangGraph's store items, the last written first."""
    store = compartment(asked.namespace, STORE_LABEL)
    page = backend.page(store, Filter(), False, asked.after, newest_first=True)
    found = [
        {
            "path": [*(labels_of(each.metadata) or ()), each.metadata["key"]],
            "value": excerpt(
                json.dumps(value_of(each.metadata), ensure_ascii=False, indent=2), chars=LONG_CHARS
            ),
            "at": each.at,
            "expires_at": each.expires_at,
        }
        for each in page.memories
    ]
    return Answer(items=found, after=page.after and str(page.after))


def decisions(backend: LocalBackend, asked: Paged) -> Answer:
    """A page of the authority trace, newest first."""
    page = backend.decisions((asked.namespace, *asked.also), asked.after, newest_first=True)
    found = [vars(each) | {"memories": [*map(card, each.memories)]} for each in page.decisions]
    return Answer(items=found, after=page.after and str(page.after))


def derived_items(backend: LocalBackend, asked: InNamespace) -> Items:
    """All of them, read together since one may end another."""
    own = scope_of(asked.client(backend)).compartment(DERIVED_LABEL, "The inspector")
    return Items(own.each(Filter()))


def derived(backend: LocalBackend, asked: InNamespace) -> Answer:
    """The newest derived items. A relation's ends each have one key for all of their names."""
    every, found = derived_items(backend, asked), []
    for item in islice(reversed(every.by_id.values()), _MAX_DERIVED):
        link = item.how.relation
        ends = link and (every.entity(link.subject), every.entity(link.object))
        memory = card(every.marked(item))
        found.append({"memory": memory, "holds": every.holds(item), "entities": ends})
    return Answer(items=found, is_whole=len(found) == len(every.by_id))

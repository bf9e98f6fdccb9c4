"""Lists and counts what is stored."""

from collections import Counter

from memory_adapters.backends.messages import NamespaceCount, Page
from memory_adapters.engine import rows
from memory_adapters.engine.clock import now_micros
from memory_adapters.engine.paging import select_page
from memory_adapters.engine.spaces import Space, Spaces
from memory_adapters.engine.storage import Transaction
from memory_adapters.names import Namespace, owner_of
from memory_adapters.records import Filter, Memory, is_id

_IS_LISTED = f"{rows.IS_CURRENT} AND sign(deleted) = ? AND expires > ?"
_LISTED = f"origin BETWEEN ? AND ? AND {_IS_LISTED}"


def page(
    transaction: Transaction,
    space: Space,
    filter: Filter,
    deleted: bool,
    after: int,
    newest_first: bool,
    end: int,
) -> Page:
    first, last = space.numbers
    # A cursor from another space means that an alias has moved the memories meanwhile.
    last = end = end if first <= end <= last else space.clock
    if first <= after <= last:
        first, last = (first, after - 1) if newest_first else (after + 1, last)
    bounds = first, last, int(deleted), now_micros()
    numbers, cursor = select_page(
        transaction, "number", _LISTED, *bounds, newest_first=newest_first
    )
    stored = rows.select_by_numbers(transaction, space, numbers)
    memories = (stored[number].memory for number in numbers)
    return Page(
        memories=[memory for memory in memories if filter.admits(memory)],
        after=cursor,
        end=end,
    )


def count(transaction: Transaction, space: Space) -> int:
    counted = transaction.execute(
        f"SELECT count(*) FROM memories WHERE {_LISTED}", (*space.numbers, 0, now_micros())
    )
    return int(counted[0][0])


def history(transaction: Transaction, space: Space, id: str) -> list[Memory]:
    if not is_id(id):
        return []
    stored = rows.select_stored(
        transaction, space, "memories.id = ? AND expires > ? ORDER BY at, version", id, now_micros()
    )
    return [each.memory for each in stored]


def namespaces(spaces: Spaces, prefix: Namespace) -> list[NamespaceCount]:
    tree = spaces.tree(spaces.resolve(prefix) if prefix else None)
    reached = [space for space in tree if spaces.access.reaches(space.namespace)]
    if not reached:
        return []
    first, last = reached[0].numbers
    # One statement for all, as each is a round trip to PostgreSQL.
    size, now = last - first + 1, now_micros()
    own = f"BETWEEN spaces.id * {size} AND (spaces.id + 1) * {size} - 1"
    found = spaces.transaction.execute(
        f"SELECT id, (SELECT count(*) FROM memories WHERE origin {own} AND {_IS_LISTED}) "
        "FROM spaces WHERE tenant = ? AND name BETWEEN ? AND ? AND coalesce("
        f"(SELECT 1 FROM memories WHERE number {own} AND expires > ? LIMIT 1), "
        "(SELECT 1 FROM state WHERE space = spaces.id LIMIT 1)) IS NOT NULL",
        (0, now, spaces.access.tenant, reached[0].name, reached[-1].name, now),
    )
    listed, counts = dict(map(tuple, found)), Counter[Namespace]()
    for space in reached:
        if space.id in listed:
            owner = owner_of(namespace := space.namespace)
            counts[owner] += listed[space.id] if owner == namespace else 0
    return [NamespaceCount(namespace=name, memories=counts[name]) for name in sorted(counts)]

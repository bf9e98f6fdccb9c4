"""Lists and counts what is stored, in pages that are bounded in rows and in bytes."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from memory_adapters.core.clock import now_micros
from memory_adapters.core.namespaces import Namespace, owner_of
from memory_adapters.core.records import Filter, Memory, is_id
from memory_adapters.engine.storage import Transaction
from memory_adapters.engine.tables import rows
from memory_adapters.engine.tables.namespaces import Space, Spaces
from memory_adapters.engine.tables.rows import WITH_BODIES, Stored
from memory_adapters.protocols.messages import NamespaceCount, Page

PAGE_BYTES = 8_000_000
_PAGE_ROWS = 100  # A server slows its other requests for as long as it takes to build a page.
_SCAN_ROWS = 100


def select_page(
    transaction: Transaction, column: str, where: str, parameters: Sequence[Any], newest_first: bool
) -> tuple[list[Any], int | None]:
    """A column of the first rows that meet a condition, and the last one's origin if more do."""
    found = transaction.execute(
        f"SELECT memories.{column}, origin, length(content) + length(details) FROM {WITH_BODIES} "
        f"WHERE {where} ORDER BY origin {'DESC' if newest_first else 'ASC'} "
        f"LIMIT {_PAGE_ROWS + 1}",
        parameters,
    )
    values, total = [], 0
    for value, _, size in found[:_PAGE_ROWS]:
        values.append(value)
        total += size
        if total > PAGE_BYTES:
            break
    return values, found[len(values) - 1][1] if len(values) < len(found) else None


_IS_LISTED = f"{rows.IS_CURRENT} AND CASE deleted WHEN 0 THEN 0 ELSE 1 END = ? AND expires > ?"
_LISTED = f"origin BETWEEN ? AND ? AND {_IS_LISTED}"


def page(
    transaction: Transaction,
    space: Space,
    wanted: Filter,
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
    numbers, cursor = select_page(transaction, "number", _LISTED, bounds, newest_first)
    stored = rows.select_by_numbers(transaction, space, numbers)
    memories = (stored[number].memory for number in numbers)
    return Page(memories=[*filter(wanted.admits, memories)], after=cursor, end=end)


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


def scan(
    spaces: Spaces,
    matches: Callable[[str, str], bool],
    first: Sequence[Namespace],
    limit: int,
    seconds: float,
) -> tuple[list[Stored], bool]:
    """The versions within reach whose id and text match, even deleted and expired ones, and whether
    that is all. The `first` namespaces are read whole, and the others for as long as is left."""
    reached = [space for space in spaces.tree(None) if spaces.access.reaches(space.namespace)]
    found: list[Stored] = []
    deadline = time.monotonic() + seconds
    for space in sorted(reached, key=lambda space: owner_of(space.namespace) not in first):
        least, greatest = space.numbers
        while batch := spaces.transaction.execute(
            f"SELECT number, memories.id, content FROM {WITH_BODIES} "
            f"WHERE number BETWEEN ? AND ? ORDER BY number DESC LIMIT {_SCAN_ROWS}",
            (least, greatest),
        ):
            numbers = [number for number, id, content in batch if matches(id, content.decode())]
            stored = rows.select_by_numbers(spaces.transaction, space, numbers)
            found += map(stored.__getitem__, numbers)
            is_late = owner_of(space.namespace) not in first and time.monotonic() > deadline
            if is_late or len(found) > limit:
                return found[:limit], False
            greatest = batch[-1][0] - 1
    return found, True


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

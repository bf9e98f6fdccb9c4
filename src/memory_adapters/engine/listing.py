"""Lists and counts what is stored."""

from memory_adapters.backends.messages import NamespaceCount, Page
from memory_adapters.engine import rows
from memory_adapters.engine.clock import now_micros
from memory_adapters.engine.spaces import Space, Spaces
from memory_adapters.engine.storage import Transaction
from memory_adapters.names import Namespace, owner_of
from memory_adapters.records import Filter, Memory, is_id

_PAGE_ROWS = 500
_PAGE_BYTES = 8_000_000
_LISTED = f"origin BETWEEN ? AND ? AND {rows.IS_CURRENT} AND deleted = ? AND expires > ?"


def page(transaction: Transaction, space: Space, filter: Filter, deleted: bool, after: int) -> Page:
    first, last = space.numbers
    # A cursor from another space means that an alias has moved the memories meanwhile.
    start = after + 1 if first <= after <= last else first
    sizes = transaction.execute(
        f"SELECT number, origin, length(content) + length(details) FROM {rows.WITH_BODIES} "
        f"WHERE {_LISTED} ORDER BY origin LIMIT {_PAGE_ROWS + 1}",
        (start, last, int(deleted), now_micros()),
    )
    numbers, total = [], 0
    for number, _, size in sizes[:_PAGE_ROWS]:
        numbers.append(number)
        total += size
        if total > _PAGE_BYTES:
            break
    stored = rows.select_by_numbers(transaction, space, numbers)
    memories = (stored[number].memory for number in numbers)
    return Page(
        memories=[memory for memory in memories if filter.admits(memory)],
        after=sizes[len(numbers) - 1][1] if len(numbers) < len(sizes) else None,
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
    transaction, counts = spaces.transaction, dict[Namespace, int]()
    for space in spaces.tree(spaces.resolve(prefix) if prefix else None):
        namespace = space.namespace
        if spaces.access.reaches(namespace) and _holds_anything(transaction, space):
            owner = owner_of(namespace)
            own = count(transaction, space) if owner == namespace else 0
            counts[owner] = counts.get(owner, 0) + own
    return [NamespaceCount(namespace=name, memories=counts[name]) for name in sorted(counts)]


def _holds_anything(transaction: Transaction, space: Space) -> bool:
    return bool(
        transaction.execute(
            "SELECT 1 FROM memories WHERE number BETWEEN ? AND ? AND expires > ? LIMIT 1",
            (*space.numbers, now_micros()),
        )
        or transaction.execute("SELECT 1 FROM state WHERE space = ? LIMIT 1", (space.id,))
    )

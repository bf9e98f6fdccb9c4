"""Ordered byte keys within a namespace."""

from collections.abc import Sequence
from typing import Any

from memory_adapters.core import limits
from memory_adapters.core.validation import check_size
from memory_adapters.engine.storage import Transaction, execute
from memory_adapters.engine.tables.namespaces import Space
from memory_adapters.errors import InvalidInput
from memory_adapters.protocols.messages import Span, StateBatch

_SELECT = "SELECT key, value FROM state JOIN state_bodies ON state_bodies.id = state.body"
_BY_KEYS = " WHERE space = ? AND key IN (...)"


def _within(space: Space, span: Span) -> tuple[str, list[Any]]:
    if span.end is None:
        return "space = ? AND key >= ?", [space.id, span.start]
    return "space = ? AND key >= ? AND key < ?", [space.id, span.start, span.end]


def read(
    transaction: Transaction, space: Space, spans: Sequence[Span]
) -> list[list[tuple[bytes, bytes]]]:
    single_keys = [span.start for span in spans if span.is_one_key]
    values = dict(execute(transaction, _SELECT + _BY_KEYS, space.id, single_keys))

    def pairs(span: Span) -> list[tuple[bytes, bytes]]:
        if span.is_one_key:
            return [(span.start, values[span.start])] if span.start in values else []
        condition, parameters = _within(space, span)
        order = "DESC" if span.reverse else "ASC"
        limit = "" if span.limit is None else f"LIMIT {span.limit:d}"
        return transaction.execute(
            f"{_SELECT} WHERE {condition} ORDER BY key {order} {limit}", parameters
        )

    found, size = [], 0
    for span in spans:
        found.append(pairs(span))
        size += sum(len(key) + len(value) for key, value in found[-1])
        check_size("A read of state", size, limits.MAX_STATE_READ_BYTES, "bytes")
    return found


def write(transaction: Transaction, space: Space, batch: StateBatch) -> bool:
    found = dict(execute(transaction, _SELECT + _BY_KEYS, space.id, [*dict(batch.expect)]))
    if any(found.get(key) != value for key, value in batch.expect):
        return False
    for span in batch.clear:
        condition, parameters = _within(space, span)
        transaction.execute(f"DELETE FROM state WHERE {condition}", parameters)
    puts = dict(batch.put)
    execute(transaction, f"DELETE FROM state{_BY_KEYS}", space.id, list(puts))
    new = {key: value for key, value in puts.items() if value is not None}
    wanted = [key for key, _ in batch.put_if_absent]
    present = dict(execute(transaction, f"SELECT key, 1 FROM state{_BY_KEYS}", space.id, wanted))
    for key, value in batch.put_if_absent:
        if key not in present:
            new.setdefault(key, value)
    bodies = transaction.insert_many(
        "INSERT INTO state_bodies (value) VALUES (?)", [(value,) for value in new.values()]
    )
    transaction.execute_many(
        "INSERT INTO state (space, key, body) VALUES (?, ?, ?)",
        [(space.id, key, body) for key, body in zip(new, bodies, strict=True)],
    )
    return True


def move(transaction: Transaction, source: Space, destination: Space) -> None:
    """Move the keys that the destination lacks. A key with two different values is refused."""
    in_both = "space = ? AND key IN (SELECT key FROM state WHERE space = ?)"
    arriving = dict(transaction.execute(f"{_SELECT} WHERE {in_both}", (source.id, destination.id)))
    if arriving != dict(execute(transaction, _SELECT + _BY_KEYS, destination.id, list(arriving))):
        raise InvalidInput(
            f"{source.namespace!r} and {destination.namespace!r} hold different state under one "
            "name, such as a graph's thread. Remove it from one of them first; nothing has changed."
        )
    transaction.execute(f"DELETE FROM state WHERE {in_both}", (source.id, destination.id))
    transaction.execute("UPDATE state SET space = ? WHERE space = ?", (destination.id, source.id))

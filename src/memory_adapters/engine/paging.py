"""Cuts current memories into pages that are bounded in rows and in bytes."""

from typing import Any

from memory_adapters.engine.rows import WITH_BODIES
from memory_adapters.engine.storage import Transaction

PAGE_BYTES = 8_000_000
_PAGE_ROWS = 500


def select_page(
    transaction: Transaction,
    column: str,
    condition: str,
    *parameters: Any,
    newest_first: bool = False,
) -> tuple[list[Any], int | None]:
    """A column of the first rows that meet a condition, and the last one's origin if more do."""
    found = transaction.execute(
        f"SELECT memories.{column}, origin, length(content) + length(details) FROM {WITH_BODIES} "
        f"WHERE {condition} ORDER BY origin {'DESC' if newest_first else 'ASC'} "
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

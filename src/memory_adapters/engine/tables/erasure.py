"""Removes memories and namespaces for good."""

from collections.abc import Sequence

from memory_adapters.core.clock import NEVER, now_micros
from memory_adapters.engine.storage import Transaction
from memory_adapters.engine.tables import rows, stamps
from memory_adapters.engine.tables.access import Access
from memory_adapters.engine.tables.namespaces import Space, Spaces, name_range
from memory_adapters.engine.tables.versions import require_authority_over


def erase(transaction: Transaction, space: Space, access: Access, ids: Sequence[str]) -> None:
    # Expired memories count as present here: their bytes are, until a purge.
    versions = rows.versions_with(transaction, space, "id", ids)
    found = {row.id for row in versions}
    for id in ids:
        if id not in found:
            raise rows.not_found(id)
    require_authority_over(access, versions, "erase")
    rows.delete_versions(transaction, space, versions)


def erase_keys(transaction: Transaction, space: Space, access: Access, keys: Sequence[str]) -> None:
    versions = rows.versions_with(transaction, space, "key_hash", list(map(rows.hash_key, keys)))
    require_authority_over(access, versions, "erase")
    rows.delete_versions(transaction, space, versions)


def purge_expired(transaction: Transaction, space: Space) -> None:
    expired = rows.select_versions(
        transaction, f"space = ? AND expires <= ? AND expires < {NEVER}", space.id, now_micros()
    )
    rows.delete_versions(transaction, space, expired)


def drop_space(transaction: Transaction, space: Space) -> None:
    transaction.execute("DELETE FROM memories WHERE number BETWEEN ? AND ?", space.numbers)
    transaction.execute("DELETE FROM state WHERE space = ?", (space.id,))
    stamps.drop(transaction, *space.numbers)
    transaction.execute("DELETE FROM spaces WHERE id = ?", (space.id,))


def forget(spaces: Spaces, name: bytes, *, children: bool) -> list[Space]:
    """Drop a namespace with its compartments, state and aliases. Return the spaces dropped."""
    dropped = spaces.tree(name) if children else spaces.with_compartments(name)
    for space in dropped:
        drop_space(spaces.transaction, space)
    first, end = name_range(name)
    spaces.transaction.execute(
        "DELETE FROM aliases WHERE tenant = ? AND target >= ? AND target < ?",
        (spaces.access.tenant, first, end if children else name + b"\0"),
    )
    return dropped

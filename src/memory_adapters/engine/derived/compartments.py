"""Finds the space that holds a namespace's derived items."""

from collections.abc import Iterable

from memory_adapters.core.derivation import derived_compartment
from memory_adapters.core.namespaces import Namespace
from memory_adapters.engine.tables.namespaces import (
    SPACE_COLUMNS,
    Space,
    Spaces,
    decode_name,
    encode_name,
)


def name_beside(name: bytes) -> bytes:
    return encode_name(derived_compartment(decode_name(name)))


def _select(spaces: Spaces, names: list[bytes]) -> list[Space]:
    rows = spaces.transaction.execute(
        f"SELECT {SPACE_COLUMNS} FROM spaces WHERE tenant = ? "
        f"AND name IN ({','.join('?' * len(names))})",
        (spaces.access.tenant, *names),
    )
    return sorted((Space(*row) for row in rows), key=lambda space: names.index(space.name))


def find_with_derived(spaces: Spaces, namespaces: Iterable[Namespace]) -> list[Space]:
    """The namespaces' spaces and then those of their derived items, in one statement."""
    names = list(map(spaces.resolve, namespaces))
    return _select(spaces, [*names, *map(name_beside, names)])


def lock_beside(spaces: Spaces, owner: Space) -> Space | None:
    """The owner is locked first, by every writer. This creates nothing."""
    name = name_beside(owner.name)
    return spaces.lock_name(name) if _select(spaces, [name]) else None

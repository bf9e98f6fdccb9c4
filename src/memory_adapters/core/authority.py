"""Who writes, and which kinds of action they may let a memory justify."""

from collections.abc import Iterable, Set
from dataclasses import dataclass

from memory_adapters.core.validation import check_kinds, check_label
from memory_adapters.errors import NotAuthorized


@dataclass(frozen=True, init=False)
class Principal:
    """A writer of memories, and the actions that it may let them justify.

    Args:
        name: Recorded as `stored_by` on what it writes.
        grants: The kinds of action that it may put in a memory's `action_scope`.

    Raises:
        InvalidInput: The name or a kind is blank, too long or not text.
    """

    name: str
    grants: frozenset[str]

    def __init__(self, name: str, grants: Iterable[str] = ()) -> None:
        object.__setattr__(self, "name", check_label(name, "A principal's name"))
        object.__setattr__(self, "grants", check_kinds(grants, "grants"))


def require_grants(principal: Principal | None, kinds: Set[str], operation: str) -> None:
    missing = kinds - principal.grants if principal else kinds
    if missing:
        who = f"Principal {principal.name!r}" if principal else "The default principal"
        raise NotAuthorized(f"{who} may not {operation}: it was not granted {sorted(missing)}.")

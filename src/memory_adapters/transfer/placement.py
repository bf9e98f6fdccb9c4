"""Decides where a file's lines go, so that several users' memories never become one's."""

from collections.abc import Callable, Set

from memory_adapters.core.namespaces import Namespace, check_full_namespace, is_within, owner_of
from memory_adapters.errors import InvalidInput
from memory_adapters.protocols.export import MemoryLine, StateLine

Owner = tuple[str, Namespace]
"""A tenant, and a user within it."""
Placement = Callable[[MemoryLine | StateLine], Namespace | None]
"""The namespace that a line goes to, or None to leave it out."""

_MAX_NAMED = 5


def owner_of_line(line: MemoryLine | StateLine) -> Owner:
    return line.tenant, owner_of(line.namespace)[:1]


def where_it_came_from(from_user: Namespace | None) -> Placement:
    def place(line: MemoryLine | StateLine) -> Namespace | None:
        is_chosen = from_user is None or is_within(line.namespace, from_user)
        return line.namespace if is_chosen else None

    return place


def into(
    target: Namespace, owners: Set[Owner], exported: Namespace | None, from_user: Namespace | None
) -> Placement:
    """Move one user's lines to `target`, and what was below that user to below it."""
    users = {user for _, user in owners}
    if exported is not None:
        root = exported
    elif from_user is not None:
        root = from_user
    elif len(users) < 2:
        root = next(iter(users), ())
    elif target and target[:1] in users:
        root = target
    else:
        raise InvalidInput(
            f"The file holds the memories of {len(users):,} users ({_names(users)}), which are not "
            "merged. Choose one with --from-user."
        )

    def place(line: MemoryLine | StateLine) -> Namespace | None:
        if not is_within(line.namespace, root):
            return None
        below = line.namespace[len(root) :]
        if not target and owner_of(below):
            raise InvalidInput(
                f"The file holds namespaces below {root!r}, and the default namespace can have "
                "none. Name a user with --user."
            )
        return check_full_namespace(target + below, "A namespace that the import would make")

    return place


def require_one_tenant(owners: Set[Owner], from_user: Namespace | None) -> None:
    tenants = {tenant for tenant, user in owners if from_user in (None, user)}
    if len(tenants) > 1:
        raise InvalidInput(
            f"The file holds {len(tenants):,} tenants, which are not merged. Import it directly on "
            "a database with no --user or --tenant, or export one with --tenant."
        )
    if from_user and not tenants:
        users = _names({user for _, user in owners})
        raise InvalidInput(f"The file holds nothing of {from_user[0]!r}, only of: {users}.")


def _names(users: Set[Namespace]) -> str:
    names = [f"{user[0]!r:.60}" if user else "no user" for user in sorted(users)]
    return ", ".join(names[:_MAX_NAMED]) + (", …" if len(names) > _MAX_NAMED else "")

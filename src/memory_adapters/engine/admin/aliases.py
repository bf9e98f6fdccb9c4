"""Makes one user id mean another namespace, and moves what it holds there."""

from collections import defaultdict

from memory_adapters.core.clock import now_micros
from memory_adapters.core.namespaces import (
    Namespace,
    check_full_namespace,
    owner_of,
    user_namespace,
)
from memory_adapters.engine.derived import lifecycle
from memory_adapters.engine.tables import erasure, rows, state, versions
from memory_adapters.engine.tables.namespaces import (
    Space,
    Spaces,
    decode_name,
    encode_name,
    name_range,
)
from memory_adapters.engine.tables.rows import Version
from memory_adapters.errors import InvalidInput


def alias(spaces: Spaces, namespace: Namespace, user_id: str) -> list[Space]:
    """Return the spaces that were emptied. Needs an exclusive transaction."""
    transaction, tenant = spaces.transaction, spaces.access.tenant
    user = user_namespace(user_id)
    name, target, meaning = encode_name(user), spaces.resolve(namespace), spaces.resolve(user)
    if meaning == target:
        return []
    if meaning != name:
        raise InvalidInput(f"{user_id!r} is already an alias of another namespace.")
    if target.startswith(name):
        raise InvalidInput(f"{user_id!r} cannot become an alias of a namespace below itself.")
    if not namespace or owner_of(namespace) != namespace:
        raise InvalidInput("Only a named namespace can have aliases; give this client a user_id.")

    def moved(old_name: bytes) -> bytes:
        new_name = target + old_name[len(name) :]
        check_full_namespace(decode_name(new_name), "A namespace that the alias would make")
        return new_name

    # The alias can cite the target's memories from now on, so that needs authority over them.
    for space in spaces.tree(target):
        authorised = rows.select_versions(
            transaction,
            "number BETWEEN ? AND ? AND action_scope IS NOT NULL AND expires > ?",
            *space.numbers,
            now_micros(),
        )
        versions.require_authority_over(spaces.access, authorised, "give an alias to")
    emptied = spaces.tree(name)
    for source in emptied:
        destination = spaces.lock_name(moved(source.name))
        _move_memories(spaces, source, destination)
        state.move(transaction, source, destination)
        erasure.drop_space(transaction, source)
    for (traced,) in transaction.execute(
        "SELECT DISTINCT name FROM decisions WHERE tenant = ? AND name >= ? AND name < ?",
        (tenant, *name_range(name)),
    ):
        transaction.execute(
            "UPDATE decisions SET name = ? WHERE tenant = ? AND name = ?",
            (moved(traced), tenant, traced),
        )
    earlier = transaction.execute(
        "SELECT name, target FROM aliases WHERE tenant = ? AND target >= ? AND target < ?",
        (tenant, *name_range(name)),
    )
    transaction.execute_many(
        "INSERT INTO aliases (tenant, name, target) VALUES (?, ?, ?) "
        "ON CONFLICT (tenant, name) DO UPDATE SET target = excluded.target",
        [(tenant, other, moved(old_target)) for other, old_target in [*earlier, (name, name)]],
    )
    return emptied


def _move_memories(spaces: Spaces, source: Space, destination: Space) -> None:
    """Where both hold a key or an id, the versions join into the destination's memory."""
    transaction = spaces.transaction
    for space in (source, destination):
        erasure.purge_expired(transaction, space)
    arriving = rows.select_versions(
        transaction, "number BETWEEN ? AND ? ORDER BY number", *source.numbers
    )
    keys = [row.key_hash for row in arriving if row.key_hash]
    meeting = {
        *rows.versions_with(transaction, destination, "key_hash", keys),
        *rows.versions_with(transaction, destination, "id", [row.id for row in arriving]),
    }
    versions.require_authority_over(spaces.access, arriving, "move")

    memories: defaultdict[bytes | str, list[Version]] = defaultdict(list)
    for row in meeting:
        memories[row.key_hash or row.id].append(row)
    residents = {same: max(own, key=lambda row: row.version) for same, own in memories.items()}
    placed = []
    merging = {row.id for row in arriving if (row.key_hash or row.id) in residents}
    lifecycle.withdraw(spaces, source, merging | source.touched)  # With those just purged.
    for row in arriving:
        number, same = destination.tick(), row.key_hash or row.id
        placed.append((number, destination.id, row.number))
        row = row._replace(number=number, space=destination.id, origin=number)
        if resident := residents.get(same):
            row = row._replace(id=resident.id, version=resident.version + row.version)
        memories[same].append(row)
    # Rows are renumbered in place, since deleting one would shred its body.
    transaction.execute_many("UPDATE memories SET number = ?, space = ? WHERE number = ?", placed)
    joined = [row for own in memories.values() for row in _joined(own)]
    rows.update_versions(transaction, destination, joined)


def _joined(own: list[Version]) -> list[Version]:
    """One memory's versions from both sides. Deletion or expiry on one side spares the other."""
    chained = versions.chain(own)
    if chained[-1].deleted and not all(row.deleted for row in own):
        raise InvalidInput(
            "Both namespaces hold a memory under one key, and the later one is deleted. Restore or "
            "erase that one first; nothing has changed."
        )
    expires = max(row.expires for row in own)
    return [row._replace(expires=expires) for row in chained]

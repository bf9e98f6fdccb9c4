"""Stores what an export holds: memories with their histories, and the operator's own tables."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence

from memory_adapters.core.clock import to_micros
from memory_adapters.core.records import Memory
from memory_adapters.engine.embedding.entries import Entry
from memory_adapters.engine.storage import Transaction, in_groups
from memory_adapters.engine.tables import keys as api_keys
from memory_adapters.engine.tables import rows, versions
from memory_adapters.engine.tables.access import Access
from memory_adapters.engine.tables.namespaces import Space, encode_name
from memory_adapters.engine.tables.rows import Version
from memory_adapters.protocols.export import (
    AliasLine,
    DecisionLine,
    History,
    KeyLine,
    Revision,
    ids_and_keys,
)

_PLAIN_FIELDS = ("content", "speaker", "session", "at", "metadata", "importance")


def _as_written(history: History) -> list[Revision]:
    return sorted(history.versions, key=lambda revision: revision.version)


def plain_memories(histories: Iterable[History]) -> list[Memory]:
    """One for each version, without its authority and its writer."""
    return [
        Memory.model_construct(
            key=history.key,
            expires_at=history.expires_at,
            **{name: getattr(revision, name) for name in _PLAIN_FIELDS},
        )
        for history in histories
        for revision in _as_written(history)
    ]


def residents(
    transaction: Transaction, space: Space, access: Access, ids: Sequence[str], keys: Sequence[str]
) -> list[Version]:
    """The versions that arriving ones would join, which the caller must be free to revise."""
    found = [
        *rows.versions_with(transaction, space, "key_hash", list(map(rows.hash_key, keys))),
        *(row for row in rows.versions_with(transaction, space, "id", ids) if not row.key_hash),
    ]
    versions.require_authority_over(access, found, "revise")
    return found


def load(
    transaction: Transaction,
    space: Space,
    access: Access,
    histories: Sequence[History],
    items: Sequence[tuple[Memory, Entry]],
    *,
    as_operator: bool = False,
) -> None:
    """`items` are the signed `plain_memories`. The operator's load keeps authority and every id."""
    before = residents(transaction, space, access, *ids_and_keys(histories))
    memories: defaultdict[object, list[Version]] = defaultdict(list)
    for row in sorted(before, key=lambda row: row.version):
        memories[row.key_hash or row.id].append(row)
    free_ids = {history.id for history in histories if history.id}
    if as_operator:
        items = _with_authority(histories, items)
    else:
        free_ids = _unclaimed(transaction, access.tenant, free_ids)

    bodies = zip(items, rows.insert_bodies(transaction, items), strict=True)
    for position, history in enumerate(histories):
        own = memories[rows.hash_key(history.key) if history.key else history.id or position]
        is_new = not own
        for revision in _as_written(history):
            (memory, _), body = next(bodies)
            row = versions.new_version(space, access, memory, body, own[-1:])
            if not own and history.id in free_ids:
                free_ids.remove(history.id)
                row = row._replace(id=history.id)
            if is_new:
                row = row._replace(version=max(row.version, revision.version))
            if as_operator:
                row = row._replace(credential=revision.credential)
            own.append(row._replace(deleted=int(history.deleted)))
    versions.save_chains(transaction, space, before, memories.values())


def _with_authority(
    histories: Sequence[History], items: Sequence[tuple[Memory, Entry]]
) -> list[tuple[Memory, Entry]]:
    signatures = (
        {"action_scope": revision.action_scope, "stored_by": revision.stored_by}
        for history in histories
        for revision in _as_written(history)
    )
    return [
        (memory.model_copy(update=signature), entry)
        for (memory, entry), signature in zip(items, signatures, strict=True)
    ]


def _unclaimed(transaction: Transaction, tenant: str, ids: set[str]) -> set[str]:
    """The ids under which a file's text could not pose as another memory.

    A trace cites memories by id, and erased ones too, so where there is one no id is safe.
    """
    if not ids or transaction.execute(
        "SELECT 1 FROM decisions WHERE tenant = ? LIMIT 1", (tenant,)
    ):
        return set()
    return ids - {
        id
        for marks, group in in_groups(list(ids))
        for id, owner in transaction.execute(
            "SELECT id, (SELECT tenant FROM spaces WHERE spaces.id = memories.space) "
            f"FROM memories WHERE id IN ({marks})",
            group,
        )
        if owner == tenant
    }


_TABLES = ("memories", "state", "aliases", "api_keys", "decisions")


def is_empty(transaction: Transaction) -> bool:
    return not any(transaction.execute(f"SELECT 1 FROM {table} LIMIT 1") for table in _TABLES)


def insert(transaction: Transaction, line: AliasLine | KeyLine | DecisionLine) -> None:
    if isinstance(line, AliasLine):
        transaction.execute(
            "INSERT INTO aliases (tenant, name, target) VALUES (?, ?, ?)",
            (line.tenant, encode_name(line.name), encode_name(line.target)),
        )
    elif isinstance(line, KeyLine):
        api_keys.insert(transaction, line)
    else:
        record = line.model_dump(exclude={"type", "tenant", "namespace"})
        record["at"] = to_micros(line.at)
        transaction.execute(
            "INSERT INTO decisions (tenant, name, record) VALUES (?, ?, ?)",
            (line.tenant, encode_name(line.namespace), json.dumps(record)),
        )

"""Reads a namespace or a database out as the lines of an export, and stores such lines again.

What can be derived, such as vectors and distilled items, is left out.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from memory_adapters.core.clock import from_micros, now_micros, to_micros
from memory_adapters.core.derivation import is_derived_compartment
from memory_adapters.core.namespaces import Namespace
from memory_adapters.core.records import Memory
from memory_adapters.engine.embedding.entries import Entry
from memory_adapters.engine.storage import Transaction, execute
from memory_adapters.engine.tables import gate, rows, state, versions
from memory_adapters.engine.tables import keys as api_keys
from memory_adapters.engine.tables.access import Access
from memory_adapters.engine.tables.listing import select_page
from memory_adapters.engine.tables.namespaces import Space, Spaces, decode_name, encode_name
from memory_adapters.engine.tables.rows import Stored, Version
from memory_adapters.protocols.export import (
    AliasLine,
    DecisionLine,
    History,
    HistoryPage,
    KeyLine,
    Line,
    MemoryLine,
    Revision,
    StateLine,
    ids_and_keys,
)
from memory_adapters.protocols.messages import Span

_DECISIONS_IN_A_PAGE = 500
_STATE_PAGE_ROWS = 50
_PLAIN_FIELDS = ("content", "speaker", "session", "at", "metadata", "importance")
_AUTHORITY = ("action_scope", "stored_by")
_TABLES = ("memories", "state", "aliases", "api_keys", "decisions")


def parts(spaces: Spaces, root: Namespace | None) -> list[tuple[Namespace, Space]]:
    """The spaces from `root` down, named as the caller would, since `root` may be an alias."""
    if root is None:
        found = [(space.namespace, space) for space in spaces.tree(None)]
    else:
        name = spaces.resolve(root)
        depth = len(decode_name(name))
        found = [(root + space.namespace[depth:], space) for space in spaces.tree(name)]
    return [
        (namespace, space)
        for namespace, space in found
        if spaces.access.reaches(space.namespace) and not is_derived_compartment(namespace)
    ]


def page(
    transaction: Transaction, space: Space, after: int, *, credentials: bool = False
) -> HistoryPage:
    first, last = space.numbers
    start = after + 1 if first <= after <= last else first
    unexpired = f"origin BETWEEN ? AND ? AND {rows.IS_CURRENT} AND expires > ?"
    ids, cursor = select_page(transaction, "id", unexpired, (start, last, now_micros()), False)
    by_id = defaultdict(list)
    for stored in rows.select_stored(transaction, space, "memories.id IN (...)", ids):
        by_id[stored.row.id].append(stored)
    return HistoryPage(memories=[_history(by_id[id], credentials) for id in ids], after=cursor)


def _history(versions: list[Stored], credentials: bool) -> History:
    versions.sort(key=lambda each: (each.row.at, each.row.version))
    current = versions[-1]
    return History(
        id=current.row.id,
        key=current.memory.key,
        expires_at=current.memory.expires_at,
        deleted=bool(current.row.deleted),
        versions=[_revision(each, credentials) for each in versions],
    )


def _revision(stored: Stored, credentials: bool) -> Revision:
    fields = {name: value for name, value in stored.memory if name in Revision.model_fields}
    return Revision(**fields, credential=stored.row.credential if credentials else None)


def namespace_lines(
    spaces: Spaces, root: Namespace | None, *, as_operator: bool = False
) -> Iterator[Line]:
    transaction = spaces.transaction
    tenant = spaces.access.tenant if as_operator else ""
    for namespace, space in parts(spaces, root):
        after: int | None = 0
        while after is not None:
            found = page(transaction, space, after, credentials=as_operator)
            for memory in found.memories:
                yield MemoryLine(tenant=tenant, namespace=namespace, memory=memory)
            after = found.after
        for key, value in _state(transaction, space):
            yield StateLine(tenant=tenant, namespace=namespace, key=key, value=value)


def _state(transaction: Transaction, space: Space) -> Iterator[tuple[bytes, bytes]]:
    start = b""
    while pairs := state.read(
        transaction, space, [Span(start=start, end=None, limit=_STATE_PAGE_ROWS)]
    )[0]:
        yield from pairs
        start = pairs[-1][0] + b"\0"


def database_lines(transaction: Transaction) -> Iterator[Line]:
    """Every tenant's. Needs the operator's transaction."""
    for (tenant,) in transaction.execute("SELECT DISTINCT tenant FROM spaces ORDER BY tenant"):
        spaces = Spaces(transaction, Access(tenant=tenant))
        yield from namespace_lines(spaces, None, as_operator=True)
    for tenant, name, target in transaction.execute(
        "SELECT tenant, name, target FROM aliases ORDER BY tenant, name"
    ):
        yield AliasLine(tenant=tenant, name=decode_name(name), target=decode_name(target))
    yield from api_keys.select(transaction)
    yield from _trace(transaction)


def _trace(transaction: Transaction) -> Iterator[DecisionLine]:
    after = 0
    while found := transaction.execute(
        "SELECT id, tenant, name, record FROM decisions WHERE id > ? ORDER BY id LIMIT ?",
        (after, _DECISIONS_IN_A_PAGE),
    ):
        for _, tenant, name, text in found:
            record = json.loads(text)
            record["at"] = from_micros(record["at"])
            yield DecisionLine(tenant=tenant, namespace=decode_name(name), **record)
        after = found[-1][0]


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
    spaces: Spaces, space: Space, ids: Sequence[str], keys: Sequence[str]
) -> list[Version]:
    """The stored versions that imported ones would join. The caller must be free to revise them."""
    transaction, access = spaces.transaction, spaces.access
    found = [
        *rows.versions_with(transaction, space, "key_hash", list(map(rows.hash_key, keys))),
        *(row for row in rows.versions_with(transaction, space, "id", ids) if not row.key_hash),
    ]
    versions.require_authority_over(access, found, "revise")
    return found


def load(
    spaces: Spaces,
    space: Space,
    histories: Sequence[History],
    items: Sequence[tuple[Memory, Entry]],
    *,
    as_operator: bool = False,
) -> None:
    """`items` are the signed `plain_memories`. The operator's load keeps authority and every id."""
    transaction, access = spaces.transaction, spaces.access
    before = residents(spaces, space, *ids_and_keys(histories))
    memories: defaultdict[object, list[Version]] = defaultdict(list)
    for row in sorted(before, key=lambda row: row.version):
        memories[row.key_hash or row.id].append(row)
    free_ids = {history.id for history in histories if history.id}
    if not as_operator:
        free_ids = _unclaimed(transaction, access.tenant, free_ids)
    else:
        revisions = (revision for history in histories for revision in _as_written(history))
        items = [
            (
                memory.model_copy(update={name: getattr(revision, name) for name in _AUTHORITY}),
                entry,
            )
            for (memory, entry), revision in zip(items, revisions, strict=True)
        ]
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


def _unclaimed(transaction: Transaction, tenant: str, ids: set[str]) -> set[str]:
    """The ids under which a file's text could not pose as another memory.

    A trace cites memories by id, and erased ones too, so where there is one no id is safe.
    """
    if not ids or transaction.execute(
        "SELECT 1 FROM decisions WHERE tenant = ? LIMIT 1", (tenant,)
    ):
        return set()
    owner = "SELECT tenant FROM spaces WHERE spaces.id = memories.space"
    found = execute(transaction, f"SELECT id, ({owner}) FROM memories WHERE id IN (...)", [*ids])
    return ids - {id for id, theirs in found if theirs == tenant}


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
        gate.append(transaction, line.tenant, encode_name(line.namespace), record)

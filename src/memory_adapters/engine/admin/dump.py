"""Reads out all that a namespace or a database holds, but for what can be derived again."""

import json
from collections import defaultdict
from collections.abc import Iterator

from memory_adapters.core.clock import from_micros, now_micros
from memory_adapters.core.derivation import is_derived_compartment
from memory_adapters.core.namespaces import Namespace
from memory_adapters.engine.storage import Transaction, in_groups
from memory_adapters.engine.tables import keys, rows, state
from memory_adapters.engine.tables.access import Access
from memory_adapters.engine.tables.listing import select_page
from memory_adapters.engine.tables.namespaces import Space, Spaces, decode_name
from memory_adapters.engine.tables.rows import Stored
from memory_adapters.protocols.export import (
    AliasLine,
    DecisionLine,
    History,
    HistoryPage,
    Line,
    MemoryLine,
    Revision,
    StateLine,
)
from memory_adapters.protocols.messages import Span

_DECISIONS_IN_A_PAGE = 500
_STATE_PAGE_ROWS = 50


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
    ids, cursor = select_page(transaction, "id", unexpired, start, last, now_micros())
    versions = defaultdict(list)
    for marks, group in in_groups(ids):
        for stored in rows.select_stored(transaction, space, f"memories.id IN ({marks})", *group):
            versions[stored.row.id].append(stored)
    return HistoryPage(memories=[_history(versions[id], credentials) for id in ids], after=cursor)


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
    yield from keys.select(transaction)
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

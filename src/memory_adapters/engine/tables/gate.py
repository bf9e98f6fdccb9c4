"""The authority gate at action time, and its trace."""

import json
from collections.abc import Sequence
from typing import Any

from memory_adapters.core.clock import from_micros, now_micros
from memory_adapters.core.namespaces import Namespace
from memory_adapters.core.records import Decision, is_id
from memory_adapters.engine.storage import Transaction
from memory_adapters.engine.tables import rows
from memory_adapters.engine.tables.access import once
from memory_adapters.engine.tables.listing import PAGE_BYTES
from memory_adapters.engine.tables.namespaces import Space, Spaces
from memory_adapters.engine.tables.rows import Stored
from memory_adapters.engine.tables.versions import is_withdrawn
from memory_adapters.protocols.messages import Citation, DecisionPage

_DECISIONS_IN_A_PAGE = 100
_MAX_FAULTS_NAMED = 5
# What a model cites may be any text, even a memory's, and the trace must keep none of it.
_NOT_AN_ID = "(not an id)"


def authorize(
    spaces: Spaces, namespaces: Sequence[Namespace], action: str, cited: Sequence[Citation]
) -> Decision:
    transaction, access = spaces.transaction, spaces.access
    name, readable = spaces.resolve(namespaces[0]), spaces.find_all(namespaces)

    def decide() -> dict[str, Any]:
        record = _judge(spaces, readable, action, cited)
        record |= {"action": action, "asked_by": access.name, "at": now_micros()}
        append(transaction, access.tenant, name, record)
        return record

    spaces.lock_name(name)  # So that one trace's entries commit in the order of their ids.
    return _decision(transaction, readable, once(transaction, access, decide))


def append(transaction: Transaction, tenant: str, name: bytes, record: dict[str, Any]) -> None:
    insert = "INSERT INTO decisions (tenant, name, record) VALUES (?, ?, ?)"
    transaction.execute(insert, (tenant, name, json.dumps(record)))


def trace(
    spaces: Spaces, namespaces: Sequence[Namespace], after: int, newest_first: bool, end: int
) -> DecisionPage:
    beyond, order = ("<" if after else ">", "DESC") if newest_first else (">", "ASC")
    own = "FROM decisions WHERE tenant = ? AND name = ?"
    owner = spaces.access.tenant, spaces.resolve(namespaces[0])
    end = end or spaces.transaction.execute(f"SELECT max(id) {own}", owner)[0][0] or 0
    found = spaces.transaction.execute(
        f"SELECT id, record {own} AND id {beyond} ? AND id <= ? "
        f"ORDER BY id {order} LIMIT {_DECISIONS_IN_A_PAGE}",
        (*owner, after, end),
    )
    readable = spaces.find_all(namespaces)
    decisions, size = [], 0
    for id, record in found:
        decisions.append(_decision(spaces.transaction, readable, json.loads(record)))
        size += sum(len(memory.content) for memory in decisions[-1].memories)
        if len(decisions) == _DECISIONS_IN_A_PAGE or size > PAGE_BYTES:
            return DecisionPage(decisions=decisions, after=id, end=end)
    return DecisionPage(decisions=decisions, after=None)


def _judge(
    spaces: Spaces, readable: Sequence[Space], action: str, cited: Sequence[Citation]
) -> dict[str, Any]:
    faults, seen = [], []
    for citation in dict.fromkeys(cited):
        stored = _find(spaces.transaction, readable, citation.id, rows.IS_CURRENT)
        id = citation.id if is_id(citation.id) else _NOT_AN_ID
        seen.append([id, stored.row.version if stored else None])
        if fault := _fault(spaces, stored, citation, action):
            faults.append(f"Memory {id} {fault}.")
    if not seen:
        faults.append(f"No memory was cited for {action!r}.")
    reason = " ".join(faults[:_MAX_FAULTS_NAMED]) or f"Every cited memory may justify {action!r}."
    return {"allowed": not faults, "reason": reason, "cited": seen}


def _fault(spaces: Spaces, stored: Stored | None, citation: Citation, action: str) -> str | None:
    if stored is None:
        return "is unknown or out of this caller's reach"
    row = stored.row
    if row.expires <= now_micros():
        return "has expired"
    if row.deleted:
        return "is deleted"
    if citation.version is not None and citation != Citation.of(stored.memory):
        return f"has changed since it was read: version {citation.version} then, {row.version} now"
    if action not in row.kinds:
        return f"may not justify {action!r}: its action_scope is {sorted(row.kinds)}"
    if is_withdrawn(spaces.transaction, spaces.access, stored.memory):
        return "was written with a key that is revoked, and its authority is withdrawn"
    return None


def _find(
    transaction: Transaction, readable: Sequence[Space], id: str, condition: str, *parameters: Any
) -> Stored | None:
    condition = f"memories.id = ? AND {condition}"
    for space in readable if is_id(id) else ():
        if found := rows.select_stored(transaction, space, condition, id, *parameters):
            return found[0]
    return None


def _decision(
    transaction: Transaction, readable: Sequence[Space], record: dict[str, Any]
) -> Decision:
    """The trace holds no text: each version is read from where it is stored, while it is."""
    found = (
        _find(transaction, readable, id, "version = ? AND expires > ?", version, now_micros())
        for id, version in dict.fromkeys(map(tuple, record["cited"]))
        if version is not None
    )
    memories = tuple(each.memory for each in found if each)
    return Decision(**{**record, "at": from_micros(record["at"]), "memories": memories})

"""Removes memories and namespaces for good."""

import json
from collections import defaultdict
from collections.abc import Sequence

from memory_adapters.core.clock import NEVER, now_micros
from memory_adapters.engine.storage import Transaction
from memory_adapters.engine.tables import rows, stamps, state
from memory_adapters.engine.tables.namespaces import Space, Spaces, name_range
from memory_adapters.engine.tables.versions import (
    in_time_order,
    require_authority_over,
    save_chains,
)
from memory_adapters.protocols.messages import Span, StateBatch
from memory_adapters.protocols.transcripts import TRANSCRIPTS, has_expired, transcript_of

_ROWS_AT_ONCE = 200


def erase(spaces: Spaces, space: Space, ids: Sequence[str]) -> None:
    # An expired memory can be erased too, since its bytes are there until a purge.
    versions = rows.require_versions(spaces.transaction, space, ids, expiring_after=-NEVER)
    _erase_versions(spaces, space, versions)


def erase_keys(spaces: Spaces, space: Space, keys: Sequence[str]) -> None:
    hashes = list(map(rows.hash_key, keys))
    _erase_versions(
        spaces, space, rows.versions_with(spaces.transaction, space, "key_hash", hashes)
    )


def _erase_versions(spaces: Spaces, space: Space, versions: Sequence[rows.Version]) -> None:
    require_authority_over(spaces.access, versions, "erase")
    rows.delete_versions(spaces.transaction, space, versions)


def ids_in_sessions(transaction: Transaction, space: Space, sessions: Sequence[str]) -> list[str]:
    """The memories with any version from these sessions, even deleted and expired ones."""
    (first, last), ids = space.numbers, []
    while found := transaction.execute(
        f"SELECT number, memories.id, details FROM {rows.WITH_BODIES} "
        f"WHERE number BETWEEN ? AND ? ORDER BY number LIMIT {_ROWS_AT_ONCE}",
        (first, last),
    ):
        ids += [id for _, id, details in found if json.loads(details).get("session") in sessions]
        first = found[-1][0] + 1
    return ids


def erase_sessions(
    spaces: Spaces, space: Space, ids: Sequence[str], sessions: Sequence[str]
) -> None:
    """A keyed memory may have versions from other sessions too, and those stay."""
    gone: list[rows.Version] = []
    left: defaultdict[str, list[rows.Version]] = defaultdict(list)
    for each in rows.select_stored(spaces.transaction, space, "memories.id IN (...)", [*{*ids}]):
        (gone if each.memory.session in sessions else left[each.row.id]).append(each.row)
    before = [row for versions in left.values() for row in versions]
    require_authority_over(spaces.access, before, "erase")
    _erase_versions(spaces, space, gone)
    # An order that the erased version had cancelled must not come back into force.
    for versions in left.values():
        if (newest := in_time_order(versions)[-1]).ended != NEVER:
            versions[versions.index(newest)] = newest._replace(action_scope=None)
    save_chains(spaces.transaction, space, before, left.values())


def purge_expired_transcripts(transaction: Transaction, space: Space) -> None:
    """A chat history expires with its newest entry, so only that one is read of each."""
    span = Span.under(TRANSCRIPTS, reverse=True, limit=1)
    while newest := state.read(transaction, space, [span])[0]:
        key, entry = newest[0]
        prefix = transcript_of(key) or key
        if has_expired(entry):
            state.write(transaction, space, StateBatch(clear=[Span.under(prefix)]))
        span = span.model_copy(update={"end": prefix})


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

"""Adds what a file holds and a store lacks, with the caller's own rights and no authority.

An import leaves no record of itself. It compares with what is stored now, so an erased memory can
come back, and an import that was cut short can be run again.
"""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache

from memory_adapters.backends.connection import Connection
from memory_adapters.client.scope import LEDGERS
from memory_adapters.core.namespaces import Namespace
from memory_adapters.errors import BackendUnavailable
from memory_adapters.protocols import export
from memory_adapters.protocols.export import History, Line, MemoryLine, Revision, StateLine
from memory_adapters.protocols.messages import Span, StateBatch
from memory_adapters.transfer.exporting import each_history
from memory_adapters.transfer.readers import Source
from memory_adapters.transfer.readers.rows import RowLine
from memory_adapters.transfer.report import ImportReport, Notes, Progress

_LEFT_OUT = "Aliases, keys and decisions left out, as only a restore brings them back"
_READ_BEFORE = "Memories kept as version 0.1 read them; erase them to have them read again"
_NO_AUTHORITY = "Memories stored without their authority (action_scope), which no import gives"
_CLASHES = "Namespaces whose chat histories and checkpoints were left out, as they hold others"


def merge(
    source: Source,
    connection_for: Callable[[str], Connection],
    place: Callable[[Namespace], Namespace | None],
    dry_run: bool,
    progress: Progress,
) -> ImportReport:
    """`place` says where a namespace goes, if anywhere. A dry run finds any refusal first."""
    # A namespace takes no state if any of it clashes: two threads under one name would mix.
    clashes: set[tuple[str, Namespace]] = set()

    def run(writes: bool, progress: Progress) -> ImportReport:
        stored = cache(lambda tenant, at: _Stored(each_history(connection_for(tenant), at)))
        notes, new_state, added, seen = Notes(source.notes), Counter[object](), 0, 0
        for batch in source.batches(progress):
            first, connection = batch[0], connection_for(batch[0].tenant)
            if not isinstance(first, MemoryLine | StateLine):
                notes.add(_LEFT_OUT, len(batch))
            elif (namespace := place(first.namespace)) is None:
                notes.add("Records of other users left out", len(batch))
            elif isinstance(first, MemoryLine):
                new = stored(first.tenant, namespace).missing(batch, notes)
                added, seen = added + len(new), seen + len(batch)
                notes.add(_NO_AUTHORITY, sum(bool(it.versions[-1].action_scope) for it in new))
                if new and writes:
                    connection.records("import").load(namespace, new)
                elif new:
                    connection.records("import").check_load(namespace, *export.ids_and_keys(new))
            elif (where := (first.tenant, namespace)) not in clashes:
                count = _add_state(connection, namespace, batch, writes)
                new_state[where] += count or 0
                clashes.update([where] if count is None else [])
        notes.add(_CLASHES, len(clashes))
        state = sum(count for where, count in new_state.items() if where not in clashes)
        return source.report(notes, added=added, already_there=seen - added, state_added=state)

    report = run(False, progress if dry_run else None)
    try:
        return report if dry_run else run(True, progress)
    except BackendUnavailable as error:
        advice = "Part of the file may be stored; import it again to add the rest."
        raise BackendUnavailable(f"{error} {advice}") from error


def _add_state(to: Connection, namespace: Namespace, batch: list[Line], writes: bool) -> int | None:
    """Return the number of new keys, or None if a key holds another value."""
    state = to.state("import")
    pairs = {line.key: line.value for line in batch if isinstance(line, StateLine)}
    found = state.read_state(namespace, [Span.of(key) for key in pairs])
    differing = [key for span in found for key, value in span if pairs.pop(key) != value]
    # A ledger of saved turns changes with every turn, and the one in place is the one to keep.
    if not all(key.startswith(LEDGERS) for key in differing):
        return None
    if pairs and writes:
        state.write_state(namespace, StateBatch(put_if_absent=[*pairs.items()]))
    elif pairs:
        to.records("import").check_load(namespace, [], [])
    return len(pairs)


class _Stored:
    """A namespace's versions. Each answers for one of the file's, so equal turns are all kept."""

    def __init__(self, memories: Iterable[History]) -> None:
        self._ids: dict[bytes, list[str | None]] = {}
        for memory in memories:
            for revision in memory.versions:
                for dated in (True, False):
                    self._ids.setdefault(_digest(memory, revision, dated), []).append(memory.id)
        for ids in self._ids.values():
            ids.reverse()

    def missing(self, batch: list[Line], notes: Notes) -> list[History]:
        """The versions that are not stored, under the id of the memory that has the others."""
        new = []
        for line in (line for line in batch if isinstance(line, MemoryLine)):
            memory = line.memory
            ids = [self._claim(memory, revision) for revision in memory.versions]
            versions = [it for it, id in zip(memory.versions, ids, strict=True) if not id]
            changes = line.formerly if isinstance(line, RowLine) else None
            if versions and changes and self._claim(memory, versions[0].model_copy(update=changes)):
                notes.add(_READ_BEFORE)
            elif versions:
                id = next(filter(None, reversed(ids)), memory.id)
                new.append(memory.model_copy(update={"id": id, "versions": versions}))
        return new

    def _claim(self, memory: History, revision: Revision) -> str | None:
        if not (ids := self._ids.get(_digest(memory, revision, revision.at is not None))):
            return None
        if revision.at and (undated := self._ids.get(_digest(memory, revision, False))):
            undated.pop()
        return ids.pop()


def _digest(memory: History, revision: Revision, dated: bool) -> bytes:
    identity: list[object] = [revision.content, revision.speaker, revision.session, memory.key]
    if dated:
        identity.append(str(revision.at))
    # A time and a session identify a turn, even after its conversation has been renamed.
    if memory.key or not (dated and revision.session):
        identity += [revision.metadata, revision.importance]
    return hashlib.blake2b(json.dumps(identity, sort_keys=True).encode(), digest_size=16).digest()

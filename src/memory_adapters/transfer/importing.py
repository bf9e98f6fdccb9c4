"""Reads a file into a namespace, or a whole database's export into a database.

It adds what the file holds and the store lacks, with the caller's own rights and no authority. An
import leaves no record of itself, so an erased memory can come back, and an import that was cut
short can be run again.
"""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import closing
from functools import cache, partial

from memory_adapters.backends.connection import Connection
from memory_adapters.backends.local import LocalBackend
from memory_adapters.backends.locations import database_location
from memory_adapters.client.client import Client, scope_of
from memory_adapters.client.scope import LEDGERS
from memory_adapters.core.namespaces import (
    Namespace,
    check_full_namespace,
    is_within,
    owner_of,
    user_namespace,
)
from memory_adapters.errors import BackendUnavailable, InvalidInput
from memory_adapters.protocols import export
from memory_adapters.protocols.export import History, Line, MemoryLine, Revision, StateLine
from memory_adapters.protocols.messages import Span, StateBatch
from memory_adapters.transfer.exporting import each_history
from memory_adapters.transfer.files import File
from memory_adapters.transfer.readers import ImportFormat, Source, open_source
from memory_adapters.transfer.readers.dates import DateOrder
from memory_adapters.transfer.readers.rows import RowLine
from memory_adapters.transfer.report import ImportReport, Notes, Progress

_LEFT_OUT = "Aliases, keys and decisions left out, as only a restore brings them back"
_READ_BEFORE = "Memories kept as version 0.1 read them; erase them to have them read again"
_NO_AUTHORITY = "Memories stored without their authority (action_scope), which no import gives"
_CLASHES = "Namespaces whose chat histories and checkpoints were left out, as they hold others"


def import_memories(
    client: Client,
    file: File,
    *,
    keep_namespaces: bool = False,
    from_user: str | None = None,
    format: ImportFormat | None = None,
    date_order: DateOrder | None = None,
    encoding: str | None = None,
    dry_run: bool = False,
    progress: Progress = None,
) -> ImportReport:
    """Add what a file holds to the client's namespace, unless it is there already.

    Args:
        client: Who gets the memories. None of them gains authority.
        file: A path or a binary stream.
        keep_namespaces: Put an export's records back in the namespaces that it names.
        from_user: Take only this one of the file's users.
        format: "json", "csv" or "text". By default the content decides.
        date_order: "dmy", "mdy" or "ymd", for dates such as 03/04/24.
        encoding: The text's encoding. By default it is detected.
        dry_run: Check the file and count, but store nothing.
        progress: Called with the number of records done and their total.

    Returns:
        The counts, and notes on what was left out or assumed.

    Raises:
        InvalidInput: The file is not understood, or would merge users. Nothing is stored.
        NotAuthorized: The caller may not make one of the writes. Nothing is stored.
        Unsupported: The export has a newer format, or the backend cannot import.
        BackendUnavailable: A write failed. Importing again adds the rest.
    """
    scope_of(client).records("import")
    with open_source(file, format, date_order, encoding) as source:
        return import_source(client, source, keep_namespaces, from_user, dry_run, progress)


def import_database(
    backend: str | os.PathLike[str] | None,
    file: File,
    *,
    embedder: object = None,
    dry_run: bool = False,
    progress: Progress = None,
) -> ImportReport:
    """Read what `export_database` wrote.

    An empty database is restored whole, with authority and keys, so the file must be trusted.
    Any other gains only the memories and the state that it lacks.

    Args:
        backend: A SQLite file or a PostgreSQL URL. None means the default database.
        file: A path or a binary stream.
        embedder: As for `Client`. An export holds no vectors, so they are made again.
        dry_run: Check the file and count, but store nothing.
        progress: Called with the number of records done and their total.

    Returns:
        The counts, and whether the database was restored whole.

    Raises:
        InvalidInput: The file is damaged, or is not a whole database's export.
        Unsupported: The export has a newer format.
    """
    with open_source(file, None, None, None) as source:
        if not source.is_database:
            raise InvalidInput("This is not the export of a whole database; use import_memories.")
        return import_database_source(backend, source, embedder, dry_run, progress)


def import_source(
    client: Client, source: Source, keep: bool, user: str | None, dry_run: bool, progress: Progress
) -> ImportReport:
    """Decide where the file's lines go, so that several users' memories never become one's."""
    scope, chosen = scope_of(client), None if user is None else user_namespace(user)
    users = {owner for _, owner in source.owners}
    tenants = {tenant for tenant, owner in source.owners if chosen in (None, owner)}
    if len(tenants) > 1:
        raise InvalidInput(
            f"The file holds {len(tenants):,} tenants, which are not merged. Import it directly on "
            "a database with no --user or --tenant, or export one with --tenant."
        )
    if chosen and not tenants:
        raise InvalidInput(f"The file holds nothing of {user!r}, only of: {_names(users)}.")
    if source.header and keep:
        root = target = chosen
    else:
        target, exported = scope.namespace, source.header.root if source.header else None
        root = exported if exported is not None else chosen or _only_user(users, target)
        if root and root[:1] != target[:1] and not (source.header or chosen):
            note = f"Entries of a file that names {root[0]!r:.60}, which chooses no namespace"
            source.notes.add(note, source.counts.total())
    place = partial(_moved, root, target)
    return _merge(source, lambda _: scope.connection, place, dry_run, progress)


def _only_user(users: set[Namespace], target: Namespace) -> Namespace:
    if len(users) < 2:
        return next(iter(users), ())
    if target and target[:1] in users:
        return target
    raise InvalidInput(
        f"The file holds the memories of {len(users):,} users ({_names(users)}), which are not "
        "merged. Choose one with --from-user."
    )


def _names(users: set[Namespace]) -> str:
    names = [f"{user[0]!r:.60}" if user else "no user" for user in sorted(users)]
    return ", ".join(names[:5]) + (", …" if names[5:] else "")


def _moved(root: Namespace | None, target: Namespace | None, old: Namespace) -> Namespace | None:
    """Move `root`, with all below it, to `target` and leave out the rest. No root moves nothing."""
    if root is None or target is None:
        return old
    if not is_within(old, root):
        return None
    if not target and owner_of(old[len(root) :]):
        raise InvalidInput(
            f"The file holds namespaces below {root!r}, and the default namespace can have "
            "none. Name a user with --user."
        )
    return check_full_namespace(target + old[len(root) :], "The new namespace")


def import_database_source(
    backend: object, source: Source, embedder: object, dry_run: bool, progress: Progress
) -> ImportReport:
    with closing(LocalBackend.open(database_location(backend), embedder)) as local:
        if not local.is_empty():
            connection_for = cache(lambda tenant: Connection(local.for_tenant(tenant), owned=True))
            return _merge(source, connection_for, lambda namespace: namespace, dry_run, progress)
        local.follow_export(source.header.embedder if source.header else None, embedder)
        if not dry_run:
            local.restore_database(source.batches(progress))
    notes, counts = source.notes, source.counts
    notes.add("Memories that keep their authority", source.authorised)
    notes.add("Server keys that work here too, unless revoked", counts["key"])
    return source.report(notes, added=counts["memory"], state_added=counts["state"], restored=True)


def _merge(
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
    """A namespace's versions. Each matches at most one of the file's, so repeats are kept."""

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

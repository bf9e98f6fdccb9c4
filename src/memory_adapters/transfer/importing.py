"""Reads a file into a namespace, or a whole database's export into a database."""

import os
from contextlib import closing
from functools import cache, partial

from memory_adapters.backends.connection import Connection
from memory_adapters.backends.local import LocalBackend
from memory_adapters.backends.locations import database_location
from memory_adapters.client.client import Client, scope_of
from memory_adapters.core import namespaces
from memory_adapters.core.namespaces import Namespace, is_within, owner_of, user_namespace
from memory_adapters.errors import InvalidInput
from memory_adapters.transfer.files import File
from memory_adapters.transfer.merging import merge
from memory_adapters.transfer.readers import ImportFormat, Source, open_source
from memory_adapters.transfer.readers.dates import DateOrder
from memory_adapters.transfer.report import ImportReport, Progress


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
        date_order: "dmy" or "mdy", for dates such as 03/04/2024.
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
            note = f"Entries that name the user {root[0]!r:.60}, which chooses no namespace"
            source.notes.add(note, source.counts.total())
    place = partial(_moved, root, target)
    return merge(source, lambda _: scope.connection, place, dry_run, progress)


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
    return namespaces.check_full_namespace(target + old[len(root) :], "The new namespace")


def import_database_source(
    backend: object, source: Source, embedder: object, dry_run: bool, progress: Progress
) -> ImportReport:
    with closing(LocalBackend.open(database_location(backend), embedder)) as local:
        if not local.is_empty():
            connection_for = cache(lambda tenant: Connection(local.for_tenant(tenant), owned=True))
            return merge(source, connection_for, lambda namespace: namespace, dry_run, progress)
        local.follow_export(source.header.embedder if source.header else None, embedder)
        if not dry_run:
            local.restore_database(source.batches(progress))
    notes, counts = source.notes, source.counts
    notes.add("Memories that keep their authority", source.authorised)
    notes.add("Server keys that work here too, unless revoked", counts["key"])
    return source.report(notes, added=counts["memory"], state_added=counts["state"], restored=True)

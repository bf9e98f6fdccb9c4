"""Writes a namespace or a whole database to a file."""

import codecs
import os
import tempfile
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO, Literal

from memory_adapters.backends.connection import Connection
from memory_adapters.backends.local import LocalBackend
from memory_adapters.backends.locations import database_location
from memory_adapters.client.client import Client, scope_of
from memory_adapters.core.escaping import printable
from memory_adapters.core.namespaces import Namespace
from memory_adapters.errors import InvalidInput
from memory_adapters.protocols.export import History, Line, MemoryLine, StateLine
from memory_adapters.protocols.messages import Span
from memory_adapters.transfer import own_lines, own_table
from memory_adapters.transfer.files import File
from memory_adapters.transfer.own_lines import Header
from memory_adapters.transfer.report import Progress

ExportFormat = Literal["jsonl", "csv"]


def export_memories(
    client: Client,
    file: File,
    *,
    all_namespaces: bool = False,
    format: ExportFormat | None = None,
    progress: Progress | None = None,
) -> int:
    """Write the client's namespace and those below it; return the number of memories.

    With `all_namespaces`, write all that the client's key reaches. `file` is a path, which is
    replaced only when the export is whole, or a binary stream. A `.csv` name gives CSV.
    """
    root = None if all_namespaces else scope_of(client).namespace
    records = scope_of(client).records("export")
    if isinstance(records, LocalBackend):
        _refuse_database_as(file, records)
        lines = records.namespace_snapshot(root)
    else:
        lines = _served_lines(scope_of(client).connection, root)
    return _write(Header(scope="namespaces", root=root), lines, file, format, progress)


def export_database(
    backend: str | os.PathLike[str] | None,
    file: File,
    *,
    format: ExportFormat | None = None,
    progress: Progress | None = None,
) -> int:
    """Write one snapshot of every tenant, with aliases, hashed keys, authority and its trace."""
    require_database(backend)
    with closing(LocalBackend.open(database_location(backend), None)) as local:
        _refuse_database_as(file, local)
        built_with = local.built_with()
        header = Header(scope="database", embedder=built_with.name if built_with else None)
        return _write(header, local.database_snapshot(), file, format, progress)


def require_database(backend: object) -> None:
    """Opening a mistyped path would make a new database, whose export could replace a backup."""
    location = database_location(backend)
    if isinstance(location, Path) and not location.exists():
        raise InvalidInput(f"There is no database to export: {location} is missing.")


def each_history(connection: Connection, namespace: Namespace) -> Iterator[History]:
    after: int | None = 0
    while after is not None:
        page = connection.records("export").dump(namespace, after)
        yield from page.memories
        after = page.after


def _served_lines(connection: Connection, root: Namespace | None) -> Generator[Line, None, None]:
    for namespace in connection.records("export").parts(root):
        for memory in each_history(connection, namespace):
            yield MemoryLine(namespace=namespace, memory=memory)
        # In one read, since the pieces of a checkpoint fit only within one snapshot.
        for key, value in connection.state("export").read_state(namespace, [Span.under(b"")])[0]:
            yield StateLine(namespace=namespace, key=key, value=value)


def _refuse_database_as(file: File, local: LocalBackend) -> None:
    location = local.engine.location
    if isinstance(file, str | os.PathLike) and isinstance(location, Path):
        own = [f"{location}{ending}" for ending in ("", "-wal", "-shm")]
        if os.path.exists(file) and any(
            os.path.exists(p) and os.path.samefile(p, file) for p in own
        ):
            raise InvalidInput(f"{file} is the database itself; name another file.")


def _write(
    header: Header,
    lines: Generator[Line, None, None],
    file: File,
    format: ExportFormat | None,
    progress: Progress | None,
) -> int:
    if format not in (None, "jsonl", "csv"):
        raise InvalidInput(f"format must be 'jsonl' or 'csv', not {format!r:.40}.")
    path = Path(file) if isinstance(file, str | os.PathLike) else None
    is_table = format == "csv" if format else bool(path and path.suffix.lower() == ".csv")
    memories = 0

    def counted() -> Iterator[Line]:
        nonlocal memories
        for done, line in enumerate(lines, 1):
            memories += own_table.is_listed(line) if is_table else isinstance(line, MemoryLine)
            yield line
            if progress:
                progress(done, None)

    with closing(lines), _writing(file) as stream:
        if is_table and path:
            stream.write(codecs.BOM_UTF8)  # Without it, Excel assumes a legacy encoding.
        is_terminal = stream.isatty()
        for text in own_table.write(counted()) if is_table else own_lines.write(header, counted()):
            stream.write((printable(text) if is_terminal else text).encode())
        stream.flush()
    return memories


@contextmanager
def _writing(file: File) -> Iterator[IO[bytes]]:
    """A path gets its new content at once, when all is on disk, and only its owner may read it."""
    if not isinstance(file, str | os.PathLike):
        yield file
        return
    if os.path.exists(file) and not os.path.isfile(file):  # A pipe or a device.
        with open(file, "wb") as device:
            yield device
        return
    path = Path(os.path.realpath(file))
    if not path.parent.is_dir():
        raise InvalidInput(f"{file} cannot be written: its folder is missing.")
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".export-")
    try:
        with open(descriptor, "wb") as stream:
            yield stream
            os.fsync(descriptor)
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)

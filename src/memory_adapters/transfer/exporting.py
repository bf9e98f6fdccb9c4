"""Writes a namespace or a whole database to a file."""

import codecs
import os
import tempfile
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import IO, Literal, cast

from memory_adapters.backends.connection import Connection
from memory_adapters.backends.local import LocalBackend
from memory_adapters.backends.locations import database_location
from memory_adapters.client.client import Client, scope_of
from memory_adapters.core import limits
from memory_adapters.core.escaping import printable
from memory_adapters.core.namespaces import Namespace
from memory_adapters.errors import InvalidInput
from memory_adapters.protocols.backend import State
from memory_adapters.protocols.export import History, Line, MemoryLine, StateLine
from memory_adapters.protocols.messages import Span
from memory_adapters.protocols.transcripts import has_expired, transcript_of
from memory_adapters.transfer import formats
from memory_adapters.transfer.files import File
from memory_adapters.transfer.formats import Header
from memory_adapters.transfer.readable import write_text
from memory_adapters.transfer.report import Progress

ExportFormat = Literal["jsonl", "csv", "text"]

_FIRST_PAGE_KEYS = 256


def export_memories(
    client: Client,
    file: File,
    *,
    all_namespaces: bool = False,
    format: ExportFormat | None = None,
    progress: Progress | None = None,
) -> int:
    """Write the client's namespace, and those below it, to a file.

    Args:
        client: Whose memories to write.
        file: A binary stream, or a path, which is replaced only when the export is whole.
        all_namespaces: Write everything that the client's key reaches.
        format: "jsonl", "csv", or "text" for a person to read, with chat histories, threads and
            store items. By default a `.csv` name gives CSV, and any other JSON Lines.
        progress: Called with the number of records written, and None for their total.

    Returns:
        The number of memories written.

    Raises:
        InvalidInput: The file's folder is missing, or the file is the database itself.
        Unsupported: The backend cannot list its memories.
    """
    scope = scope_of(client)
    root, records = None if all_namespaces else scope.namespace, scope.connection.records("export")
    if isinstance(records, LocalBackend):
        _refuse_database_as(file, records)
        lines = records.namespace_snapshot(root)
    else:
        lines = _served_lines(scope.connection, root)
    return _write(Header(scope="namespaces", root=root), lines, file, format, progress)


def export_database(
    backend: str | os.PathLike[str] | None,
    file: File,
    *,
    format: ExportFormat | None = None,
    progress: Progress | None = None,
) -> int:
    """Write one snapshot of every tenant, with aliases, hashed keys, authority and its trace.

    Args:
        backend: A SQLite file or a PostgreSQL URL. None means the default database.
        file: As for `export_memories`.
        format: As for `export_memories`.
        progress: As for `export_memories`.

    Returns:
        The number of memories written.

    Raises:
        InvalidInput: There is no such database, or the file cannot be written.
    """
    require_database(backend)
    with closing(LocalBackend.open(database_location(backend), None)) as local:
        _refuse_database_as(file, local)
        built_with = local.built_with()
        header = Header(scope="database", embedder=built_with.name if built_with else None)
        return _write(header, local.database_snapshot(), file, format, progress)


def require_database(backend: object, purpose: str = "export") -> None:
    """Refuse a mistyped path: it would open as a new, empty database."""
    location = database_location(backend)
    if isinstance(location, Path) and not location.exists():
        raise InvalidInput(f"There is no database to {purpose}: {location} is missing.")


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
        for key, value in _each_state(connection.state("export"), namespace):
            yield StateLine(namespace=namespace, key=key, value=value)


def _each_state(state: State, namespace: Namespace) -> Iterator[tuple[bytes, bytes]]:
    """Read checkpoints in pages. A server limits a page's bytes, so its number of keys adapts."""
    start, count, was_refused = b"", _FIRST_PAGE_KEYS, False
    while True:
        try:
            (page,) = state.read_state(namespace, [Span(start=start, end=None, limit=count)])
        except InvalidInput:
            if count == 1:
                raise
            count, was_refused = count // 2, True
            continue
        if len(page) < count:
            yield from page
            return
        size = sum(len(key) + len(value) for key, value in page)
        if size < limits.MAX_STATE_READ_BYTES // 16 and not was_refused:
            count *= 4
            continue
        # A thread's pieces fit together only within one snapshot, and their keys share a prefix.
        # So the page ends, within its second half, between the keys that have least in common.
        end = min(range(count - 1, count // 2, -1), key=partial(_in_common, page), default=count)
        yield from page[:end]
        start, was_refused = page[end - 1][0] + b"\0", False


def _in_common(page: list[tuple[bytes, bytes]], index: int) -> int:
    return len(os.path.commonprefix([page[index - 1][0], page[index][0]]))  # noqa: RUF071


def _refuse_database_as(file: File, local: LocalBackend) -> None:
    location = local.engine.location
    if isinstance(file, str | os.PathLike) and isinstance(location, Path) and os.path.exists(file):
        own = filter(os.path.exists, (f"{location}{ending}" for ending in ("", "-wal", "-shm")))
        if any(os.path.samefile(each, file) for each in own):
            raise InvalidInput(f"{file} is the database itself; name another file.")


def _without_expired_chats(lines: Iterator[Line]) -> Iterator[Line]:
    def chat_of(line: Line) -> object:
        if isinstance(line, StateLine) and (prefix := transcript_of(line.key)):
            return line.tenant, line.namespace, prefix
        return None

    for chat, group in groupby(lines, chat_of):
        if not chat:
            yield from group
        elif not has_expired((entries := cast(list[StateLine], [*group]))[-1].value):
            yield from entries


def _write(
    header: Header,
    lines: Generator[Line, None, None],
    file: File,
    format: ExportFormat | None,
    progress: Progress | None,
) -> int:
    if format not in (None, "jsonl", "csv", "text"):
        raise InvalidInput(f"format must be 'jsonl', 'csv' or 'text', not {format!r:.40}.")
    path = Path(file) if isinstance(file, str | os.PathLike) else None
    is_table = format == "csv" if format else bool(path and path.suffix.lower() == ".csv")
    memories = 0

    def counted() -> Iterator[Line]:
        nonlocal memories
        for done, line in enumerate(_without_expired_chats(lines), 1):
            memories += formats.is_listed(line) if is_table else isinstance(line, MemoryLine)
            yield line
            if progress:
                progress(done, None)

    with closing(lines), _writing(file) as stream:
        if is_table and path:
            stream.write(codecs.BOM_UTF8)  # Without it, Excel assumes a legacy encoding.
        write = write_text if format == "text" else partial(formats.write_jsonl, header)
        is_terminal = stream.isatty()
        for text in formats.write_csv(counted()) if is_table else write(counted()):
            stream.write((printable(text) if is_terminal else text).encode())
        stream.flush()
    return memories


@contextmanager
def _writing(file: File) -> Iterator[IO[bytes]]:
    """Replace a path only once the whole export is on disk. Only its owner may read it."""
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

"""The database on SQLite: one file in WAL mode, or memory."""

import logging
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, NoReturn, cast

from memory_adapters.engine.storage import (
    FORMAT_VERSION,
    UPGRADE_WAIT_SECONDS,
    Transaction,
    due_scripts,
    refuse_newer_format,
    require_current_format,
)
from memory_adapters.engine.storage.guards import fork_gate, is_from_callback, reporting_damage
from memory_adapters.engine.storage.sqlite_files import (
    inode_of,
    is_writable,
    log_locked,
    not_ours,
    prepare_file,
)
from memory_adapters.errors import BackendUnavailable, MemoryAdaptersError, Unsupported

_log = logging.getLogger("memory_adapters")

LOCK_WAIT_SECONDS = 30.0
READER_WAIT_SECONDS = 5.0
"""How long an erasure waits for readers, before it leaves the rest to the background."""
_APPLICATION_ID = int.from_bytes(b"MeAd")
_MAX_IDLE_CONNECTIONS = 8
_MIN_WASTE_TO_COMPACT = 1_000_000
_WRITES_BETWEEN_COMPACTIONS = 1_000
_CAUSES = {
    sqlite3.SQLITE_BUSY: "is locked by another process",
    sqlite3.SQLITE_FULL: "cannot grow: the disk is full",
    sqlite3.SQLITE_READONLY: "is read-only",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened; it or its folder may be read-only or missing",
    sqlite3.SQLITE_CORRUPT: "is damaged",
    sqlite3.SQLITE_IOERR: "could not be read or written; the disk may be full or failing",
}


def _primary_code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


class _Connection(sqlite3.Connection):
    is_reusable: bool
    inode: int


class _Transaction:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        return self._connection.execute(sql, parameters).fetchall()

    def execute_many(self, sql: str, rows: Sequence[Sequence[Any]]) -> None:
        self._connection.executemany(sql, rows)

    def insert_many(self, sql: str, rows: Sequence[Sequence[Any]]) -> list[int]:
        return [cast(int, self._connection.execute(sql, row).lastrowid) for row in rows]

    def lock_rows(self, sql: str, parameters: Sequence[Any]) -> list[Any]:
        return self.execute(sql, parameters)  # A writer holds the whole file already.

    def write_for(self, tenant: str) -> None:
        """SQLite needs nothing: a row belongs to the tenant of its namespace."""

    def renew(self) -> None:
        self._connection.execute("COMMIT")
        self._connection.execute("BEGIN")

    def require_compaction(self) -> None:
        self.execute(f"UPDATE waste SET bytes = bytes + {2**48}")  # More than any file holds.


class SqliteDatabase:
    def __init__(self, path: Path | None) -> None:
        if sqlite3.sqlite_version_info < (3, 27):
            raise Unsupported(
                f"SQLite 3.27 or later is needed, not {sqlite3.sqlite_version}. Use a Python that "
                "brings its own, as those from uv and conda do, or use PostgreSQL."
            )
        self._path = path
        self.name = str(path or ":memory:")
        self._idle: list[_Connection] = []
        self._writes = 0
        self._inode: int | None = None
        self._emptier: tuple[threading.Thread, threading.Event] | None = None
        # Threads queue here, since SQLite's own wait sleeps and is not fair.
        self._writer = threading.Lock()
        # A database in memory has one connection, so readers take turns as well.
        self._reader: AbstractContextManager[Any] = nullcontext() if path else self._writer
        fork_gate.call_before_fork(self._close_file)

    def read(self, tenant: str | None) -> AbstractContextManager[Transaction]:
        self._require_file(self._inode)
        return self._transaction("BEGIN", self._connection(self._reader))

    @contextmanager
    def write(self, tenant: str | None, *, exclusive: bool = False) -> Iterator[Transaction]:
        self._writes += 1
        if self._writes % _WRITES_BETWEEN_COMPACTIONS == 0:
            with self._writing() as connection:
                _compact_if_wasteful(connection)
        # Lock at once: a reading transaction's first write fails without waiting if another
        # connection has committed since the read.
        with self._transaction("BEGIN IMMEDIATE", self._writing()) as transaction:
            yield transaction

    @contextmanager
    def upgrade(self) -> Iterator[tuple[Transaction, int]]:
        with self._writing(UPGRADE_WAIT_SECONDS) as connection:
            _run_when_unlocked(connection, "BEGIN IMMEDIATE", UPGRADE_WAIT_SECONDS)
            found = _format_of(connection)
            refuse_newer_format(found, self.name)
            for script in due_scripts(found, "sqlite"):
                _run_script(connection, script)
            yield _Transaction(connection), found
            connection.execute("COMMIT")

    def scrub(self) -> None:
        with self._writing() as connection:
            _compact_if_wasteful(connection)
        emptied = self._empty_log(0.02)
        if emptied and not emptied.wait(READER_WAIT_SECONDS):
            _log.warning(
                "A long read of %s keeps erased bytes in its files. This process clears them when "
                "that read ends; if it exits first, run `memory-adapters sync`.",
                self.name,
            )

    def _empty_log(self, patience: float) -> threading.Event | None:
        """Try once. If a reader is in the way, return the event that a later try will set."""
        with self._writing() as connection:
            connection.execute(f"PRAGMA busy_timeout = {patience * 1000:.0f}")
            if not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                if self._emptier:
                    self._emptier[1].set()
                self._emptier = None
                return None
            if not (self._emptier and self._emptier[0].is_alive()):
                emptied = threading.Event()
                thread = threading.Thread(target=self._keep_emptying, args=[emptied], daemon=True)
                thread.start()
                self._emptier = thread, emptied
            return self._emptier[1]

    def _keep_emptying(self, emptied: threading.Event) -> None:
        patience = 0.02
        try:
            # Writers wait during a try, so they are left four fifths of the time.
            while not emptied.wait(4 * patience):
                patience = min(patience * 1.5, 0.2)
                self._empty_log(patience)
        except MemoryAdaptersError as error:
            _log.warning("Erased bytes remain until the next erasure or sync(): %s", error)

    def find_damage(self) -> list[str]:
        self._close_file()  # An open connection would check the pages that it remembers.
        with self._connection(self._reader) as connection:
            try:
                found = connection.execute("PRAGMA integrity_check(20)").fetchall()
            except sqlite3.Error as error:
                if _primary_code(error) != sqlite3.SQLITE_CORRUPT:
                    raise
                return [str(error)]
        lines = [line for (text,) in found for line in text.splitlines()]
        return [line for line in lines if line != "ok" and not line.startswith("***")]

    def rest(self) -> None:
        self._close_file()

    def wake(self) -> int:
        if inode_of(self._path) != self._inode:
            self._close_file()
        with self._connection(self._reader) as connection:
            self._inode = inode_of(self._path)
            found = _format_of(connection)
        refuse_newer_format(found, self.name)
        return found

    def close(self) -> None:
        with suppress(IndexError):  # Another thread may take the last one first.
            while True:
                self._idle.pop().close()

    def _close_file(self) -> None:
        if self._path:
            self.close()

    @contextmanager
    def _writing(self, seconds: float | None = None) -> Iterator[_Connection]:
        deadline = time.monotonic() + (seconds or LOCK_WAIT_SECONDS)
        self._require_file(self._inode)
        with self._connection(self._writer) as connection:
            if self._path is None or not connection.is_reusable:
                yield connection  # No other process sees it, or SQLite will refuse the write.
                return
            with log_locked(self._path, _patience(deadline)):
                yield connection

    @contextmanager
    def _transaction(
        self, begin: str, connecting: AbstractContextManager[_Connection]
    ) -> Iterator[Transaction]:
        with connecting as connection:
            connection.execute(begin)
            require_current_format(_format_of(connection), self.name)
            yield _Transaction(connection)
            connection.execute("COMMIT")
            try:
                self._require_file(connection.inode)
            except BackendUnavailable:
                connection.is_reusable = False
                raise

    def _require_file(self, inode: int | None) -> None:
        """SQLite would go on writing to a file that has lost its name, and the writes with it."""
        if inode not in (None, inode_of(self._path)):
            raise BackendUnavailable(
                f"The database {self.name} was deleted, moved or replaced while it was open. "
                "Put it back, or open a new client to use what is there now."
            )

    @contextmanager
    def _connection(self, turn: AbstractContextManager[Any]) -> Iterator[_Connection]:
        deadline = time.monotonic() + LOCK_WAIT_SECONDS
        try:
            with fork_gate.using(self), turn, reporting_damage(self.name):
                try:
                    connection = self._idle.pop()
                except IndexError:
                    connection = self._connect()
                try:
                    milliseconds = round(_patience(deadline), 2) * 1000
                    connection.execute(f"PRAGMA busy_timeout = {milliseconds:.0f}")
                    yield connection
                finally:
                    connection.rollback()
                    if connection.is_reusable and len(self._idle) < _MAX_IDLE_CONNECTIONS:
                        self._idle.append(connection)
                    else:
                        connection.close()
        except sqlite3.Error as error:
            if is_from_callback(error):
                raise
            raise self._our_error(error) from error

    def _our_error(self, error: sqlite3.Error) -> MemoryAdaptersError:
        code = _primary_code(error)
        if code == sqlite3.SQLITE_NOTADB:
            return not_ours(self.name)
        cause = _CAUSES.get(code, "failed")
        return BackendUnavailable(f"The database {self.name} {cause} ({error}).")

    def _connect(self) -> _Connection:
        may_write = prepare_file(self._path) if self._path else True
        connection = _Connection(
            self.name, timeout=LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False
        )
        connection.inode = inode_of(self._path)
        connection.is_reusable = may_write  # It stays read-only when the file no longer is.
        try:
            connection.execute("PRAGMA synchronous = FULL")
            connection.execute("PRAGMA fullfsync = ON")  # A plain fsync is not durable on macOS.
            connection.execute("PRAGMA secure_delete = ON")
            connection.execute("PRAGMA journal_size_limit = 16777216")
            is_new = self._is_new(connection)
            # A copy that VACUUM INTO made is not in WAL mode either.
            if may_write and self._path and is_writable(self._path.parent):
                # This ignores the busy time-out when several processes create the file at once.
                _run_when_unlocked(connection, "PRAGMA journal_mode = WAL", LOCK_WAIT_SECONDS)
                _format_of(connection)  # The first read creates the log.
            if is_new:
                self._create_schema(connection)
        except BaseException:
            connection.close()
            raise
        return connection

    def _is_new(self, connection: sqlite3.Connection) -> bool:
        application, version, objects = connection.execute(
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master) "
            "FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if not (application or version or objects):
            return True
        if application != _APPLICATION_ID:
            raise not_ours(self.name)
        refuse_newer_format(version, self.name)
        return False

    def _create_schema(self, connection: sqlite3.Connection) -> None:
        connection.execute("BEGIN IMMEDIATE")
        if self._is_new(connection):
            _run_script(connection, Path(__file__).with_suffix(".sql").read_text("utf-8"))
            connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
        connection.execute("COMMIT")


class ReadOnlyCopy(SqliteDatabase):
    """A read-only file of an earlier format, copied into memory to be upgraded there."""

    def __init__(self, path: Path) -> None:
        super().__init__(None)
        self._files = path, Path(f"{path}-wal")
        self._state = self._file_state()
        with self._connection(self._writer) as copy, closing(sqlite3.connect(path)) as original:
            original.backup(copy)
        self.name = str(path)

    def _file_state(self) -> list[tuple[int, int]]:
        found = [file.stat() for file in self._files if file.exists()]
        return [(each.st_size, each.st_mtime_ns) for each in found if each.st_size]

    def read(self, tenant: str | None) -> AbstractContextManager[Transaction]:
        if self._file_state() != self._state:
            raise BackendUnavailable(f"{self.name} has changed since it was read. Open it again.")
        return super().read(tenant)

    def write(self, tenant: str | None, *, exclusive: bool = False) -> NoReturn:
        raise BackendUnavailable(f"The database {self.name} is read-only.")


def _patience(deadline: float) -> float:
    """The seconds left to wait. Time in our queue counts, or each thread would wait afresh."""
    return max(deadline - time.monotonic(), LOCK_WAIT_SECONDS / 10)


def _format_of(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def _run_script(connection: sqlite3.Connection, script: str) -> None:
    """Make the schema current. `executescript` would commit first, and so let go of the lock."""
    statement = ""
    for line in script.splitlines(True):
        statement += line
        if sqlite3.complete_statement(statement):
            connection.execute(statement)
            statement = ""
    connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def _run_when_unlocked(connection: sqlite3.Connection, statement: str, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while True:
        try:
            connection.execute(statement)
            return
        except sqlite3.OperationalError as error:
            if _primary_code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def _compact_if_wasteful(connection: sqlite3.Connection) -> None:
    """Give back the space of zeroed rows once it is half of the file."""
    waste, size = connection.execute(
        "SELECT bytes, page_count * page_size FROM waste, pragma_page_count, pragma_page_size"
    ).fetchone()
    if waste < max(size // 2, _MIN_WASTE_TO_COMPACT):
        return
    connection.execute("BEGIN IMMEDIATE")
    connection.execute("DELETE FROM bodies WHERE id NOT IN (SELECT body FROM memories)")
    connection.execute("DELETE FROM state_bodies WHERE id NOT IN (SELECT body FROM state)")
    connection.execute("COMMIT")
    # Those deletions moved live rows, and left copies of them. The count of waste is lowered only
    # after VACUUM has cleared those, so that the next scrub tries again if this one is cut short.
    connection.execute("VACUUM")
    connection.execute("UPDATE waste SET bytes = max(0, bytes - ?)", (waste,))

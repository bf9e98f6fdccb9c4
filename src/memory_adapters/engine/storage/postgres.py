"""The database on PostgreSQL, where row-level security keeps each transaction to its tenant."""

import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import lru_cache, partial
from itertools import count
from typing import Any

import psycopg
from psycopg.types.numeric import Int8BinaryDumper

from memory_adapters.engine.storage import UPGRADE_WAIT_SECONDS, Transaction, require_current_format
from memory_adapters.engine.storage.guards import is_from_callback, reporting_damage
from memory_adapters.engine.storage.postgres_connections import Address, Borrower, Connection, Pool
from memory_adapters.engine.storage.postgres_schema import (
    DATABASE_LOCK,
    LOCK_CLASS,
    Schema,
    open_schema,
    upgrade_schema,
)

LOCK_WAIT_SECONDS = 30.0

# Set for each transaction, so that nothing rests on a session's state or leaks into it.
_SETTINGS = {
    "search_path": "memory_adapters",
    "row_security": "on",
    # The engine's statements are written for nested loops over indexes. Any other plan comes from
    # statistics that a growing table has left behind, or from one namespace unlike the rest.
    "plan_cache_mode": "force_generic_plan",
    "enable_seqscan": "off",
    "enable_bitmapscan": "off",
    "enable_hashjoin": "off",
    "enable_mergejoin": "off",
    "max_parallel_workers_per_gather": "0",
    "jit": "off",
}
# Stronger levels, which also wait for a standby, are left as they are.
_COMMIT_TO_DISK = (
    "CASE current_setting('synchronous_commit') "
    "WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END"
)
_IN_DOUBT = " The connection ended during the commit, so the write is either whole or absent."


# OFFSET 0 makes the planner fetch each body by its id. Left to choose while a table is small, it
# reads all of them, and keeps that plan as the table grows.
_JOIN_BODIES = re.compile(r"JOIN (\w*bodies) ON (\1\.id = \w+\.body)")
_FETCH_BODIES = r"CROSS JOIN LATERAL (SELECT * FROM \1 WHERE \2 OFFSET 0) AS \1"


@lru_cache(maxsize=1024)
def _translate(sql: str) -> bytes:
    """The engine's SQL, with each `?` outside quotes as `$1`, `$2` and so on."""
    sql = _JOIN_BODIES.sub(_FETCH_BODIES, sql)
    numbers = count(1)
    return re.sub(r"('[^']*')|\?", lambda match: match[1] or f"${next(numbers)}", sql).encode()


def _without_nul(parameters: Sequence[Any]) -> list[Any]:
    # PostgreSQL's text cannot hold NUL. What users store is in binary columns, so such a value is
    # an id to look up, and it must find nothing, as it does on SQLite.
    return [each.replace("\0", "\ufffd") if type(each) is str else each for each in parameters]


def _set_local(name: str, value: str) -> str:
    # In hexadecimal, since the statements that begin a transaction travel with no parameters.
    text = f"convert_from(decode('{value.encode().hex()}', 'hex'), 'UTF8')"
    if re.fullmatch(r"[\w=-]*", value, re.ASCII):
        text = f"'{value}'"
    return f"set_config('{name}', {text}, true)"


def _set_tenant(tenant: str | None) -> str:
    return _set_local("memory_adapters.tenant", "" if tenant is None else f"={tenant}")


@lru_cache(maxsize=1024)
def _enter(role: str, tenant: str | None) -> str:
    operator = "on" if tenant is None else "off"
    settings = _SETTINGS | {"role": role, "memory_adapters.operator": operator}
    calls = [_set_local(name, value) for name, value in settings.items()]
    return f"SELECT {', '.join(calls)}, {_set_tenant(tenant)}"


def _lock_timeout(seconds: float) -> str:
    return f"SET LOCAL lock_timeout = {seconds * 1000:.0f}"


def _locks(tenant: str | None, exclusive: bool) -> str:
    """Every writer shares the database's lock and then its tenant's, unless it takes one alone."""
    keys = [DATABASE_LOCK] if tenant is None else [DATABASE_LOCK, zlib.crc32(tenant.encode()) >> 1]
    modes = ["" if exclusive and key == keys[-1] else "_shared" for key in keys]
    return ", ".join(
        f"pg_advisory_xact_lock{mode}({LOCK_CLASS}, {key})"
        for mode, key in zip(modes, keys, strict=True)
    )


class _Transaction:
    def __init__(self, connection: Connection, begin: Callable[[], str]) -> None:
        self._connection = connection
        self._cursor = connection.cursor(binary=True)
        self._begin = begin

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        cursor = self._cursor.execute(_translate(sql), _without_nul(parameters))
        return cursor.fetchall() if cursor.pgresult and cursor.pgresult.nfields else []

    def execute_many(self, sql: str, rows: Sequence[Sequence[Any]]) -> None:
        if len(rows) == 1:
            self.execute(sql, rows[0])
        elif rows:  # The driver sends these in a pipeline, without waiting for each.
            self._cursor.executemany(_translate(sql), map(_without_nul, rows))

    def insert_many(self, sql: str, rows: Sequence[Sequence[Any]]) -> list[int]:
        sql += " RETURNING id"
        if len(rows) < 2:
            return [self.execute(sql, row)[0][0] for row in rows]
        self._cursor.executemany(_translate(sql), map(_without_nul, rows), returning=True)
        ids = [self._cursor.fetchall()[0][0]]
        while self._cursor.nextset():
            ids.append(self._cursor.fetchall()[0][0])
        return ids

    def lock_rows(self, sql: str, parameters: Sequence[Any]) -> list[Any]:
        return self.execute(f"{sql} FOR UPDATE", parameters)

    def write_for(self, tenant: str) -> None:
        _send(self._connection, f"SELECT {_set_tenant(tenant)}")

    def renew(self) -> None:
        _send(self._connection, f"COMMIT; {self._begin()}")

    def require_compaction(self) -> None:
        """The server's own vacuum sees to that."""


def _send(connection: Connection, statements: str) -> psycopg.Cursor[Any]:
    """Run several statements in one round trip."""
    return connection.execute(statements.encode(), prepare=False)


class PostgresDatabase:
    def __init__(self, url: str) -> None:
        self._address = Address(url)
        self.name = self._address.name
        self._schema = Schema(role="", format=0)
        self._pool = Pool(LOCK_WAIT_SECONDS)

    def read(self, tenant: str | None) -> AbstractContextManager[Transaction]:
        return self._transaction(Borrower(tenant, writes=False), exclusive=False)

    def write(
        self, tenant: str | None, *, exclusive: bool = False
    ) -> AbstractContextManager[Transaction]:
        return self._transaction(Borrower(tenant, writes=True), exclusive)

    @contextmanager
    def upgrade(self) -> Iterator[tuple[Transaction, int]]:
        # It runs as the URL's own user, since the role that transactions take may not own a table.
        begin = (
            f"BEGIN ISOLATION LEVEL READ COMMITTED; {_lock_timeout(UPGRADE_WAIT_SECONDS)}; "
            f"{_enter('none', None)}, {_COMMIT_TO_DISK}, {_locks(None, exclusive=True)}; "
            f"{_lock_timeout(LOCK_WAIT_SECONDS)}"
        )
        with self._connection(partial(_send, statements=begin), Borrower(None, True)) as connection:
            found = upgrade_schema(connection, self.name)
            yield _Transaction(connection, lambda: begin), found
            connection.commit()

    def scrub(self) -> None:
        """Dead rows go with the server's own vacuum, and its log is not ours to cut."""

    def find_damage(self) -> list[str]:
        return []  # The server checks each page as it reads it; pg_amcheck goes deeper.

    def rest(self) -> None:
        self._pool.close_idle(keep=1)

    def wake(self) -> int:
        with self._connection(self._open_schema, Borrower(None, False)):
            return self._schema.format

    def close(self) -> None:
        self._pool.close_idle()

    def _begin(self, caller: Borrower, exclusive: bool) -> str:
        level = "READ COMMITTED" if caller.writes else "REPEATABLE READ READ ONLY"
        enter = f"{_lock_timeout(LOCK_WAIT_SECONDS)}; {_enter(self._schema.role, caller.tenant)}"
        locks = f", {_COMMIT_TO_DISK}, {_locks(caller.tenant, exclusive)}" if caller.writes else ""
        return f"BEGIN ISOLATION LEVEL {level}; {enter}{locks}"

    def _start(self, begin: Callable[[], str], connection: Connection) -> None:
        # The format is read by a statement of its own, which sees what the locks waited for.
        cursor = _send(connection, f"{begin()}; SELECT value FROM settings WHERE name = 'format'")
        while cursor.nextset():
            pass
        require_current_format(int(cursor.fetchall()[0][0]), self.name)

    @contextmanager
    def _transaction(self, caller: Borrower, exclusive: bool) -> Iterator[Transaction]:
        begin = partial(self._begin, caller, exclusive)  # Its role is known once connected.
        with self._connection(partial(self._start, begin), caller) as connection:
            with reporting_damage(self.name):
                yield _Transaction(connection, begin)
            try:
                connection.commit()
            except psycopg.Error as error:
                note = _IN_DOUBT if caller.writes and connection.broken else ""
                raise self._address.our_error(error, note) from None

    @contextmanager
    def _connection(
        self, start: Callable[[Connection], object], caller: Borrower
    ) -> Iterator[Connection]:
        try:
            with self._pool.lend(self._connect, start, caller) as connection:
                yield connection
        except psycopg.Error as error:
            if is_from_callback(error):
                raise
            raise self._address.our_error(error) from None

    def _connect(self) -> Connection:
        connection = self._address.connect()
        try:
            # A pooler announces a process id of its own making. Behind one, the next transaction
            # may run in another session, which lacks this one's prepared statements.
            [(process,)] = _send(connection, "SELECT pg_backend_pid()")
            is_direct = process == connection.info.backend_pid
            connection.prepare_threshold, connection.prepared_max = 1 if is_direct else None, 256
            # One type for every whole number gives one prepared statement, whatever its values.
            connection.adapters.register_dumper(int, Int8BinaryDumper)
            connection.adapters.register_dumper(bool, Int8BinaryDumper)
            self._open_schema(connection)
        except BaseException:
            connection.close()
            raise
        return connection

    def _open_schema(self, connection: Connection) -> None:
        self._schema = open_schema(connection, self.name)

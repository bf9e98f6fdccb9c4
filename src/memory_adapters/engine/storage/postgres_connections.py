"""Connects to PostgreSQL, and lends the connections to threads. No error shows the password.

The pool is our own. psycopg_pool connects from threads of its own, which a fork loses, and while
the server is down it makes callers wait out a time-out that hides the cause.
"""

import os
import re
import threading
import weakref
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus

from memory_adapters.engine.storage.guards import fork_gate
from memory_adapters.errors import BackendUnavailable, InvalidInput

Connection = psycopg.Connection[Any]

# Unless the URL says otherwise, a server that has vanished is noticed in seconds, not in hours.
_DEFAULTS = {
    "fallback_application_name": "memory_adapters",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "25000",
}
_CONNECT_SECONDS = "5"
_DEFAULT_SIZE = "10"
_IN_A_TRANSACTION = TransactionStatus.INTRANS, TransactionStatus.INERROR
_CAUSES = {
    "25006": "is read-only",
    "42501": "refused this user",
    "53100": "cannot grow: the disk is full",
    "55P03": "is locked by another process",
    "XX001": "is damaged",
    "XX002": "is damaged",
}


class Address:
    def __init__(self, url: str) -> None:
        self._parameters = _parse(url)
        host, port, database = (self._parameters.get(each) for each in ("host", "port", "dbname"))
        self.name = f"postgresql://{host or ''}{f':{port}' if port else ''}/{database or ''}"

    def connect(self) -> Connection:
        patience = {"connect_timeout": os.environ.get("PGCONNECT_TIMEOUT", _CONNECT_SECONDS)}
        parameters: dict[str, Any] = _DEFAULTS | patience | self._parameters
        parameters["client_encoding"] = "UTF8"
        try:
            return psycopg.connect(autocommit=True, cursor_factory=psycopg.RawCursor, **parameters)
        except (psycopg.Error, UnicodeError) as error:
            reason = " ".join(str(error).split())
        # Raised outside the handler, since the driver's error holds the password.
        raise BackendUnavailable(f"The database {self.name} cannot be reached ({reason}).")

    def our_error(self, error: psycopg.Error, note: str = "") -> BackendUnavailable:
        # Only the first line: the details may quote a row.
        reason = error.diag.message_primary or str(error).partition("\n")[0]
        cause = _CAUSES.get(error.sqlstate or "", "failed")
        return BackendUnavailable(f"The database {self.name} {cause} ({reason}).{note}")


def _parse(url: str) -> dict[str, Any]:
    scheme, _, rest = url.partition("://")
    try:
        parameters: dict[str, Any] | None = conninfo_to_dict(f"{scheme.lower()}://{rest}")
    except (psycopg.Error, UnicodeError):
        parameters = None  # The driver's message quotes the URL.
    # A bare @ or / in the password moves a part of it into the host, the port or the path.
    if (
        parameters is None
        or "\0" in url
        or "@" in parameters.get("host", "")[1:]
        or re.match(r"[^@/]*@@|[^/]*/[^?]*@", rest)
        or not re.fullmatch(r"[\d,]*", parameters.get("port", ""))
    ):
        raise InvalidInput(
            "The PostgreSQL URL is malformed. Write postgresql://user:password@host:port/database, "
            "with any @, /, ? or % in those parts percent-encoded, and only libpq's options."
        )
    return parameters


class Borrower(NamedTuple):
    tenant: str | None
    writes: bool


class Pool:
    def __init__(self, wait_seconds: float) -> None:
        size = os.environ.get("MEMORY_ADAPTERS_POOL_SIZE") or _DEFAULT_SIZE
        if not size.isdecimal() or int(size) < 1:
            raise InvalidInput(f"MEMORY_ADAPTERS_POOL_SIZE must be 1 or more: {size!r}")
        self._size = int(size)
        self._wait_seconds = wait_seconds
        self._returned = threading.Condition()
        self._lent = Counter[object]()
        self._idle: deque[Connection] = deque()
        fork_gate.call_before_fork(self.close_idle)
        weakref.finalize(self, _close, self._idle, 0)

    @contextmanager
    def lend(
        self,
        connect: Callable[[], Connection],
        start: Callable[[Connection], object],
        caller: Borrower,
    ) -> Iterator[Connection]:
        """A connection on which `start` has run. It must be harmless to run that twice."""
        with fork_gate.using(self), self._turn(caller):
            connection = None
            try:
                with suppress(IndexError):
                    connection = self._idle.pop()
                if connection is None or not self._survives(connection, start):
                    connection = connect()
                    start(connection)
                yield connection
            finally:
                if connection is not None:
                    self._take_back(connection)

    @contextmanager
    def _turn(self, caller: Borrower) -> Iterator[None]:
        """Writers may all be waiting on one lock, so no one kind of caller gets the whole pool."""
        three_quarters, half = max(self._size * 3 // 4, 1), max(self._size // 2, 1)
        limits: dict[object, int] = {"all": self._size, caller: three_quarters}
        if caller.writes:
            limits |= {"writers": three_quarters, caller: half}
        with self._returned:
            if not self._returned.wait_for(
                lambda: all(self._lent[group] < limit for group, limit in limits.items()),
                self._wait_seconds,
            ):
                raise BackendUnavailable(
                    f"The connections to PostgreSQL stayed busy for {self._wait_seconds:g} "
                    f"seconds. MEMORY_ADAPTERS_POOL_SIZE sets their number, now {self._size}."
                )
            self._lent += Counter(list(limits))
        try:
            yield
        finally:
            with self._returned:
                self._lent -= Counter(list(limits))
                self._returned.notify_all()

    def close_idle(self, keep: int = 0) -> None:
        _close(self._idle, keep)

    def _survives(self, connection: Connection, start: Callable[[Connection], object]) -> bool:
        try:
            start(connection)
        except psycopg.Error:
            if not connection.broken:
                raise
            connection.close()
            self.close_idle()  # Whatever ended this one while it was idle has ended the others.
            return False
        return True

    def _take_back(self, connection: Connection) -> None:
        if connection.pgconn.transaction_status in _IN_A_TRANSACTION:
            with suppress(psycopg.Error):  # The caller has an error already; closing rolls back.
                connection.rollback()
        if connection.pgconn.transaction_status == TransactionStatus.IDLE:
            self._idle.append(connection)
        else:
            connection.close()


def _close(idle: deque[Connection], keep: int) -> None:
    with suppress(IndexError):  # Another thread may take the last one first.
        while len(idle) > keep:
            idle.popleft().close()

"""Lends connections to threads.

psycopg_pool connects from threads of its own, which a fork loses, and while the server is down it
makes callers wait out a time-out that hides the cause. Here the caller's own thread connects.
"""

import os
import threading
import weakref
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import psycopg
from psycopg.pq import TransactionStatus

from memory_adapters.engine.storage.forks import fork_gate
from memory_adapters.errors import BackendUnavailable, InvalidInput

Connection = psycopg.Connection[Any]

_DEFAULT_SIZE = "10"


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
        most, half = max(self._size * 3 // 4, 1), max(self._size // 2, 1)
        limits: dict[object, int] = {"all": self._size, caller: most}
        if caller.writes:
            limits |= {"writers": most, caller: half}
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
        if connection.pgconn.transaction_status in (
            TransactionStatus.INTRANS,
            TransactionStatus.INERROR,
        ):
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

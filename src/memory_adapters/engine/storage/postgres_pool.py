"""Lends connections to threads.

psycopg_pool connects from threads of its own, which a fork loses, and while the server is down it
makes callers wait out a time-out that hides the cause. Here the caller's own thread connects.
"""

import os
import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from psycopg.pq import TransactionStatus

from memory_adapters.engine.storage.forks import fork_gate
from memory_adapters.errors import BackendUnavailable, InvalidInput

Connection = psycopg.Connection[Any]

_DEFAULT_SIZE = "10"


class Pool:
    def __init__(self, wait_seconds: float) -> None:
        size = os.environ.get("MEMORY_ADAPTERS_POOL_SIZE") or _DEFAULT_SIZE
        if not size.isdecimal() or int(size) < 1:
            raise InvalidInput(f"MEMORY_ADAPTERS_POOL_SIZE must be 1 or more: {size!r}")
        self._size = int(size)
        self._wait_seconds = wait_seconds
        self._turns = threading.Semaphore(self._size)
        self._idle: deque[Connection] = deque()
        fork_gate.call_before_fork(self.close_idle)
        weakref.finalize(self, _close, self._idle, 0)

    @contextmanager
    def lend(
        self, connect: Callable[[], Connection], start: Callable[[Connection], object]
    ) -> Iterator[Connection]:
        """A connection on which `start` has run. It must be harmless to run that twice."""
        with fork_gate.using(self):
            if not self._turns.acquire(timeout=self._wait_seconds):
                raise BackendUnavailable(
                    f"All {self._size} connections to PostgreSQL stayed busy for "
                    f"{self._wait_seconds:g} seconds. MEMORY_ADAPTERS_POOL_SIZE sets their number."
                )
            connection = None
            try:
                with suppress(IndexError):
                    connection = self._idle.pop()
                if connection is None or not self._survives(connection, start):
                    connection = connect()
                    start(connection)
                yield connection
            finally:
                try:
                    if connection is not None:
                        self._take_back(connection)
                finally:
                    self._turns.release()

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
            with suppress(
                psycopg.Error
            ):  # The caller has an error already, and closing rolls back.
                connection.rollback()
        if connection.pgconn.transaction_status == TransactionStatus.IDLE:
            self._idle.append(connection)
        else:
            connection.close()


def _close(idle: deque[Connection], keep: int) -> None:
    with suppress(IndexError):  # Another thread may take the last one first.
        while len(idle) > keep:
            idle.popleft().close()

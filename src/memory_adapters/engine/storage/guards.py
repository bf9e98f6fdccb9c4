"""What surrounds every transaction, on either database.

A fork is held back until no transaction is open, so that the child inherits no connection. An error
in decoding a row is reported as damage, unless it came from the caller's own code.
"""

import os
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from weakref import WeakMethod

from memory_adapters.errors import BackendUnavailable, MemoryAdaptersError

_MAX_WAIT_SECONDS = 60


class ForkGate:
    def __init__(self) -> None:
        self._condition = threading.Condition()
        self._inside = Counter[object]()
        self._inherited: set[object] = set()
        self._forking = self._held_open = 0
        self._before_fork: list[WeakMethod[Callable[[], None]]] = []

    def call_before_fork(self, method: Callable[[], None]) -> None:
        """Call this method before each fork, for as long as its object lives."""
        with self._condition:
            self._before_fork = [*(ref for ref in self._before_fork if ref()), WeakMethod(method)]

    @contextmanager
    def using(self, database: object) -> Iterator[None]:
        """Enter it around each transaction."""
        if database in self._inherited:
            raise BackendUnavailable(
                "This process was forked during long work on the database, such as a reindex, and "
                "cannot use its parent's connection. Fork at another time, or use spawn."
            )
        with self._condition:
            self._condition.wait_for(lambda: not self._forking)
            self._inside[database] += 1
        try:
            yield
        finally:
            with self._condition:
                self._inside[database] -= 1
                if not self._inside[database]:
                    del self._inside[database]
                    self._condition.notify_all()

    @contextmanager
    def held_open(self) -> Iterator[None]:
        """Let forks through at once, since the open transaction may be waiting for one."""
        parent = os.getpid()
        with self._condition:
            self._held_open += 1
            self._condition.notify_all()
        try:
            yield
        finally:
            if os.getpid() != parent:  # A child must not commit or roll back its parent's work.
                code = getattr(sys.exception(), "code", 1)
                os._exit(code if isinstance(code, int) else int(code is not None))
            with self._condition:
                self._held_open -= 1

    def shut(self) -> None:
        with self._condition:
            self._forking += 1
            self._condition.wait_for(lambda: self._held_open or not self._inside, _MAX_WAIT_SECONDS)
            for reference in self._before_fork:
                if method := reference():
                    method()

    def open_in_parent(self) -> None:
        with self._condition:
            self._forking -= 1
            self._condition.notify_all()

    def open_in_child(self) -> None:
        self._condition = threading.Condition()
        self._inherited.update(self._inside)
        self._inside.clear()
        self._forking = self._held_open = 0


fork_gate = ForkGate()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=fork_gate.shut,
        after_in_parent=fork_gate.open_in_parent,
        after_in_child=fork_gate.open_in_child,
    )


UNREADABLE = (ValueError, TypeError, LookupError, AttributeError, OverflowError)
"""What decoding a damaged value raises. SQLite keeps no checksums, so it cannot tell by itself."""
_CALLBACK_NOTE = "The database was left as it was."


@contextmanager
def calling_back() -> Iterator[None]:
    """Enter it around an embedder or a `progress`, which may fork or raise anything."""
    try:
        with fork_gate.held_open():
            yield
    except Exception as error:
        error.add_note(_CALLBACK_NOTE)
        raise


def is_from_callback(error: Exception) -> bool:
    return _CALLBACK_NOTE in getattr(error, "__notes__", ())


@contextmanager
def reporting_damage(name: str) -> Iterator[None]:
    try:
        yield
    except UNREADABLE as error:
        if isinstance(error, MemoryAdaptersError) or is_from_callback(error):
            raise
        raise BackendUnavailable(
            f"Something in the database {name} could not be read ({type(error).__name__}), so it "
            "may be damaged. `memory-adapters check` will tell."
        ) from error

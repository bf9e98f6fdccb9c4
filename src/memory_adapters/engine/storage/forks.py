"""Holds a fork back until no transaction is open, so that the child inherits no connection."""

import os
import threading
from collections.abc import Callable
from weakref import WeakMethod

_MAX_WAIT_SECONDS = 60


class ForkGate:
    """Enter it around each transaction."""

    def __init__(self) -> None:
        self._condition = threading.Condition()
        self._inside = 0
        self._forking = 0
        self._before_fork: list[WeakMethod[Callable[[], None]]] = []

    def call_before_fork(self, method: Callable[[], None]) -> None:
        """Call this method before each fork, for as long as its object lives."""
        with self._condition:
            self._before_fork = [*(ref for ref in self._before_fork if ref()), WeakMethod(method)]

    def __enter__(self) -> None:
        with self._condition:
            while self._forking:
                self._condition.wait()
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._condition:
            self._inside -= 1
            if self._forking:
                self._condition.notify_all()

    def shut(self) -> None:
        with self._condition:
            self._forking += 1
            self._condition.wait_for(lambda: not self._inside, _MAX_WAIT_SECONDS)
            for reference in self._before_fork:
                if method := reference():
                    method()

    def open_in_parent(self) -> None:
        with self._condition:
            self._forking -= 1
            self._condition.notify_all()

    def open_in_child(self) -> None:
        self._condition = threading.Condition()
        self._inside = self._forking = 0


fork_gate = ForkGate()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=fork_gate.shut,
        after_in_parent=fork_gate.open_in_parent,
        after_in_child=fork_gate.open_in_child,
    )

"""Runs blocking calls under a time limit or for asyncio, and tracks those that were given up on.

A thread cannot be stopped, so a call that timed out or was cancelled runs on. An erasure waits
for such writes, which could otherwise land after it.
"""

import contextvars
import functools
import itertools
import logging
import math
import os
import threading
import time
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from memory_adapters.errors import BackendUnavailable

_MAX_WORKERS = 64
_MAX_ABANDONED = 256
_Result = TypeVar("_Result")


@dataclass
class _Call:
    place: Hashable
    """Names the database or server."""
    writes: bool
    number: int
    """Counts up in the order that calls began."""
    deadline: float | None = None


_numbers = itertools.count()
_current: contextvars.ContextVar[_Call | None] = contextvars.ContextVar("call", default=None)
_abandoned: dict[Future[Any], _Call] = {}


@functools.cache
def _pool(writes: bool) -> ThreadPoolExecutor:
    """Writes that wait on a lock must hold up neither reads nor asyncio's own executor."""
    return ThreadPoolExecutor(_MAX_WORKERS, "memory_adapters")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)
    os.register_at_fork(after_in_child=_abandoned.clear)


def _context_of(call: _Call) -> contextvars.Context:
    context = contextvars.copy_context()
    context.run(_current.set, call)
    return context


def _abandon(future: Future[Any], call: _Call) -> None:
    def ended(_: object) -> None:
        _abandoned.pop(future, None)
        if call.writes and (error := future.exception()):
            logging.getLogger("memory_adapters").warning(
                "A write that had timed out or been cancelled has now failed: %s", error
            )

    _abandoned[future] = call
    future.add_done_callback(ended)


def _abandoned_at(place: Hashable) -> dict[Future[Any], _Call]:
    return {future: call for future, call in _abandoned.copy().items() if call.place == place}


async def in_worker(work: Callable[[], _Result], place: Hashable, *, writes: bool) -> _Result:
    import asyncio  # It is slow to import, and most programs that load this module never use it.

    call = _Call(place, writes, next(_numbers))
    future = _pool(writes).submit(_context_of(call).run, work)
    try:
        return await asyncio.wrap_future(future)
    except asyncio.CancelledError:
        if not future.cancel():
            _abandon(future, call)
        raise


def within(
    seconds: float | None, work: Callable[[], _Result], place: Hashable, *, writes: bool
) -> _Result:
    """Raise `BackendUnavailable` if the work takes longer. Within another limit, that one holds."""
    outer = _current.get()
    if seconds is None or seconds == math.inf or (outer and outer.deadline):
        return work()
    if len(_abandoned_at(place)) >= _MAX_ABANDONED:
        raise BackendUnavailable(
            f"{_MAX_ABANDONED} calls still wait for memory; this was not sent."
        )
    call = _Call(place, writes, outer.number if outer else next(_numbers))
    call.deadline = time.monotonic() + seconds
    future: Future[_Result] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    # A daemon, so that a hung backend cannot keep the program from ending.
    threading.Thread(target=_context_of(call).run, args=(run,), daemon=True).start()
    while not wait([future], min(call.deadline - time.monotonic(), seconds, 60)).done:
        if time.monotonic() >= call.deadline:
            _abandon(future, call)
            outcome = " The write may or may not still take effect." if writes else ""
            raise BackendUnavailable(f"Memory timed out after {seconds:g} s (timeout=).{outcome}")
    return future.result()


@contextmanager
def untimed() -> Iterator[None]:
    """Stop the running call's clock, for work that is done once, such as fetching a model."""
    call = _current.get()
    if not (call and call.deadline):
        yield
        return
    left, call.deadline = call.deadline - time.monotonic(), math.inf
    try:
        yield
    finally:
        call.deadline = time.monotonic() + left


def wait_for_abandoned_writes(place: Hashable) -> None:
    own = _current.get()
    # Only those that began earlier, or two erasures could wait for each other.
    while earlier := [
        future
        for future, call in _abandoned_at(place).items()
        if call.writes and not future.done() and (own is None or call.number < own.number)
    ]:
        wait(earlier)

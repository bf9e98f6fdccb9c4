"""Tells CrewAI what memory did: through its events, and through errors that it does not drop."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

from crewai.events.event_bus import crewai_event_bus
from crewai.events.types import memory_events as events
from crewai.hooks import HookAborted

from memory_adapters.errors import MemoryAdaptersError

_Result = TypeVar("_Result")


@cache
def _aborting(kind: type) -> type[HookAborted]:
    return type(kind.__name__, (HookAborted, kind), {"__module__": kind.__module__})


@contextmanager
def errors_stop_the_crew() -> Iterator[None]:
    """CrewAI drops every error from memory but `HookAborted`, so make ours one of those too."""
    try:
        yield
    except MemoryAdaptersError as error:
        if isinstance(error, HookAborted):
            raise
        kind: type = type(error)
        aborted = _aborting(kind)(str(error))
        vars(aborted).update(vars(error))
        raise aborted from error


def announced_query(source: object, query: str, limit: int, run: Callable[[], _Result]) -> _Result:
    details = {"query": query, "limit": limit}
    _emit(source, events.MemoryQueryStartedEvent, details)
    results, time_ms = _timed(source, run, events.MemoryQueryFailedEvent, details)
    outcome = {"results": results, "query_time_ms": time_ms}
    _emit(source, events.MemoryQueryCompletedEvent, details | outcome)
    return results


def announced_save(
    source: object, value: str, role: str | None, run: Callable[[], _Result]
) -> _Result:
    details = {"value": value, "agent_role": role}
    _emit(source, events.MemorySaveStartedEvent, details)
    result, time_ms = _timed(source, run, events.MemorySaveFailedEvent, details)
    _emit(source, events.MemorySaveCompletedEvent, details | {"save_time_ms": time_ms})
    return result


def _timed(
    source: object, run: Callable[[], _Result], failed: type, details: dict[str, Any]
) -> tuple[_Result, float]:
    start = time.perf_counter()
    try:
        return run(), (time.perf_counter() - start) * 1000
    except Exception as error:
        _emit(source, failed, details | {"error": str(error)})
        raise


def _emit(source: object, event: type, details: dict[str, Any]) -> None:
    crewai_event_bus.emit(source, event(source_type="unified_memory", **details))

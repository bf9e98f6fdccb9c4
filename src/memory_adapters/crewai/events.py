"""Tells CrewAI's listeners of each query and save."""

import time
from collections.abc import Callable
from typing import Any, Literal, TypeVar

from crewai.events.event_bus import crewai_event_bus
from crewai.events.types import memory_events

_Result = TypeVar("_Result")


def announced(
    source: object, kind: Literal["Query", "Save"], run: Callable[[], _Result], **details: Any
) -> _Result:
    def emit(stage: str, **more: Any) -> None:
        event = getattr(memory_events, f"Memory{kind}{stage}Event")
        crewai_event_bus.emit(source, event(source_type="unified_memory", **details, **more))

    emit("Started")
    start = time.perf_counter()
    try:
        result = run()
    except Exception as error:
        emit("Failed", error=str(error))
        raise
    time_ms = (time.perf_counter() - start) * 1000
    if kind == "Query":
        emit("Completed", results=result, query_time_ms=time_ms)
    else:
        emit("Completed", save_time_ms=time_ms)
    return result

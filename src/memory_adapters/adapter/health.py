"""Shows how memory is doing, and passes by a backend that keeps failing."""

import functools
import logging
import time
from collections.abc import Callable
from contextlib import nullcontext
from importlib.util import find_spec
from typing import Any, TypeVar

from memory_adapters.client.prompt.block import Block
from memory_adapters.core.records import Hit, Memory
from memory_adapters.errors import BackendUnavailable, RateLimited
from memory_adapters.language.tokens import count_tokens

logger = logging.getLogger("memory_adapters")

FIRST_PAUSE_SECONDS = 5.0
_MAX_PAUSE_SECONDS = 60.0
_FAILURES_BEFORE_A_PAUSE = 3
_MAX_IDS_SHOWN = 100
_Result = TypeVar("_Result")


class CircuitBreaker:
    """After a few failures in a row it refuses calls, but for one trial after each pause."""

    def __init__(self) -> None:
        self._failures = 0
        self._pause = self._until = 0.0

    def call(self, work: Callable[[], _Result]) -> _Result:
        if self._failures >= _FAILURES_BEFORE_A_PAUSE:
            if (left := self._until - time.monotonic()) > 0:
                raise BackendUnavailable(
                    f"It keeps failing, and is passed by for {left:.0f} s more."
                )
            self._pause = min(2 * self._pause, _MAX_PAUSE_SECONDS)
            self._until = time.monotonic() + self._pause
        try:
            result = work()
        except (BackendUnavailable, RateLimited):
            self._failures += 1
            self._pause = self._pause or FIRST_PAUSE_SECONDS
            self._until = time.monotonic() + self._pause
            raise
        self._failures, self._pause = 0, 0.0
        return result


@functools.cache
def _tracer() -> Any:
    if not (find_spec("opentelemetry") and find_spec("opentelemetry.trace")):
        return None
    from opentelemetry import trace

    return trace.get_tracer("memory_adapters")


def observed(name: str, work: Callable[[], _Result]) -> _Result:
    """Log the work at DEBUG and make a span of it: counts, ids, tokens and time, never text."""
    facts: dict[str, Any] = {}
    start, tracer = time.perf_counter(), _tracer()
    # An error's message may quote what was said, so only its type is recorded.
    quiet = {"record_exception": False, "set_status_on_exception": False}
    spanning = tracer.start_as_current_span(f"memory.{name}", **quiet) if tracer else nullcontext()
    with spanning as span:
        try:
            result = work()
            if logger.isEnabledFor(logging.DEBUG) or (span and span.is_recording()):
                facts = _facts_of(result)
            return result
        except Exception as error:
            facts["error"] = type(error).__name__
            if span:
                from opentelemetry.trace import StatusCode

                span.set_status(StatusCode.ERROR)
            raise
        finally:
            logger.debug("%s took %.1f ms: %s", name, 1000 * (time.perf_counter() - start), facts)
            if span:
                span.set_attributes({f"memory.{key}": value for key, value in facts.items()})


def _facts_of(result: object) -> dict[str, Any]:
    if isinstance(result, Block):
        return _facts_of([*result.shown]) | {"tokens": count_tokens(result.text)}
    if not isinstance(result, list):
        return {}
    found = [each.memory if isinstance(each, Hit) else each for each in result]
    ids = [each.id for each in found[:_MAX_IDS_SHOWN] if isinstance(each, Memory)]
    return {"count": len(found), "ids": ids}

"""Who is calling a memory, which CrewAI's interface leaves out."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple


class Caller(NamedTuple):
    role: str | None = None
    """The role of an agent that is using its crew's memory."""
    in_prompt: Sequence[str] | None = None
    """While a prompt is being built, the turns that it already holds."""


_NOBODY = Caller()
_current = ContextVar("memory_adapters_crewai_caller", default=_NOBODY)


def current_caller() -> Caller:
    return _current.get()


@contextmanager
def calling_as(caller: Caller) -> Iterator[None]:
    token = _current.set(caller)
    try:
        yield
    finally:
        _current.reset(token)

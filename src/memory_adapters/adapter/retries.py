"""A request that is sent again after a failed run is one turn.

This is for frameworks that hand over a request before the model is called, and keep it on failure.
"""

import time
from collections.abc import Iterable, Sequence

from memory_adapters.adapter.memory import AdapterMemory
from memory_adapters.adapter.messages import Message
from memory_adapters.client.client import scope_of
from memory_adapters.core.recent import Recent
from memory_adapters.core.records import Memory
from memory_adapters.core.speakers import USER

_RETRY_SECONDS = 600
_MAX_NAMESPACES = 10_000
_unanswered: Recent[tuple[int, str, float] | None] = Recent(_MAX_NAMESPACES)


def without_retries(messages: Iterable[Message]) -> list[Message]:
    """Blank each request that repeats the one before it, with no reply between the two."""
    result, last = [], None
    for message in messages:
        result.append(Message(None, "") if message.role == USER and message == last else message)
        last = message if message.role else last
    return result


def erase_failed_attempt(memory: AdapterMemory, stored: Sequence[Memory]) -> None:
    """Call after each save of a conversation that the program gave no name.

    A retry with new objects looks like a new conversation. So if the namespace's last turn was
    the same request, moments ago and never answered, only the new copy is kept.
    """
    scope = scope_of(memory.client)
    if not (stored and scope.connection.has_records):
        return
    key, turn, now = (scope.connection.place, scope.namespace), stored[-1], time.monotonic()
    words, earlier = hash((turn.speaker, turn.content)), _unanswered.get(key)
    is_request = turn.speaker == USER
    _unanswered[key] = (words, turn.id, now) if is_request else None
    if earlier and earlier[0] == words and len(stored) == 1 and now - earlier[2] < _RETRY_SECONDS:
        memory.attempt("erase a copy", lambda: memory.client.erase([earlier[1]]), writes=True)

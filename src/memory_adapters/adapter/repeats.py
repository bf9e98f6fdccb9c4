"""Turns that reach memory more than once: a request that is sent again after a failed run, and a
message that every agent of a team hears."""

import time
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from memory_adapters.adapter.ledger import never_rewound
from memory_adapters.adapter.memory import AdapterMemory
from memory_adapters.adapter.messages import Message
from memory_adapters.client.client import scope_of, with_scope
from memory_adapters.core.recent import Recent
from memory_adapters.core.records import Memory
from memory_adapters.core.speakers import USER

_RETRY_SECONDS = 600
_MAX_NAMESPACES = 10_000
_CHARS_TO_FIND_A_COPY = 2_000
_HITS_BEYOND_COPIES = 20
_unanswered: Recent[tuple[int, str, float] | None] = Recent(_MAX_NAMESPACES)


def without_retries(messages: Iterable[Message]) -> list[Message]:
    """Blank each request that repeats the one before it, with no reply between the two."""
    result, last = [], None
    for message in messages:
        result.append(Message(None, "") if message.role == USER and message == last else message)
        last = message if message.role else last
    return result


def save_from(
    memory: AdapterMemory, conversation: Sequence[Message], start: int, **options: Any
) -> list[Memory]:
    """`save`, for the turns from `start` on. Those before are saved, or are not ours to save."""
    turns = without_retries(conversation)
    new = {turn for turn in conversation[start:] if turn.text.strip()}
    return memory.save(turns, only=new.__contains__, **options) if new else []


def erase_failed_attempt(memory: AdapterMemory, stored: Sequence[Memory]) -> None:
    """Call after each save of a conversation that the program gave no name.

    A retry with new objects looks like a new conversation. So if the namespace's last turn was
    the same request, moments ago and never answered, only the new copy is kept.
    """
    scope = scope_of(memory.client)
    if not (stored and memory.has_records):
        return
    key, turn, now = (scope.connection.place, scope.namespace), stored[-1], time.monotonic()
    words, earlier = hash((turn.speaker, turn.content)), _unanswered.get(key)
    is_request = turn.speaker == USER
    _unanswered[key] = (words, turn.id, now) if is_request else None
    if earlier and earlier[0] == words and len(stored) == 1 and now - earlier[2] < _RETRY_SECONDS:
        memory.attempt("erase a copy", lambda: memory.client.erase([earlier[1]]), writes=True)


def save_heard(
    memory: AdapterMemory,
    conversation: Sequence[Message],
    start: int,
    team: str,
    heard: Counter[int],
) -> list[Memory]:
    """Store the turns from `start` on that no teammate has. `heard` counts this agent's so far.

    Each agent gives a turn the same id, from its words and how often they were said, so that words
    which are really said again are stored again.
    """
    scope, counts, times = scope_of(memory.client), heard.copy(), {}
    for turn in without_retries(conversation)[start:]:
        counts[words := hash((turn.speaker, turn.text))] += 1
        times[turn._replace(id=f"{words}.{counts[words]}")] = counts[words]

    def is_new(turn: Message) -> bool:
        if memory.has_records:
            return True
        # On a plain backend the agents share no ledger, so a search has to tell.
        hits = with_scope(memory.client, scope.alone()).search(
            turn.text.strip()[:_CHARS_TO_FIND_A_COPY],
            times[turn] + _HITS_BEYOND_COPIES,
            session=None if scope.connection.text_only else team,
            min_confidence=0,
        )
        return sum(hit.memory.content == turn.text for hit in hits) < times[turn]

    stored = memory.save([*times], session=team, rewound=never_rewound, only=is_new)
    heard.update(counts - heard)
    return stored

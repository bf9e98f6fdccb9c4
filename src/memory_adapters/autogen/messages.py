"""Reads AutoGen's messages, and puts recalled text among them."""

import hashlib
from collections.abc import Iterable, Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

from autogen_core.models import AssistantMessage, LLMMessage, UserMessage

from memory_adapters.adapter.memory import AdapterMemory
from memory_adapters.client.client import scope_of
from memory_adapters.client.prompt.format import format_context
from memory_adapters.core.records import PINNED_IMPORTANCE, Hit
from memory_adapters.core.speakers import USER

_RESERVED_SOURCE = "becomer_memory_"


class Recalled(NamedTuple):
    hits: list[Hit]
    blocks: list[LLMMessage]
    """The one message for the prompt, or none."""


def text_of(message: LLMMessage) -> str:
    """What was said: no images, tool calls, tool results, instructions or recalled text."""
    if not isinstance(message, UserMessage | AssistantMessage) or is_block(message):
        return ""
    if isinstance(message.content, str):
        return message.content
    return "\n".join(part for part in message.content if isinstance(part, str))


def is_block(message: LLMMessage) -> bool:
    return isinstance(message, UserMessage) and message.source.startswith(_RESERVED_SOURCE)


def block_source(binding: AdapterMemory) -> str:
    """Tells apart the blocks of two memories in one agent. Models see it, so it names no user."""
    digest = hashlib.sha256(ascii(scope_of(binding.client).namespace).encode()).hexdigest()
    return _RESERVED_SOURCE + digest[:8]


def last_place(messages: Sequence[LLMMessage], kind: type) -> int:
    """Of the newest message of this kind, or 0."""
    places = (at for at, each in enumerate(messages) if isinstance(each, kind))
    return max((at for at in places if not is_block(messages[at])), default=0)


def with_blocks(messages: Sequence[LLMMessage], blocks: Iterable[LLMMessage]) -> list[LLMMessage]:
    """Before the newest incoming message, which never parts a tool call from its result."""
    place = last_place(messages, UserMessage)
    return [*messages[:place], *blocks, *messages[place:]]


def recall(
    binding: AdapterMemory, conversation: Sequence[LLMMessage], window: Sequence[LLMMessage]
) -> Recalled:
    """What bears on the conversation and is not in the `window` that the model will see."""
    queries = _queries(conversation)
    in_prompt = [*queries, *map(text_of, window)]
    rankings = [binding.block(query, in_prompt=in_prompt).shown for query in queries]
    in_turns = {hit.memory: hit for hit in chain(*zip_longest(*rankings)) if hit}.values()
    hits = [hit for hit in in_turns if hit.memory.importance >= PINNED_IMPORTANCE]
    hits += [hit for hit in in_turns if hit.memory.importance < PINNED_IMPORTANCE][
        : (binding.top_k or 5)
    ]
    block = format_context(hits, "\n".join(queries), binding.max_tokens)
    if not block:
        return Recalled([], [])
    # Model clients refuse a system message that is not the first.
    return Recalled(hits, [UserMessage(content=block, source=block_source(binding))])


def _queries(conversation: Sequence[LLMMessage]) -> list[str]:
    """The task and the newest incoming message, which in a team is another agent's reply."""
    incoming = [
        each for each in conversation if isinstance(each, UserMessage) and not is_block(each)
    ]
    tasks = [each for each in incoming if each.source == USER] or incoming[:1]
    if not tasks:
        return []
    newest = incoming[-1]
    task = newest if newest.source == tasks[-1].source else tasks[-1]
    return list(dict.fromkeys([text_of(task), text_of(newest)]))

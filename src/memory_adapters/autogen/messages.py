"""Reads AutoGen's messages as plain ones, and puts recalled text among them."""

import re
from collections.abc import Collection, Iterable, Sequence

from autogen_core.models import AssistantMessage, LLMMessage, UserMessage

from memory_adapters.adapter.messages import Message, text_of
from memory_adapters.client.prompt.format import CLOSING, OPENING
from memory_adapters.core.speakers import ASSISTANT, USER, role_of
from memory_adapters.core.validation import without_surrogates

_BLOCK_SOURCE = "becomer_memory_"
_BLOCKS = re.compile(rf"\A(?:{OPENING}\n.*?\n{CLOSING}\n\n)+", re.S)


def fingerprint(message: LLMMessage) -> int:
    """Tells a message by its source and text, which outlast a round trip through a state."""
    parts = [message.content] if isinstance(message.content, str) else message.content
    return hash((getattr(message, "source", None), *(it for it in parts if isinstance(it, str))))


def read(message: LLMMessage, notices: Collection[int], *, in_team: bool) -> Message:
    """A lone agent speaks as the assistant, and the agents of a team under their names."""
    if fingerprint(message) in notices:
        return Message(None, "")
    name = without_surrogates(getattr(message, "source", "")).strip() or None
    if isinstance(message, AssistantMessage) and isinstance(message.content, str):
        return Message(ASSISTANT, text_of(message.content, ASSISTANT), name if in_team else None)
    if isinstance(message, UserMessage):
        # A teammate's reply arrives as a user's message, reasoning and all.
        author = role_of(name) or (ASSISTANT if in_team else USER)
        return Message(role_of(name) or USER, text_of(message.content, author), name)
    return Message(None, "")


def last_index(messages: Sequence[LLMMessage], kind: type) -> int | None:
    return max((n for n, message in enumerate(messages) if isinstance(message, kind)), default=None)


def with_blocks(messages: Sequence[LLMMessage], blocks: Iterable[str]) -> list[LLMMessage]:
    """Open the newest incoming message with the blocks.

    A message of their own would take a place in a window, and so change what comes before it.
    """
    result, index = [*messages], last_index(messages, UserMessage)
    if not (text := "".join(f"{block}\n\n" for block in blocks if block)):
        return result
    if index is None:
        return [UserMessage(content=text, source=_BLOCK_SOURCE), *result]
    content = result[index].content
    joined = text + content if isinstance(content, str) else [text, *content]
    result[index] = result[index].model_copy(update={"content": joined})
    return result


def without_blocks(messages: Iterable[LLMMessage]) -> list[LLMMessage]:
    kept = (each for each in messages if not getattr(each, "source", "").startswith(_BLOCK_SOURCE))
    return [_as_sent(each) if isinstance(each, UserMessage) else each for each in kept]


def _as_sent(message: UserMessage) -> UserMessage:
    content = message.content
    if isinstance(content, str):
        return message.model_copy(update={"content": _BLOCKS.sub("", content)})
    has_blocks = bool(content and isinstance(content[0], str) and _BLOCKS.fullmatch(content[0]))
    return message.model_copy(update={"content": content[has_blocks:]})

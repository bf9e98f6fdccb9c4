"""Reads LlamaIndex's messages as plain turns."""

import re
from collections.abc import Iterable

from llama_index.core.llms import ChatMessage, MessageRole

from memory_adapters.core.speakers import ASSISTANT, USER, Turn

_TRACE_STARTS = ("Thought: ", "Observation: ")
_THOUGHT = re.compile(r"^Thought: ", re.M)
_ANSWER = "\nAnswer: "


def turns_of(messages: Iterable[ChatMessage]) -> list[Turn]:
    """What the user and the assistant said, without tools, instructions or reasoning."""
    turns = []
    for message in messages:
        if message.role == MessageRole.USER:
            turns.append(Turn(USER, message.content or ""))
        elif message.role in (MessageRole.ASSISTANT, MessageRole.MODEL, MessageRole.CHATBOT):
            turns.append(Turn(ASSISTANT, _without_trace(message.content or "")))
    return turns


def _without_trace(reply: str) -> str:
    """A ReAct agent saves all its steps as one reply, of which the last holds the answer."""
    if not reply.startswith(_TRACE_STARTS) or _ANSWER not in reply:
        return reply
    thoughts = [found.start() for found in _THOUGHT.finditer(reply, 0, reply.rindex(_ANSWER))]
    return reply[thoughts[-1] :].partition(_ANSWER)[2] if thoughts else reply

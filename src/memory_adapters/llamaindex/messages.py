"""Reads LlamaIndex's messages as plain ones."""

import re
from itertools import zip_longest

from llama_index.core.base.llms.types import ToolCallBlock
from llama_index.core.llms import ChatMessage, MessageRole, TextBlock

from memory_adapters.adapter.messages import Message, read_messages
from memory_adapters.core.speakers import ASSISTANT, role_of

_CODE_RESULT = "Result of executing the code given:\n\n"
_TRACE_STARTS = ("Thought: ", "Observation: ")
_THOUGHT = re.compile(r"^Thought: ", re.M)
_ANSWER = "\nAnswer: "


def read(messages: list[ChatMessage]) -> list[Message]:
    """One plain message for each, blank for tool traffic and instructions."""
    return [_read(*pair) for pair in zip_longest(messages, messages[1:])]


def _read(message: ChatMessage, following: ChatMessage | None) -> Message:
    role = ASSISTANT if message.role == MessageRole.CHATBOT else role_of(message.role.value)
    notes = message.additional_kwargs
    # A `return_direct` tool's result is given as a reply that carries the call's id.
    is_tool_traffic = (
        notes.get("tool_calls")
        or notes.get("tool_call_id")
        or any(isinstance(block, ToolCallBlock) for block in message.blocks)
        or _is_code_result(message)
        or (role == ASSISTANT and following and _is_code_result(following))
    )
    if role is None or is_tool_traffic:
        return Message(None, "")
    parts = [block.text for block in message.blocks if isinstance(block, TextBlock)]
    if role == ASSISTANT and len(parts) == 1:
        parts = [_without_trace(parts[0])]
    return read_messages([{"role": role, "content": parts, "name": notes.get("name")}])[0]


def _is_code_result(message: ChatMessage) -> bool:
    """`CodeActAgent` passes its code's output off as a message from the user."""
    return message.role == MessageRole.USER and (message.content or "").startswith(_CODE_RESULT)


def _without_trace(reply: str) -> str:
    """A ReAct agent saves all its steps as one reply, of which the last holds the answer."""
    if not reply.startswith(_TRACE_STARTS) or _ANSWER not in reply:
        return reply
    # A `return_direct` tool's result is written three times: as observation, thought and answer.
    ending = reply.rpartition("Observation: ")[2]
    result = ending[: (len(ending) - len(f"\nThought: {_ANSWER}")) // 3]
    if ending == f"{result}\nThought: {result}{_ANSWER}{result}":
        return ""
    thoughts = [found.start() for found in _THOUGHT.finditer(reply, 0, reply.rindex(_ANSWER))]
    return reply[thoughts[-1] :].partition(_ANSWER)[2] if thoughts else reply

"""Reads the plain text of what LangChain passes around."""

import json
from collections.abc import Mapping

from langchain_core.messages import AIMessage, BaseMessage, ChatMessage, HumanMessage

from memory_adapters.core.speakers import ASSISTANT, USER, role_of


def speaker_of(message: BaseMessage) -> str | None:
    """USER or ASSISTANT; None for what neither said, such as a tool's result or a summary."""
    if message.additional_kwargs.get("lc_source") == "summarization":
        return None
    if isinstance(message, ChatMessage):
        return role_of(message.role)
    if isinstance(message, HumanMessage):
        return USER
    return ASSISTANT if isinstance(message, AIMessage) else None


def text_of(value: object) -> str:
    """Of a message or its content, only the text blocks: the others may hold base64."""
    if isinstance(value, BaseMessage):
        value = value.content
    elif isinstance(value, Mapping) and {"role", "content"} <= value.keys():
        value = value["content"]
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, list | tuple):
        return "\n".join(filter(None, map(_text_of_block, value)))
    if isinstance(value, Mapping):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def _text_of_block(block: object) -> str:
    if isinstance(block, Mapping) and "type" in block:
        return str(block.get("text") or "") if block["type"] == "text" else ""
    return text_of(block)

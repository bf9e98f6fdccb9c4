"""Reads chat messages: who spoke, and what of a message is speech."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from memory_adapters.client.prompt.format import CLOSING, NOTICE, OPENING
from memory_adapters.core.speakers import ASSISTANT, USER, Turn, role_of
from memory_adapters.core.validation import check_items, without_surrogates, wrong_type
from memory_adapters.errors import InvalidInput

Messages = str | Iterable[Any]
"""One text, or a list of dicts or objects with `role`, `content` and perhaps `name`."""

_TEXT_PARTS = ("text", "input_text", "output_text")
_INSTRUCTING_ROLES = ("system", "developer")
_TOOL_ROLES = ("tool", "function", "ipython")
_REASONING = re.compile(
    r"(?:\s*<(think|thinking|reasoning)>.*?(?:</\1>|\Z))+"
    # Some chat templates open the tag in the prompt, so that the reply only closes it.
    r"|(?:(?!<think>).)*?(?<!`)</think>",
    re.S,
)
_DATA_URL = re.compile(
    r"data:[\w/+.;=-]{0,100};base64,(?:[\w+/-]{60,}+\r?\n(?=[\w+/=-]{60}))*[\w+/=-]*", re.A
)
_BASE64_RUN = re.compile(r"(?<![A-Za-z0-9+/])(?:[A-Za-z0-9+/]{60,}+={0,2}(?:\r?\n)?)+")
_MIN_BASE64_CHARS = 4_000
_BLOCK = re.compile(
    rf"{re.escape(OPENING)}\n(?:(?!{re.escape(OPENING)}).)*?\n{re.escape(CLOSING)}\s*", re.S
)


class Message(NamedTuple):
    """A message, reduced to what memory needs of it."""

    role: str | None
    """USER or ASSISTANT; None for what is not speech, such as a tool's call or its result."""
    text: str
    name: str | None = None
    id: str | None = None
    is_summary: bool = False
    """Whether it may stand for turns that were taken out of the conversation."""

    @property
    def speaker(self) -> str:
        # A name such as "assistant" must not pass a user's words off as the model's.
        return self.name if self.name and not role_of(self.name) else self.role or ""


def speech_of(text: str, speaker: str | None = None) -> str:
    """The text without inline base64, our own block and, in a model's reply, its reasoning."""
    spoken = text
    if role_of(speaker) == ASSISTANT and (reasoning := _REASONING.match(spoken)):
        spoken = spoken[reasoning.end() :]
    # Our block has a notice, which tells it from a user's own XML of the same name.
    spoken = _BLOCK.sub(lambda block: "" if NOTICE in block[0] else block[0], spoken)
    spoken = _BASE64_RUN.sub(_unless_base64, _DATA_URL.sub("", spoken))
    return without_surrogates(text if spoken == text else spoken.strip())


def _unless_base64(run: re.Match[str]) -> str:
    text = run[0]
    is_data = len(text) >= _MIN_BASE64_CHARS and text not in (text.lower(), text.upper())
    return "" if is_data else text


def text_of(content: object, speaker: str | None = None) -> str:
    """The speech in a message's content, which is a text, a list of parts or None."""
    if content is None or isinstance(content, str):
        return speech_of(content or "", speaker)
    if not isinstance(content, list | tuple):
        raise wrong_type("A message's content", "text, a list of parts or None", content)
    pieces: list[str] = []
    for part in content:
        text = _field(part, "text") if _field(part, "type") in _TEXT_PARTS else part
        if text and isinstance(text, str):
            pieces += [_joint(pieces[-1][-1], text[0], speaker), text] if pieces else [text]
    return speech_of("".join(pieces), speaker)


def _joint(before: str, after: str, speaker: str | None) -> str:
    if before.isspace() or after.isspace() or after in ".,;:!?)":
        return ""
    if before in ".!?>" and not (after.islower() or after.isdigit()):
        return "\n"
    # A model's parts are cut from one text, even inside a word; a program's are whole words.
    return "" if role_of(speaker) == ASSISTANT else " "


def read_messages(messages: object, *, named_replies: bool = False) -> list[Message]:
    """Takes a text, the messages of OpenAI, Anthropic or LangChain, or `Turn`s and `Message`s.

    A reply under its agent's name would pass for a person's words, so it keeps that name only with
    `named_replies`, which is for a conversation among several agents.
    """
    if isinstance(messages, str | Message | Turn) or _field(messages, "content") is not None:
        messages = [messages]
    return [_read(message, named_replies) for message in check_items(messages, "messages")]


def _read(message: object, named_replies: bool = False) -> Message:
    if isinstance(message, Message):
        return message
    if isinstance(message, str):
        return Message(USER, speech_of(message))
    if isinstance(message, Turn):
        speaker = message.speaker
        return Message(role_of(speaker) or USER, speech_of(message.text, speaker), speaker)
    given, content, name = (_field(message, field) for field in ("role", "content", "name"))
    if isinstance(notes := getattr(message, "additional_kwargs", None), dict) and (
        kind := _field(message, "type")
    ):
        return _read_langchain(message, given or kind, notes)
    if not isinstance(given, str):
        # The Responses API's tool calls and reasoning have a type and no role.
        if _field(message, "type") and (
            isinstance(message, Mapping) or not isinstance(content, str)
        ):
            return Message(None, "")
        raise InvalidInput(f"A message needs a role, and this {type(message).__name__} has none.")
    if given in _INSTRUCTING_ROLES:
        return Message(None, "", is_summary=bool(text_of(content)))
    if given in _TOOL_ROLES:
        return Message(None, "")
    if not (role := role_of(given)):
        raise InvalidInput(f"The role {given!r:.40} is unknown; use 'user' or 'assistant'.")
    if content is None and any(_field(message, field) for field in ("parts", "text")):
        raise InvalidInput("A message's words must be under 'content', not 'parts' or 'text'.")
    text = text_of(content, role)
    kinds = [_field(part, "type") for part in content] if isinstance(content, list) else []
    calls_tool = (
        "tool_use" in kinds or _field(message, "tool_calls") or _field(message, "function_call")
    )
    is_only_a_block = isinstance(content, str) and OPENING in content and not text
    if calls_tool or is_only_a_block or ("tool_result" in kinds and not text):
        return Message(None, "")
    name = name if role == USER or named_replies else None
    return Message(role, text, without_surrogates(str(name or "")).strip() or None)


def _read_langchain(message: Any, kind: str, notes: Mapping[str, Any]) -> Message:
    if "lc_source" in notes:  # The framework's own notice, such as a summary.
        return Message(None, "", id=message.id, is_summary=notes["lc_source"] == "summarization")
    role = kind.removesuffix("MessageChunk").lower()
    if not (role_of(role) or role in _INSTRUCTING_ROLES):
        return Message(None, "", id=message.id)
    calls = _field(message, "tool_calls") or notes.get("function_call")
    plain = {"role": role, "content": message.content, "name": message.name, "tool_calls": calls}
    return _read(plain)._replace(id=message.id)


def _field(item: object, name: str) -> Any:
    return item.get(name) if isinstance(item, Mapping) else getattr(item, name, None)

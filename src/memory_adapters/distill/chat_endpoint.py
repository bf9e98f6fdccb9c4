"""A client for OpenAI-compatible chat endpoints. Only optional features call an LLM."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass
from typing import Any, NamedTuple

from memory_adapters.adapter.messages import text_of
from memory_adapters.backends.http.transport import ModelTransport
from memory_adapters.core.speakers import ASSISTANT
from memory_adapters.core.validation import check_label
from memory_adapters.errors import InvalidInput

KEY_VARIABLE = "MEMORY_ADAPTERS_LLM_API_KEY"
_PATH = "/chat/completions"

Messages = Sequence[Mapping[str, Any]]
Tools = Messages


@dataclass(frozen=True, slots=True)
class Usage:
    """Tokens are as the endpoint counts them, and 0 where it does not."""

    calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*map(sum, zip(astuple(self), astuple(other), strict=True)))


class ToolCall(NamedTuple):
    id: str
    name: str
    arguments: dict[str, Any]


class ChatReply(NamedTuple):
    text: str
    tool_calls: tuple[ToolCall, ...] = ()
    usage: Usage = Usage(1)
    cut_short: bool = False
    """Whether the model ran out of tokens."""


class ChatEndpoint:
    """One model behind an OpenAI-compatible API. Safe to share between threads.

    Args:
        base_url: Such as `http://localhost:11434/v1`. It may end in Azure's `?api-version=`.
        model: The model's name there.
        api_key: The endpoint's key, if it wants one.
        timeout: The longest silence in one attempt, in seconds.
        retries: How often a request is repeated after a 429, a 5xx or a broken connection.

    Raises:
        InvalidInput: The URL, the name or the key is malformed.
    """

    def __init__(
        self,
        base_url: str,
        model: str,
        api_key: str | None = None,
        *,
        timeout: float = 120,
        retries: int = 3,
    ) -> None:
        if not re.fullmatch(r"\s*[!-~]*\s*", api_key or ""):
            raise InvalidInput("The LLM's key may hold only visible ASCII characters.")
        self.model, self._timeout = check_label(model, "model"), timeout
        self._transport = ModelTransport(base_url, api_key, attempts=retries + 1)

    def __repr__(self) -> str:
        return f"<ChatEndpoint {self.destination}>"

    @property
    def destination(self) -> str:
        """The model and the address that text is sent to."""
        return f"{self.model} at {self._transport.url.removesuffix(_PATH)}{_PATH}"

    def complete(self, messages: Messages, tools: Tools = ()) -> ChatReply:
        """Ask the model.

        Args:
            messages: The conversation, in OpenAI's form.
            tools: The tools that the model may call, in OpenAI's form.

        Returns:
            A reply with `text`, `tool_calls`, `usage` and `cut_short`.

        Raises:
            MemoryAdaptersError: The subclass that fits the endpoint's refusal or failure.
        """
        request = {"model": self.model, "messages": [*messages]}
        body = json.dumps(request | ({"tools": [*tools]} if tools else {})).encode()
        answer = self._transport.post(_PATH, body, timeout=self._timeout)
        try:
            return _parse_reply(json.loads(answer.decode(errors="replace")))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise self._transport.wrong_reply(_PATH) from None


def content_text(content: object) -> str:
    """Some servers send a list of parts, in which reasoning has a type of its own."""
    return content if isinstance(content, str) else text_of(content, ASSISTANT)


def _parse_reply(completion: Any) -> ChatReply:
    choice, counts = completion["choices"][0], completion.get("usage") or {}
    tokens = (int(counts.get(name) or 0) for name in ("prompt_tokens", "completion_tokens"))
    text = content_text(choice["message"].get("content"))
    calls = tuple(map(_parse_tool_call, choice["message"].get("tool_calls") or ()))
    return ChatReply(text, calls, Usage(1, *tokens), choice.get("finish_reason") == "length")


def _parse_tool_call(call: Any) -> ToolCall:
    arguments = call["function"].get("arguments") or {}
    if isinstance(arguments, str):  # OpenAI sends JSON text; some local servers send an object.
        arguments = json.loads(arguments)
    return ToolCall(str(call.get("id") or ""), str(call["function"]["name"]), {**arguments})

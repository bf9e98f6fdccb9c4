"""A client for OpenAI-compatible chat endpoints. Only optional features call an LLM."""

import json
import math
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import urlsplit

import requests

from memory_adapters.core.escaping import one_line
from memory_adapters.core.validation import check_label
from memory_adapters.errors import (
    AuthError,
    BackendUnavailable,
    InvalidInput,
    MemoryAdaptersError,
    QuotaExceeded,
    RateLimited,
)

KEY_VARIABLE = "MEMORY_ADAPTERS_LLM_API_KEY"
_ROUTE = "/chat/completions"
_MAX_REPLY_BYTES = 20_000_000
_MAX_WAIT_SECONDS = 60
_MAX_QUOTED_CHARS = 300


@dataclass(frozen=True, slots=True)
class Usage:
    """Tokens are as the endpoint counts them, and 0 where it does not."""

    calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    def __add__(self, other: Self) -> "Usage":
        return Usage(
            self.calls + other.calls,
            self.prompt_tokens + other.prompt_tokens,
            self.completion_tokens + other.completion_tokens,
        )


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    arguments: dict[str, Any]


@dataclass(frozen=True, slots=True)
class ChatReply:
    text: str
    tool_calls: tuple[ToolCall, ...]
    usage: Usage
    cut_short: bool
    """Whether the model ran out of tokens."""


class ChatEndpoint:
    """One model at a base URL such as `http://localhost:11434/v1`. Safe to share between threads.

    `timeout` is the longest silence in seconds. A 429 is tried again up to `retries` times.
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
        self._url = _checked_url(base_url).rstrip("/").removesuffix(_ROUTE) + _ROUTE
        self.model = check_label(model, "model")
        self._key = (api_key or "").strip()
        if not re.fullmatch(r"[!-~]*", self._key):
            raise InvalidInput("The LLM's key may hold only visible ASCII characters.")
        self._timeout = timeout
        self._retries = retries

    def __repr__(self) -> str:
        return f"<ChatEndpoint {self.model!r} at {self._url}>"

    @property
    def destination(self) -> str:
        return f"{self.model} at {self._url}"

    def complete(
        self, messages: Sequence[Mapping[str, Any]], tools: Sequence[Mapping[str, Any]] = ()
    ) -> ChatReply:
        """Messages and tools are in OpenAI's form."""
        request = {"model": self.model, "messages": list(messages)}
        if tools:
            request["tools"] = list(tools)
        for attempt in range(self._retries):
            try:
                return self._ask(request)
            except RateLimited as error:
                wait = 2**attempt if error.retry_after is None else error.retry_after
                if wait > _MAX_WAIT_SECONDS:
                    raise
                time.sleep(wait)
        return self._ask(request)

    def _ask(self, request: Mapping[str, Any]) -> ChatReply:
        try:
            with requests.post(
                self._url,
                json=request,
                auth=self._sign,
                timeout=self._timeout,
                allow_redirects=False,  # The text goes only where the user sent it.
                stream=True,
            ) as response:
                body = self._read(response)
        except requests.Timeout:
            raise BackendUnavailable(f"{self._url} gave no answer in {self._timeout} s.") from None
        except requests.RequestException as error:
            cause = self._quote(str(error))
            raise BackendUnavailable(f"The call to {self._url} failed: {cause}") from None
        if response.status_code != 200:
            raise self._refusal(response, body)
        try:
            return _parse_reply(json.loads(body))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise BackendUnavailable(
                f"{self._url} sent no well-formed chat completion: {self._quote(body)}"
            ) from None

    def _sign(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        # Given as `auth`, or an entry in ~/.netrc would replace the header.
        if self._key:
            request.headers["Authorization"] = f"Bearer {self._key}"
        return request

    def _read(self, response: requests.Response) -> str:
        body = bytearray()
        for chunk in response.iter_content(65_536):
            body += chunk
            if len(body) > _MAX_REPLY_BYTES:
                raise BackendUnavailable(f"{self._url} sent over {_MAX_REPLY_BYTES:,} bytes.")
        return body.decode(errors="replace")

    def _quote(self, text: str) -> str:
        return one_line(text.replace(self._key, "***") if self._key else text, _MAX_QUOTED_CHARS)

    def _refusal(self, response: requests.Response, body: str) -> MemoryAdaptersError:
        status = response.status_code
        message = f"{self._url} answered {status}"
        if status in (401, 403):  # The body may repeat a part of the key.
            return AuthError(f"{message}: it wants another key.")
        message += f": {self._quote(body)}"
        if status == 402 or (status == 429 and "insufficient_quota" in body):
            return QuotaExceeded(message)
        if status == 429:
            return RateLimited(message, _seconds(response.headers.get("Retry-After", "")))
        return (
            BackendUnavailable(message) if status >= 500 or status == 408 else InvalidInput(message)
        )


def _checked_url(url: str) -> str:
    fault = InvalidInput(
        "The LLM's URL must look like http://localhost:11434/v1, with no password or query."
    )
    try:
        parts = urlsplit(url)
    except (ValueError, AttributeError):
        raise fault from None
    is_http = parts.scheme in ("http", "https") and parts.hostname
    if not is_http or "@" in parts.netloc or parts.query or parts.fragment:
        raise fault
    return url


def _seconds(header: str) -> float | None:
    try:
        seconds = float(header)
    except ValueError:
        return None
    return seconds if 0 <= seconds < math.inf else None


def _parse_reply(completion: Any) -> ChatReply:
    choice, counts = completion["choices"][0], completion.get("usage") or {}
    text = choice["message"].get("content") or ""
    if not isinstance(text, str):
        raise TypeError("content is not text")
    return ChatReply(
        text=text,
        tool_calls=tuple(map(_parse_tool_call, choice["message"].get("tool_calls") or ())),
        usage=Usage(
            1, int(counts.get("prompt_tokens") or 0), int(counts.get("completion_tokens") or 0)
        ),
        cut_short=choice.get("finish_reason") == "length",
    )


def _parse_tool_call(call: Any) -> ToolCall:
    arguments = call["function"].get("arguments") or {}
    if isinstance(arguments, str):  # As OpenAI sends them; some local servers send an object.
        arguments = json.loads(arguments)
    if not isinstance(arguments, dict):
        raise TypeError("arguments are not an object")
    return ToolCall(str(call.get("id") or ""), str(call["function"]["name"]), arguments)

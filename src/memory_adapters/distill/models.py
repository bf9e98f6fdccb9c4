"""Gives an endpoint, a LangChain chat model and a function one shape."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

from memory_adapters.core.escaping import one_line
from memory_adapters.core.validation import wrong_type
from memory_adapters.distill.chat_endpoint import ChatEndpoint, ChatReply, ToolCall, Usage
from memory_adapters.errors import BackendUnavailable, InvalidInput, MemoryAdaptersError

Messages = Sequence[Mapping[str, Any]]
Tools = Sequence[Mapping[str, Any]]


class Model(Protocol):
    @property
    def destination(self) -> str:
        """Where text goes, for the ledger."""

    def complete(self, messages: Messages, tools: Tools = ()) -> ChatReply:
        """Messages and tools are in OpenAI's form. A failure is one of our errors."""


def as_model(llm: Any) -> Model:
    if isinstance(llm, ChatEndpoint):
        return _Endpoint(llm)
    if hasattr(llm, "invoke") and hasattr(llm, "bind_tools"):
        return _Foreign(f"LangChain's {type(llm).__name__}", _through_langchain(llm))
    if callable(llm) and not inspect.iscoroutinefunction(llm):
        name = getattr(llm, "__name__", type(llm).__name__)
        return _Foreign(f"the function {name}", _through_function(llm))
    raise wrong_type("llm", "a ChatEndpoint, a LangChain chat model or a sync function", llm)


class _Endpoint:
    def __init__(self, endpoint: ChatEndpoint) -> None:
        self.destination = endpoint.destination
        self._endpoint = endpoint

    def complete(self, messages: Messages, tools: Tools = ()) -> ChatReply:
        try:
            return self._endpoint.complete(messages, tools)
        except InvalidInput:
            if not tools:
                raise
        # Local servers refuse tools for some models. The prompt says how to answer without.
        return self._endpoint.complete(messages)


_Ask = Callable[[Messages, Tools], ChatReply]


class _Foreign:
    def __init__(self, destination: str, ask: _Ask) -> None:
        self.destination = destination
        self._ask = ask

    def complete(self, messages: Messages, tools: Tools = ()) -> ChatReply:
        try:
            return self._ask([dict(message) for message in messages], tools)
        except MemoryAdaptersError:
            raise
        except Exception as error:
            cause = one_line(f"{type(error).__name__}: {error}", 300)
            raise BackendUnavailable(f"The call to {self.destination} failed: {cause}") from error


def _through_function(function: Callable[[Messages], object]) -> _Ask:
    def ask(messages: Messages, _: Tools) -> ChatReply:
        text = function(messages)
        if not isinstance(text, str):
            raise wrong_type("The function's reply", "text", text)
        return ChatReply(text, (), Usage(1), cut_short=False)

    return ask


def _through_langchain(model: Any) -> _Ask:
    def ask(messages: Messages, tools: Tools) -> ChatReply:
        try:
            bound = model.bind_tools(list(tools)) if tools else model
        except NotImplementedError:  # The prompt says how to answer without tools.
            bound = model
        reply = bound.invoke(messages)
        counts = reply.usage_metadata or {}
        return ChatReply(
            text=str(reply.text),
            tool_calls=tuple(ToolCall(c["id"], c["name"], c["args"]) for c in reply.tool_calls),
            usage=Usage(1, counts.get("input_tokens", 0), counts.get("output_tokens", 0)),
            cut_short=reply.response_metadata.get("finish_reason") == "length",
        )

    return ask

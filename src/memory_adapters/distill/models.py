"""Gives an endpoint, a LangChain chat model and a function one shape, and keeps their ledger."""

import inspect
import json
import time
from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Any

from pydantic import Field

from memory_adapters.backends.http.wire import MODEL_ERRORS, Rejected
from memory_adapters.core.escaping import one_line
from memory_adapters.core.fields import Record
from memory_adapters.core.validation import wrong_type
from memory_adapters.distill.chat_endpoint import (
    ChatEndpoint,
    ChatReply,
    Messages,
    ToolCall,
    Tools,
    Usage,
    content_text,
)
from memory_adapters.errors import BackendUnavailable, MemoryAdaptersError
from memory_adapters.language.tokens import count_tokens

_Price = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Prices(Record):
    """What a million `prompt` tokens and a million `completion` tokens cost, in any currency."""

    prompt: _Price
    completion: _Price

    def of(self, usage: Usage) -> float:
        """Return the cost of some calls.

        Args:
            usage: Has their `prompt_tokens` and `completion_tokens`.
        """
        return (usage.prompt_tokens * self.prompt + usage.completion_tokens * self.completion) / 1e6


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """A run's size, worked out with no call. Tokens are rough, as replies cannot be foreseen."""

    turns: int
    most_calls: int
    prompt_tokens: int
    completion_tokens: int
    cost: float | None


@dataclass(kw_only=True)
class Ledger:
    """What one run did, and what it cost."""

    turns: int = 0
    """Read by the model, and done with."""
    turns_left: int = 0
    """For the next run."""
    added: Counter[str] = field(default_factory=Counter)
    """Items by kind."""
    ended: int = 0
    """Items that a later one revised or contradicted."""
    dropped: Counter[str] = field(default_factory=Counter)
    """What the model offered and the turns did not support, by reason."""
    withheld: Counter[str] = field(default_factory=Counter)
    """Added items that are not served as fact, by stance."""
    calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    calls_estimated: int = 0
    """Calls for which the model gave no count of tokens, so that ours is used."""
    model_seconds: float = 0.0
    seconds: float = 0.0
    cost: float | None = None
    """None without prices."""
    sent_to: str | None = None
    """None if no text was sent."""
    failures: list[str] = field(default_factory=list)
    """Bad replies and failed calls. Their turns are tried again by the next run."""
    stopped: str | None = None
    """Why the run ended early, if it did."""

    @property
    def tokens(self) -> int:
        """The prompt and completion tokens together."""
        return self.prompt_tokens + self.completion_tokens


class FailedCall(Exception):
    """The model's failure, told apart from the store's. Its cause is one of our errors."""


def tokens_in(messages: Messages, tools: Tools = ()) -> int:
    texts = [*(message["content"] for message in messages), *map(json.dumps, tools)]
    return sum(map(count_tokens, texts))


class Model:
    """The user's model for one run. Every call goes into `ledger`, whether or not it succeeds."""

    def __init__(self, llm: Any, prices: Prices | None) -> None:
        self.ledger, self._prices = Ledger(cost=0.0 if prices else None), prices
        self._has_tools, name = True, getattr(llm, "__name__", type(llm).__name__)
        if isinstance(llm, ChatEndpoint):
            self._destination, self._ask = llm.destination, llm.complete
        elif hasattr(llm, "invoke") and hasattr(llm, "bind_tools"):
            self._destination, self._ask = f"LangChain's {name}", partial(_ask_langchain, llm)
        elif callable(llm) and not inspect.iscoroutinefunction(llm):
            self._destination, self._has_tools = f"the function {name}", False
            self._ask = lambda messages, tools=(): ChatReply(content_text(llm(messages)))
        else:
            raise wrong_type(
                "llm", "a ChatEndpoint, a LangChain chat model or a sync function", llm
            )

    def complete(self, messages: Messages, tools: Tools = ()) -> ChatReply:
        started, reply = time.perf_counter(), ChatReply("")
        try:
            return (reply := self._with_tools_if_possible(messages, tools))
        except MemoryAdaptersError as error:
            raise FailedCall(str(error)) from error
        finally:
            ledger, usage = self.ledger, reply.usage
            ledger.model_seconds += time.perf_counter() - started
            if not usage.tokens:
                said = reply.text + "".join(json.dumps(call.arguments) for call in reply.tool_calls)
                usage = Usage(1, tokens_in(messages, tools), count_tokens(said))
                ledger.calls_estimated += 1
            ledger.sent_to = self._destination
            ledger.calls += 1
            ledger.prompt_tokens += usage.prompt_tokens
            ledger.completion_tokens += usage.completion_tokens
            if self._prices:
                ledger.cost = (ledger.cost or 0) + self._prices.of(usage)

    def _with_tools_if_possible(self, messages: Messages, tools: Tools) -> ChatReply:
        """Local servers refuse tools for some models. The prompt says how to answer without."""
        if tools and self._has_tools:
            try:
                return self._call(messages, tools)
            except MemoryAdaptersError as error:
                if not isinstance(error, Rejected) and "tool" not in str(error).lower():
                    raise
        reply = self._call(messages, ())
        self._has_tools &= not tools
        return reply

    def _call(self, messages: Messages, tools: Tools) -> ChatReply:
        try:
            return self._ask([dict(message) for message in messages], tools)
        except MemoryAdaptersError:
            raise
        except Exception as error:
            # Model clients' errors carry the HTTP status. LangChain reports a filtered reply as a
            # ValueError, and a model without tools as a NotImplementedError.
            usual = 400 if isinstance(error, ValueError | NotImplementedError) else 503
            kind = MODEL_ERRORS.get(getattr(error, "status_code", usual), BackendUnavailable)
            cause = one_line(f"{type(error).__name__}: {error}", 300)
            raise kind(f"The call to {self._destination} failed: {cause}") from error


def _ask_langchain(model: Any, messages: Messages, tools: Tools = ()) -> ChatReply:
    reply = (model.bind_tools(list(tools)) if tools else model).invoke(messages)
    counts, about = reply.usage_metadata or {}, reply.response_metadata
    return ChatReply(
        text=content_text(reply.content),
        tool_calls=tuple(ToolCall(c["id"], c["name"], c["args"]) for c in reply.tool_calls),
        usage=Usage(1, counts.get("input_tokens", 0), counts.get("output_tokens", 0)),
        cut_short="length" in (about.get("finish_reason"), about.get("done_reason")),
    )

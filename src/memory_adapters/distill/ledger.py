"""What a run did and what it cost."""

import json
import time
from collections import Counter
from dataclasses import dataclass, field
from typing import Annotated

from pydantic import Field

from memory_adapters.core.fields import Record
from memory_adapters.distill.chat_endpoint import ChatReply, Usage
from memory_adapters.distill.models import Messages, Model, Tools
from memory_adapters.errors import MemoryAdaptersError
from memory_adapters.language.tokens import count_tokens

_Price = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Prices(Record):
    """For a million tokens, in any currency."""

    prompt: _Price
    completion: _Price

    def of(self, usage: Usage) -> float:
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
        return self.prompt_tokens + self.completion_tokens


def tokens_in(messages: Messages, tools: Tools = ()) -> int:
    texts = [*(message["content"] for message in messages), *map(json.dumps, tools)]
    return sum(map(count_tokens, texts))


class FailedCall(Exception):
    """The model's failure, told apart from the store's. The error is its cause."""


class MeteredModel:
    """Enters every call in the ledger, whether or not it succeeds."""

    def __init__(self, model: Model, ledger: Ledger, prices: Prices | None) -> None:
        self._model, self._ledger, self._prices = model, ledger, prices

    def complete(self, messages: Messages, tools: Tools = ()) -> ChatReply:
        started, reply = time.perf_counter(), None
        try:
            reply = self._model.complete(messages, tools)
            return reply
        except MemoryAdaptersError as error:
            raise FailedCall(str(error)) from error
        finally:
            self._ledger.model_seconds += time.perf_counter() - started
            if reply and reply.usage.tokens:
                self._enter(reply.usage)
            else:
                arguments = [call.arguments for call in reply.tool_calls] if reply else []
                said = (reply.text if reply else "") + "".join(map(json.dumps, arguments))
                self._ledger.calls_estimated += 1
                self._enter(Usage(1, tokens_in(messages, tools), count_tokens(said)))

    def _enter(self, usage: Usage) -> None:
        ledger = self._ledger
        ledger.sent_to = self._model.destination
        ledger.calls += 1
        ledger.prompt_tokens += usage.prompt_tokens
        ledger.completion_tokens += usage.completion_tokens
        if self._prices:
            ledger.cost = (ledger.cost or 0) + self._prices.of(usage)

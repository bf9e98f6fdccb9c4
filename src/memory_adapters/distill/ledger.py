"""What a run did and what it cost."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Annotated

from pydantic import Field

from memory_adapters.core.fields import Record
from memory_adapters.distill.chat_endpoint import Usage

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

"""Memory for any model SDK, and what every adapter offers beside its framework's interface."""

import copy
from typing import TYPE_CHECKING, Self, Unpack
from uuid import UUID

from memory_adapters.adapter.memory import AdapterMemory
from memory_adapters.adapter.messages import Messages
from memory_adapters.adapter.options import Options
from memory_adapters.client.client import Client


class Adapter:
    """A mixin for plain classes and pydantic models that keep an `AdapterMemory` in `_memory`."""

    if TYPE_CHECKING:  # Pydantic would take it for a declaration of its own.
        _memory: AdapterMemory

    @property
    def client(self) -> Client:
        """The client of this adapter's namespace."""
        return self._memory.client

    def for_user(self, user_id: str | UUID) -> Self:
        """Make a copy for another user, with the same settings and connection.

        Args:
            user_id: Whose memory the copy uses.

        Returns:
            The copy. It shares no conversation with this object.

        Raises:
            InvalidInput: The id is blank, or neither text nor a UUID.
        """
        other = copy.copy(self)
        other._memory = self._memory.for_user(user_id)
        other._start_afresh()
        return other

    def _start_afresh(self) -> None:
        """Replace whatever a copy for another user must not share."""

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._memory!r})"


class AgentMemory(Adapter):
    """Decides what is recalled for a conversation and what of it is saved.

    Args:
        **options: The keywords that every adapter takes, such as `user_id` and `backend`.

    Raises:
        InvalidInput: A keyword is unknown or has a bad value.
        Unsupported: The backend cannot honour a keyword.
    """

    def __init__(self, **options: Unpack[Options]) -> None:
        self._memory = AdapterMemory(options)

    def context(self, messages: Messages, *, session: str | UUID | None = None) -> str:
        """Recall what the newest user message needs. The block holds still through a tool loop.

        Args:
            messages: The conversation so far, as OpenAI's or Anthropic's SDK takes it; or a text.
            session: The conversation's id. With it, turns that an edit or a regeneration has just
                abandoned are left out even before the next `save` withdraws them.

        Returns:
            A quoted block for the prompt, or "".

        Raises:
            InvalidInput: A message cannot be read.
            BackendUnavailable: Memory failed or timed out, and `on_error` is "raise".
        """
        return self._memory.context(messages, session=session)

    def save(self, messages: Messages, *, session: str | UUID | None = None) -> None:
        """Store what the user and the model said, each turn once however often it is sent.

        Args:
            messages: The whole conversation, its latest part, or just the new exchange.
            session: The conversation's id. With it, edited and regenerated turns are withdrawn.

        Raises:
            InvalidInput: A message cannot be read or is over the limit.
            BackendUnavailable: Memory failed or timed out, and `on_error` is "raise".
        """
        self._memory.save(messages, session=session)

    async def acontext(self, messages: Messages, *, session: str | UUID | None = None) -> str:
        """As `context`, without blocking the event loop."""
        return await self._memory.acontext(messages, session=session)

    async def asave(self, messages: Messages, *, session: str | UUID | None = None) -> None:
        """As `save`, without blocking the event loop."""
        await self._memory.asave(messages, session=session)

"""A model context that saves each turn as it is said, and recalls into each prompt."""

import asyncio
from collections.abc import Mapping
from typing import Any, Self, Unpack

from autogen_core import Component
from autogen_core.model_context import ChatCompletionContext
from autogen_core.models import FunctionExecutionResultMessage, LLMMessage, UserMessage

from memory_adapters.adapter.options import Options
from memory_adapters.autogen.component import Bound, Settings
from memory_adapters.autogen.messages import is_block, recall, with_blocks
from memory_adapters.autogen.recorder import Recorder
from memory_adapters.core import limits
from memory_adapters.core.validation import check_count


class ChatContextSettings(Settings):
    initial_messages: list[LLMMessage] | None = None
    buffer_size: int | None = None


class BecomerChatContext(Bound, ChatCompletionContext, Component[ChatContextSettings]):
    """Saves both sides of a conversation to long-term memory, and recalls into each prompt.

    It takes the adapters' common keywords. With `buffer_size`, the model sees only that many of
    the latest messages, and older ones come back by recall. `initial_messages` are not saved.
    """

    component_config_schema = ChatContextSettings
    component_provider_override = "memory_adapters.autogen.BecomerChatContext"

    def __init__(
        self,
        *,
        initial_messages: list[LLMMessage] | None = None,
        buffer_size: int | None = None,
        **options: Unpack[Options],
    ) -> None:
        super().__init__(initial_messages)
        if buffer_size is not None:
            check_count(buffer_size, "buffer_size", limits.MAX_BATCH_ITEMS)
        self._buffer_size = buffer_size
        self._bind(options)

    def _start_conversations(self) -> None:
        self._messages = list(self._initial_messages or ())
        self._recorder = Recorder(self._memory)
        self._offered: dict[str, list[LLMMessage]] = {}

    async def add_message(self, message: LLMMessage) -> None:
        # Saved first, so that after a failure the caller can send the same message again.
        await asyncio.to_thread(self._recorder.save, [message])
        self._messages.append(message)
        if isinstance(message, UserMessage):
            self._offered = {}

    async def get_messages(self) -> list[LLMMessage]:
        """The conversation, with a block of recalled text that is no part of its state."""
        window = self._window()
        if self._offered:
            return with_blocks(window, [each for own in self._offered.values() for each in own])
        recalled = await asyncio.to_thread(recall, self._memory, list(self._messages), window)
        return with_blocks(window, recalled.blocks)

    async def clear(self) -> None:
        """End the conversation. Long-term memory stays."""
        await super().clear()
        self._recorder.start_session()
        self._offered = {}

    async def load_state(self, state: Mapping[str, Any]) -> None:
        await super().load_state(state)
        self._messages = [message for message in self._messages if not is_block(message)]
        self._offered = {}

    def _offer(self, source: str, blocks: list[LLMMessage]) -> None:
        """A `BecomerMemory` has recalled for this turn, so this context need not."""
        self._offered[source] = blocks

    def _window(self) -> list[LLMMessage]:
        start = max(len(self._messages) - self._buffer_size, 0) if self._buffer_size else 0
        while start and isinstance(self._messages[start], FunctionExecutionResultMessage):
            start -= 1  # Models refuse a result without its call.
        return self._messages[start:]

    def _to_config(self) -> ChatContextSettings:
        return ChatContextSettings(
            initial_messages=self._initial_messages,
            buffer_size=self._buffer_size,
            **self._settings(),
        )

    @classmethod
    def _from_config(cls, config: ChatContextSettings) -> Self:
        return cls(**config.options())

"""A model context that saves each turn as it is said, and recalls into each prompt."""

from collections.abc import Mapping
from typing import Any, Self, Unpack

from autogen_core import Component
from autogen_core.model_context import ChatCompletionContext
from autogen_core.models import FunctionExecutionResultMessage, LLMMessage, UserMessage

from memory_adapters.adapter.memory import AdapterMemory
from memory_adapters.adapter.options import Options
from memory_adapters.adapter.repeats import erase_failed_attempt
from memory_adapters.adapter.settings import Dumpable, Settings
from memory_adapters.autogen.conversation import conversation_of
from memory_adapters.autogen.messages import with_blocks, without_blocks
from memory_adapters.client.prompt.block import Block
from memory_adapters.core import limits
from memory_adapters.core.validation import check_count


class ChatContextSettings(Settings):
    initial_messages: list[LLMMessage] | None = None
    buffer_size: int | None = None


class BecomerChatContext(Dumpable, ChatCompletionContext, Component[ChatContextSettings]):
    """Saves both sides of a conversation to long-term memory, and recalls into each prompt.

    Args:
        initial_messages: Messages that open the conversation. They are not saved.
        buffer_size: How many of the latest messages the model sees. Older ones come by recall.
        **options: The adapters' common keywords.

    Raises:
        InvalidInput: A keyword is unknown or has a bad value.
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

    async def add_message(self, message: LLMMessage) -> None:
        """Add a message to the conversation, and store it if it is speech."""
        conversation, messages = conversation_of(self), [*self._messages, message]
        # Saved first, so that after a failure the caller can send the same message again.
        if stored := await conversation.save(self._memory, messages, len(self._messages)):
            await self._memory.in_worker(erase_failed_attempt, self._memory, stored)
        self._messages.append(message)
        if isinstance(message, UserMessage):
            conversation.blocks = {}

    async def get_messages(self) -> list[LLMMessage]:
        """Give the conversation, with a block of recalled text that is no part of its state."""
        conversation, window = conversation_of(self), self._window()
        offered = [*conversation.blocks]
        blocks = [
            await conversation.recall(memory, self._messages, window, in_loop=bool(offered))
            for memory in offered or [self._memory]
        ]
        return with_blocks(window, (block.text for block in blocks))

    async def clear(self) -> None:
        """End the conversation. Long-term memory stays."""
        await self.load_state({})

    async def save_state(self) -> Mapping[str, Any]:
        """Give the `messages`, and the `session` that their turns are stored under."""
        return {**await super().save_state(), "session": conversation_of(self).session}

    async def load_state(self, state: Mapping[str, Any]) -> None:
        """Go on from a state. Turns that were said after it are withdrawn once others follow."""
        await super().load_state(state)
        self._messages = without_blocks(self._messages)
        conversation_of(self).start(state.get("session") if self._messages else None)

    def _start_afresh(self) -> None:
        self._messages = list(self._initial_messages or ())

    async def _recall_with(self, memory: AdapterMemory) -> Block:
        """Let a `BecomerMemory` recall for this turn, in place of this context."""
        block = await conversation_of(self).recall(memory, self._messages, self._window())
        conversation_of(self).blocks[memory] = block.text
        return block

    def _window(self) -> list[LLMMessage]:
        start = max(len(self._messages) - self._buffer_size, 0) if self._buffer_size else 0
        while start and isinstance(self._messages[start], FunctionExecutionResultMessage):
            start -= 1  # Models refuse a result without its call.
        return self._messages[start:]

    def _to_config(self) -> ChatContextSettings:
        own = {"initial_messages": self._initial_messages, "buffer_size": self._buffer_size}
        return ChatContextSettings(**own | self._settings())

    @classmethod
    def _from_config(cls, config: ChatContextSettings) -> Self:
        return cls(**config.options())

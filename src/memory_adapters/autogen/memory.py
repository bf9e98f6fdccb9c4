"""Memory for an agent's `memory=[...]`."""

import asyncio
import json
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, Self, Unpack

from autogen_core import CancellationToken, Component
from autogen_core.memory import (
    Memory,
    MemoryContent,
    MemoryMimeType,
    MemoryQueryResult,
    UpdateContextResult,
)
from autogen_core.model_context import ChatCompletionContext, ChatCompletionContextState
from autogen_core.models import AssistantMessage

from memory_adapters.adapter.hits import details_of
from memory_adapters.adapter.options import Options
from memory_adapters.adapter.settings import Dumpable, Settings
from memory_adapters.autogen.chat_context import BecomerChatContext
from memory_adapters.autogen.conversation import conversation_of
from memory_adapters.autogen.messages import fingerprint, last_index, with_blocks, without_blocks
from memory_adapters.client.prompt.block import Block
from memory_adapters.core.records import Hit
from memory_adapters.core.validation import check_json_object, check_text, wrong_type
from memory_adapters.errors import InvalidInput


class BecomerMemory(Dumpable, Memory, Component[Settings]):
    """Recalls into an agent's context, and saves the turns that it finds there.

    AutoGen shows a memory each reply only at the next turn; `BecomerChatContext` also saves the
    last one.

    Args:
        **options: The adapters' common keywords.

    Raises:
        InvalidInput: A keyword is unknown or has a bad value.
    """

    component_config_schema = Settings
    component_provider_override = "memory_adapters.autogen.BecomerMemory"

    def __init__(self, **options: Unpack[Options]) -> None:
        self._bind(options)
        self._has_own_client = options.get("client") is None

    async def update_context(self, model_context: ChatCompletionContext) -> UpdateContextResult:
        """Replace the last turn's block with this turn's, and return the memories in it."""
        if isinstance(model_context, BecomerChatContext):  # It saves the turns itself.
            block = await model_context._recall_with(self._memory)
        else:
            block = await self._recall_and_save(model_context)
        return UpdateContextResult(memories=_result_of(block.shown))

    async def query(
        self,
        query: str | MemoryContent,
        cancellation_token: CancellationToken | None = None,
        **kwargs: Any,
    ) -> MemoryQueryResult:
        """Search memory. `kwargs` are `top_k` and the other options of `Client.search`."""
        text = query if isinstance(query, str) else _text_in(query)
        search = partial(self.client.search, text, **self._memory.search_options | kwargs)
        return _result_of(await self._run(search, cancellation_token))

    async def add(
        self, content: MemoryContent, cancellation_token: CancellationToken | None = None
    ) -> None:
        """Store text, or a dict as JSON, with its metadata. Other content raises `InvalidInput`."""
        text = check_text(_text_in(content), "content")
        if item := self._memory.item(text, metadata=content.metadata, speaker=None):
            await self._run(partial(self.client.store_many, [item]), cancellation_token)

    async def clear(self) -> None:
        """Erase this memory's own namespace."""
        await self._memory.in_worker(self.client.forget)

    async def close(self) -> None:
        """Let go of the backend. A client that was passed in stays open."""
        if self._has_own_client:
            for client in (self.client, self._memory.unbound_client):
                await self._memory.in_worker(client.close)

    async def _run(self, work: Callable[[], Any], token: CancellationToken | None) -> Any:
        task = asyncio.ensure_future(self._memory.in_worker(work))
        return await (token.link_future(task) if token else task)

    async def _recall_and_save(self, context: ChatCompletionContext) -> Block:
        # get_messages may be only a window, and the state is the one way to change a message.
        state = await context.save_state()
        held = ChatCompletionContextState.model_validate(state).messages
        messages, conversation = without_blocks(held), conversation_of(context)
        marks = [*map(fingerprint, messages)]
        # Otherwise another memory of the same agent has begun this turn.
        if marks != conversation.marks or not conversation.blocks:
            start = len(conversation.marks)
            if not 0 < start < len(marks) or marks[:start] != conversation.marks:
                # The context is new, cleared or loaded. Its last turn saved all but the reply.
                start = last_index(messages, AssistantMessage) or 0
                conversation.start()
            conversation.unsaved, conversation.blocks = start, {}
        window = without_blocks(await context.get_messages())
        block = await conversation.recall(self._memory, messages, window)
        if self._memory not in conversation.blocks:
            await conversation.save(self._memory, messages, conversation.unsaved)
        conversation.marks, conversation.blocks[self._memory] = marks, block.text

        if (updated := with_blocks(messages, conversation.blocks.values())) != held:
            new_state = ChatCompletionContextState(messages=updated).model_dump()
            await context.load_state({**state, **new_state})
        return block

    def _to_config(self) -> Settings:
        return Settings(**self._settings())

    @classmethod
    def _from_config(cls, config: Settings) -> Self:
        return cls(**config.options())


def _result_of(hits: Iterable[Hit]) -> MemoryQueryResult:
    content = partial(MemoryContent, mime_type=MemoryMimeType.TEXT)
    results = [content(content=hit.memory.content, metadata=details_of(hit)) for hit in hits]
    return MemoryQueryResult(results=results)


def _text_in(item: MemoryContent) -> str:
    if not isinstance(item, MemoryContent):
        raise wrong_type("content", "a MemoryContent", item)
    content = item.content
    kind = item.mime_type if isinstance(item.mime_type, str) else item.mime_type.value
    if isinstance(content, dict):
        return json.dumps(check_json_object(content, "content"), ensure_ascii=False)
    if isinstance(content, str) and not kind.startswith("image/"):
        return content
    if isinstance(content, bytes) and kind.startswith(("text/", MemoryMimeType.JSON.value)):
        try:
            return content.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise InvalidInput(f"content is not UTF-8 text at byte {error.start}.") from None
    raise InvalidInput(f"Memory holds text and JSON, not {type(content).__name__} of {kind!r:.60}.")

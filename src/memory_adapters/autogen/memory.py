"""Memory for an agent's `memory=[...]`."""

import asyncio
import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeVar, Unpack
from weakref import WeakKeyDictionary

from autogen_core import CancellationToken, Component
from autogen_core.memory import (
    Memory,
    MemoryContent,
    MemoryMimeType,
    MemoryQueryResult,
    UpdateContextResult,
)
from autogen_core.model_context import ChatCompletionContext, ChatCompletionContextState
from autogen_core.models import AssistantMessage, LLMMessage, UserMessage

from memory_adapters.adapter.hits import details_of
from memory_adapters.adapter.options import Options
from memory_adapters.autogen.chat_context import BecomerChatContext
from memory_adapters.autogen.component import Bound, Settings
from memory_adapters.autogen.messages import block_source, is_block, last_place, recall, with_blocks
from memory_adapters.autogen.recorder import Recorder
from memory_adapters.core.records import Hit
from memory_adapters.core.validation import check_json_object, wrong_type
from memory_adapters.errors import InvalidInput

_Result = TypeVar("_Result")


@dataclass
class _Progress:
    """How far one context's messages have been saved."""

    recorder: Recorder
    count: int = 0
    newest: LLMMessage | None = None
    """The context's own object. If it is gone, the context was cleared or loaded since."""

    def unsaved(self, said: list[LLMMessage], window: Sequence[LLMMessage]) -> list[LLMMessage]:
        if any(message is self.newest for message in window):
            return said[self.count :]
        # The turn before this one saved all that came before its reply.
        return said[last_place(said, AssistantMessage) :]


class BecomerMemory(Bound, Memory, Component[Settings]):
    """Recalls into an agent's context, and saves the turns that it finds there.

    It takes the adapters' common keywords. AutoGen shows a memory each reply only at the next
    turn; `BecomerChatContext` also saves the last one.
    """

    component_config_schema = Settings
    component_provider_override = "memory_adapters.autogen.BecomerMemory"

    def __init__(self, **options: Unpack[Options]) -> None:
        self._bind(options)

    def _start_conversations(self) -> None:
        self._progress: WeakKeyDictionary[ChatCompletionContext, _Progress] = WeakKeyDictionary()

    async def update_context(self, model_context: ChatCompletionContext) -> UpdateContextResult:
        """Replace the last turn's block of recalled text with this turn's."""
        if isinstance(model_context, BecomerChatContext):  # It saves the turns itself.
            hits, blocks = await asyncio.to_thread(
                recall, self._memory, list(model_context._messages), model_context._window()
            )
            model_context._offer(block_source(self._memory), blocks)
        else:
            hits = await self._recall_and_save(model_context)
        return UpdateContextResult(memories=_result_of(hits))

    async def query(
        self,
        query: str | MemoryContent,
        cancellation_token: CancellationToken | None = None,
        **kwargs: Any,
    ) -> MemoryQueryResult:
        """The memories that bear on the query. It takes `top_k` and `search`'s options."""
        text = query if isinstance(query, str) else _text_in(query)
        options = {"top_k": self._memory.top_k or 5, **kwargs}
        hits = await _in_thread(lambda: self.client.search(text, **options), cancellation_token)
        return _result_of(hits)

    async def add(
        self, content: MemoryContent, cancellation_token: CancellationToken | None = None
    ) -> None:
        """Store text, or a dict as JSON, with its metadata."""
        text, ttl = _text_in(content), self._memory.ttl
        await _in_thread(
            lambda: self.client.store(text, metadata=content.metadata, ttl=ttl), cancellation_token
        )

    async def clear(self) -> None:
        """Erase this memory's own namespace."""
        await asyncio.to_thread(self.client.forget)

    async def close(self) -> None:
        """Let go of the backend. A client that was passed in stays open."""
        if self._has_own_client:
            for client in (self.client, self._memory.unbound_client):
                await asyncio.to_thread(client.close)

    async def _recall_and_save(self, context: ChatCompletionContext) -> list[Hit]:
        # get_messages may be only a window, and the state is the one way to remove a message.
        state = await context.save_state()
        messages = ChatCompletionContextState.model_validate(state).messages
        window = list(await context.get_messages())
        said = [message for message in messages if not is_block(message)]
        progress = self._progress.setdefault(context, _Progress(Recorder(self._memory)))

        hits, blocks = await asyncio.to_thread(recall, self._memory, said, window)
        await asyncio.to_thread(progress.recorder.save, progress.unsaved(said, window))

        updated = with_blocks(self._without_old_blocks(messages), blocks)
        if updated != messages:
            new_state = ChatCompletionContextState(messages=updated).model_dump()
            await context.load_state({**state, **new_state})
            window = await context.get_messages()
        progress.count, progress.newest = len(said), window[-1] if window else None
        return hits

    def _without_old_blocks(self, messages: Sequence[LLMMessage]) -> list[LLMMessage]:
        """Only a block that another memory has added in this turn stays."""
        own, turn_start = block_source(self._memory), last_place(messages, AssistantMessage)

        def is_old(place: int, message: LLMMessage) -> bool:
            is_own = isinstance(message, UserMessage) and message.source == own
            return is_own or (is_block(message) and place < turn_start)

        return [message for place, message in enumerate(messages) if not is_old(place, message)]

    def _to_config(self) -> Settings:
        return Settings(**self._settings())

    @classmethod
    def _from_config(cls, config: Settings) -> Self:
        return cls(**config.options())


async def _in_thread(work: Callable[[], _Result], token: CancellationToken | None) -> _Result:
    task = asyncio.ensure_future(asyncio.to_thread(work))
    if token is not None:
        token.link_future(task)
    return await task


def _result_of(hits: Iterable[Hit]) -> MemoryQueryResult:
    return MemoryQueryResult(
        results=[
            MemoryContent(
                content=hit.memory.content, mime_type=MemoryMimeType.TEXT, metadata=details_of(hit)
            )
            for hit in hits
        ]
    )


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

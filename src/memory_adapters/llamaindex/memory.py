"""A LlamaIndex `Memory` that stores every turn as it is said, and recalls for each question."""

import inspect
import re
from collections.abc import Iterator
from typing import Any, NoReturn, Self
from uuid import uuid4

from llama_index.core.llms import ChatMessage, MessageRole, TextBlock
from llama_index.core.memory import BaseMemoryBlock, InsertMethod, Memory, StaticMemoryBlock
from llama_index.core.memory.memory import get_default_chat_store
from llama_index.core.storage.chat_store.base_db import MessageStatus
from pydantic import PrivateAttr

from memory_adapters.adapter.options import Options, split_options
from memory_adapters.client.arguments import refuse_unknown
from memory_adapters.client.client import Client, scope_of
from memory_adapters.errors import Unsupported
from memory_adapters.llamaindex.block import BecomerMemoryBlock

_STOCK_KEYWORDS = tuple(inspect.signature(Memory.from_defaults).parameters)
_STORE_KEYWORDS = ("chat_store", "sql_store", "async_database_uri", "async_engine")
_ENGINE_VARIABLE = re.compile(r"\{(query_str|context_str|context_msg|existing_answer)\}")


class BecomerMemory(Memory):
    """One conversation's short-term history, with long-term memory behind it.

    It takes the adapters' common keywords and those of `Memory.from_defaults`. `reset` ends the
    conversation and keeps long-term memory; `client.forget()` erases that.
    """

    # Kept out of `memory_blocks`, where it would be given each turn again as the history overflows.
    _block: BecomerMemoryBlock = PrivateAttr()
    _has_default_store: bool = PrivateAttr()
    _unsaved_question: ChatMessage | None = PrivateAttr(default=None)
    _recalled: tuple[list[ChatMessage], str] | None = PrivateAttr(default=None)

    def __init__(self, api_key: str | None = None, **keywords: Any) -> None:
        known = dict.fromkeys([*Options.__annotations__, *_STOCK_KEYWORDS, *Memory.model_fields])
        refuse_unknown(keywords, known, "keyword")
        options, rest = split_options(keywords)
        block = BecomerMemoryBlock(api_key, **options)
        # A ReAct agent discards a leading system message, and the memory with it.
        rest.setdefault("insert_method", InsertMethod.USER)
        fields = {name: rest.pop(name) for name in list(rest) if name not in _STOCK_KEYWORDS}
        super().__init__(**(dict(Memory.from_defaults(**rest)) | fields))
        self._block = block
        self._has_default_store = not any(keywords.get(name) for name in _STORE_KEYWORDS)

    @classmethod
    def from_defaults(cls, session_id: str | None = None, **keywords: Any) -> Self:  # type: ignore[override]
        return cls(session_id=session_id, **keywords)

    @classmethod
    def from_dict(cls, data: dict[str, Any], **kwargs: Any) -> NoReturn:
        raise Unsupported("A dump does not say whose memory it was. Make a new BecomerMemory.")

    @classmethod
    def class_name(cls) -> str:
        return "BecomerMemory"

    @property
    def client(self) -> Client:
        return self._block.client

    def for_user(self, user_id: str) -> Self:
        """A copy for another user, with a conversation of its own."""
        blocks = [_block_for_user(block, user_id) for block in self.memory_blocks]
        other = self.model_copy(update={"session_id": str(uuid4()), "memory_blocks": blocks})
        if self._has_default_store:
            other.sql_store = get_default_chat_store()
        other._block = self._block.for_user(user_id)
        other._unsaved_question = other._recalled = None
        return other

    async def aget(
        self, input: str | ChatMessage | None = None, **block_kwargs: Any
    ) -> list[ChatMessage]:
        """The history, with what memory recalls for `input` or for the unanswered question."""
        messages = await super().aget(input=input, **block_kwargs)
        question = ChatMessage(role="user", content=input) if isinstance(input, str) else input
        history = await self.aget_all(MessageStatus.ACTIVE)
        waiting = _unanswered(history)
        if waiting and (question is None or question.content == waiting.content):
            return self._with_block(messages, await self._recall_in_run(history), is_asked=True)
        if question is None:
            return messages
        # These engines read before they put the question, and use the history as a template.
        block = _ENGINE_VARIABLE.sub(r"{ \1 }", await self._block.aget([*history, question]))
        return self._with_block(messages, block, is_asked=False)

    async def aput(self, message: ChatMessage) -> None:
        await self._save([message])
        await super().aput(message)

    async def aput_messages(self, messages: list[ChatMessage]) -> None:
        await self._save(messages)
        await super().aput_messages(messages)

    async def aset(self, messages: list[ChatMessage]) -> None:
        """Replace the history. It is not stored, as callers pass the same turns each time; but a
        question at its end is, once it is answered."""
        await super().aset(messages)
        self._unsaved_question, self._recalled = _unanswered(messages), None

    async def areset(self, status: MessageStatus | None = None) -> None:
        """End the conversation. Long-term memory stays."""
        await super().areset(status)
        self._unsaved_question = self._recalled = None

    def __repr_args__(self) -> Iterator[tuple[str | None, Any]]:
        # The stock fields include the chat store, with its database's password.
        yield from ((None, self._block._memory), ("session_id", self.session_id))

    async def _save(self, messages: list[ChatMessage]) -> None:
        if self._unsaved_question and messages and messages[0].role != MessageRole.USER:
            messages = [self._unsaved_question, *messages]
        await self._block._save(messages, self.session_id)
        self._unsaved_question = self._recalled = None

    async def _recall_in_run(self, history: list[ChatMessage]) -> str:
        """An agent reads again after each round of tools. The hosted service charges for each
        search, so its answer is kept; our own backends show at once what a tool has changed."""
        if (
            scope_of(self.client).connection.has_records
            or not self._recalled
            or self._recalled[0] != history
        ):
            self._recalled = history, await self._block.aget(history)
        return self._recalled[1]

    def _with_block(
        self, messages: list[ChatMessage], block: str, *, is_asked: bool
    ) -> list[ChatMessage]:
        """`is_asked` says that the question is already the last of the messages."""
        if not block:
            return messages
        if self.insert_method == InsertMethod.SYSTEM:
            if messages and messages[0].role == MessageRole.SYSTEM:
                return [_prefixed(messages[0], block), *messages[1:]]
            return [ChatMessage(role="system", content=block), *messages]
        if is_asked:
            return [*messages[:-1], _prefixed(messages[-1], block)]
        return [*messages, ChatMessage(role="user", content=block)]


def _unanswered(history: list[ChatMessage]) -> ChatMessage | None:
    return history[-1] if history and history[-1].role == MessageRole.USER else None


def _prefixed(message: ChatMessage, block: str) -> ChatMessage:
    return message.model_copy(update={"blocks": [TextBlock(text=block), *message.blocks]})


def _block_for_user(block: BaseMemoryBlock[Any], user_id: str) -> BaseMemoryBlock[Any]:
    if isinstance(block, BecomerMemoryBlock):
        return block.for_user(user_id)
    if isinstance(block, StaticMemoryBlock):
        return block
    raise Unsupported(
        f"for_user would share the block {block.name!r} between users. Make a BecomerMemory for "
        "each user, with blocks of its own."
    )

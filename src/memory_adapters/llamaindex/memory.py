"""Long-term memory as a whole LlamaIndex `Memory`, or as one block of it."""

import inspect
import re
from collections.abc import Iterator
from typing import Any, NoReturn, Self
from uuid import uuid4

from llama_index.core.base.llms.types import CachePoint
from llama_index.core.llms import ChatMessage, MessageRole, TextBlock
from llama_index.core.memory import BaseMemoryBlock, InsertMethod, Memory, StaticMemoryBlock
from llama_index.core.memory.memory import get_default_chat_store
from llama_index.core.storage.chat_store.base_db import MessageStatus
from pydantic import BaseModel, PrivateAttr

from memory_adapters.adapter.agent import Adapter
from memory_adapters.adapter.ledger import never_rewound
from memory_adapters.adapter.memory import AdapterMemory
from memory_adapters.adapter.messages import Message
from memory_adapters.adapter.options import Options
from memory_adapters.adapter.repeats import erase_failed_attempt, save_from, without_retries
from memory_adapters.client.arguments import refuse_unknown
from memory_adapters.core.speakers import USER
from memory_adapters.errors import Unsupported
from memory_adapters.llamaindex.messages import read

_STOCK_KEYWORDS = tuple(inspect.signature(Memory.from_defaults).parameters)
_STORE_KEYWORDS = ("chat_store", "sql_store", "async_database_uri", "async_engine")
_ENGINE_VARIABLE = re.compile(r"\{(query_str|context_str|context_msg|existing_answer)\}")


class BecomerMemoryBlock(Adapter, BaseMemoryBlock[str]):
    """Recalls for the conversation, and stores the turns that overflow the short-term history.

    To store every turn as it is said, use `BecomerMemory`.

    Args:
        api_key: The key to our server or to the hosted service.
        **keywords: The adapters' common keywords, and a block's own, such as `priority`.

    Raises:
        InvalidInput: A keyword is unknown or has a bad value.
    """

    name: str = "long_term_memory"

    _memory: AdapterMemory = PrivateAttr()

    def __init__(self, api_key: str | None = None, **keywords: Any) -> None:
        refuse_unknown(keywords, [*Options.__annotations__, *type(self).model_fields], "keyword")
        options = {name: keywords.pop(name) for name in Options.__annotations__ if name in keywords}
        super().__init__(**keywords)
        self._memory = AdapterMemory({"api_key": api_key, **options})

    async def _aget(self, messages: list[ChatMessage] | None = None, **block_kwargs: Any) -> str:
        # After each round of tools an agent appends its question again, like a retry.
        return await self._memory.acontext(without_retries(read(messages or [])))

    async def _aput(self, messages: list[ChatMessage]) -> None:
        session = messages[0].additional_kwargs.get("session_id") if messages else None
        turns = without_retries(read(messages))
        await self._memory.in_worker(self._memory.append, turns, session=session)


class BecomerMemory(Adapter, Memory):
    """One conversation's short-term history, with long-term memory behind it.

    `reset` ends the conversation and keeps long-term memory; `client.forget()` erases that.

    Args:
        api_key: The key to our server or to the hosted service.
        **keywords: The adapters' common keywords, and those of `Memory.from_defaults`.

    Raises:
        InvalidInput: A keyword is unknown or has a bad value.
    """

    _memory: AdapterMemory = PrivateAttr()
    _has_default_store: bool = PrivateAttr()
    _is_named: bool = PrivateAttr()
    _is_callers_history: bool = PrivateAttr(default=False)
    _has_recalled: bool = PrivateAttr(default=False)
    # LlamaIndex unpickles by calling the constructor with the fields, which name no user.
    __getstate__, __setstate__ = BaseModel.__getstate__, BaseModel.__setstate__

    def __init__(self, api_key: str | None = None, **keywords: Any) -> None:
        known = dict.fromkeys([*Options.__annotations__, *_STOCK_KEYWORDS, *Memory.model_fields])
        refuse_unknown(keywords, known, "keyword")
        options = {name: keywords.pop(name) for name in Options.__annotations__ if name in keywords}
        # A system message would change the cached prefix, and a ReAct agent discards it.
        keywords.setdefault("insert_method", InsertMethod.USER)
        stock = {name: value for name, value in keywords.items() if name in _STOCK_KEYWORDS}
        fields = {name: value for name, value in keywords.items() if name not in stock}
        super().__init__(**(dict(Memory.from_defaults(**stock)) | fields))
        self._memory = AdapterMemory({"api_key": api_key, **options})
        self._has_default_store = not any(keywords.get(name) for name in _STORE_KEYWORDS)
        self._is_named = bool(keywords.get("session_id"))

    @classmethod
    def from_defaults(cls, session_id: str | None = None, **keywords: Any) -> Self:  # type: ignore[override]
        """The same as the constructor."""
        return cls(session_id=session_id, **keywords)

    @classmethod
    def from_dict(cls, data: dict[str, Any], **kwargs: Any) -> NoReturn:
        """Raises `Unsupported`, since a dump does not say whose memory it was."""
        raise Unsupported("A dump does not say whose memory it was. Make a new BecomerMemory.")

    @classmethod
    def class_name(cls) -> str:
        """The name in LlamaIndex's dumps."""
        return "BecomerMemory"

    def for_user(self, user_id: Any) -> Self:
        """Make a copy for `user_id`. Raises `Unsupported` if it would share a learning block."""
        other = super().for_user(user_id)
        other.memory_blocks = [_block_for_user(block, user_id) for block in self.memory_blocks]
        other.session_id = str(uuid4())
        if self._has_default_store:
            other.sql_store = get_default_chat_store()
        other._is_named = other._is_callers_history = other._has_recalled = False
        return other

    async def aget(
        self, input: str | ChatMessage | None = None, **block_kwargs: Any
    ) -> list[ChatMessage]:
        """Give the history, with what memory recalls for `input` or for the unanswered question."""
        messages = await super().aget(input=input, **block_kwargs)
        question = ChatMessage(role="user", content=input) if isinstance(input, str) else input
        history = await self.aget_all(MessageStatus.ACTIVE)
        conversation, recall, session = read(history), self._memory.acontext, self._session
        asked = _unanswered(conversation)
        if asked is not None and (question is None or question.content == history[asked].content):
            block = await recall(conversation, in_loop=self._has_recalled, **session)
            self._has_recalled = True
            return self._with_block(messages, block, len(messages) - len(history) + asked)
        if question is None:
            return messages
        # These engines read before they put the question, and use the history as a template.
        block = await recall([*conversation, *read([question])], **session)
        return self._with_block(messages, _ENGINE_VARIABLE.sub(r"{ \1 }", block), None)

    async def aput(self, message: ChatMessage) -> None:
        """Add a message to the history, and store it if it is speech."""
        await self.aput_messages([message])

    async def aput_messages(self, messages: list[ChatMessage]) -> None:
        """Add messages to the history, and store those that are speech."""
        history = await self.aget_all(MessageStatus.ACTIVE)
        memory, conversation, start = self._memory, read([*history, *messages]), len(history)
        if any(turn.role == USER for turn in conversation[start:]):
            self._has_recalled = False
        elif (asked := _unanswered(conversation[:start])) is not None:
            start = asked  # The question may have come with the caller's own history.
        stored = await memory.in_worker(save_from, memory, conversation, start, **self._session)
        if not self._is_named:
            await memory.in_worker(erase_failed_attempt, memory, stored)
        await super().aput_messages(messages)

    async def aset(self, messages: list[ChatMessage]) -> None:
        """Replace the history without storing it. Turns that it undoes are withdrawn."""
        await super().aset(messages)
        self._is_callers_history, self._has_recalled = bool(messages), False

    async def areset(self, status: MessageStatus | None = None) -> None:
        """End the conversation. Long-term memory stays."""
        await super().areset(status)
        self._is_callers_history = False

    def __repr_args__(self) -> Iterator[tuple[str | None, Any]]:
        # The stock fields include the chat store, with its database's password.
        yield from ((None, self._memory), ("session_id", self.session_id))

    @property
    def _session(self) -> dict[str, Any]:
        """Only a caller undoes turns: a history that starts again after a reset is no rewind."""
        rewound = None if self._is_callers_history else never_rewound
        return {"session": self.session_id, "rewound": rewound}

    def _with_block(
        self, messages: list[ChatMessage], block: str, asked: int | None
    ) -> list[ChatMessage]:
        """`asked` is the question's index, or None if the engine will append the question."""
        if not block:
            return messages
        if self.insert_method == InsertMethod.SYSTEM:
            if not (messages and messages[0].role == MessageRole.SYSTEM):
                return [ChatMessage(role="system", content=block), *messages]
            asked = 0
        elif asked is None or _is_cache_breakpoint(messages[asked]):
            place = len(messages) if asked is None else asked + 1
            return [*messages[:place], ChatMessage(role="user", content=block), *messages[place:]]
        blocks = [TextBlock(text=f"{block}\n\n"), *messages[asked].blocks]
        changed = messages[asked].model_copy(update={"blocks": blocks})
        return [*messages[:asked], changed, *messages[asked + 1 :]]


def _unanswered(conversation: list[Message]) -> int | None:
    """The index of the newest question, if nothing but tool traffic follows it."""
    last = max((n for n, turn in enumerate(conversation) if turn.role), default=None)
    return last if last is not None and conversation[last].role == USER else None


def _is_cache_breakpoint(message: ChatMessage) -> bool:
    has_point = any(isinstance(block, CachePoint) for block in message.blocks)
    return has_point or "cache_control" in message.additional_kwargs


def _block_for_user(block: BaseMemoryBlock[Any], user_id: str) -> BaseMemoryBlock[Any]:
    if isinstance(block, BecomerMemoryBlock):
        return block.for_user(user_id)
    if isinstance(block, StaticMemoryBlock):
        return block
    raise Unsupported(f"for_user would share the block {block.name!r}. Give each user their own.")

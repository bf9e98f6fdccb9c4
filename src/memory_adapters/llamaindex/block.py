"""Long-term memory as one block of a LlamaIndex `Memory`."""

import asyncio
from typing import Any, Self

from llama_index.core.llms import ChatMessage
from llama_index.core.memory import BaseMemoryBlock
from pydantic import PrivateAttr

from memory_adapters.adapter.memory import AdapterMemory
from memory_adapters.adapter.options import Options, split_options
from memory_adapters.client.arguments import refuse_unknown
from memory_adapters.client.client import Client
from memory_adapters.core.speakers import USER
from memory_adapters.llamaindex.messages import turns_of


class BecomerMemoryBlock(BaseMemoryBlock[str]):
    """Recalls for the latest question, and stores the turns that overflow the short-term history.

    It takes the adapters' common keywords and a block's own. To store every turn as it is said,
    use `BecomerMemory`.
    """

    name: str = "long_term_memory"

    _memory: AdapterMemory = PrivateAttr()

    def __init__(self, api_key: str | None = None, **keywords: Any) -> None:
        refuse_unknown(keywords, [*Options.__annotations__, *type(self).model_fields], "keyword")
        options, fields = split_options(keywords)
        super().__init__(**fields)
        self._memory = AdapterMemory({"api_key": api_key, **options})

    @property
    def client(self) -> Client:
        return self._memory.client

    def for_user(self, user_id: str) -> Self:
        """A copy for another user."""
        other = self.model_copy()
        other._memory = self._memory.for_user(user_id)
        return other

    async def _aget(self, messages: list[ChatMessage] | None = None, **block_kwargs: Any) -> str:
        turns = turns_of(messages or ())
        question = next((turn.text for turn in reversed(turns) if turn.speaker == USER), "")
        in_prompt = [turn.text for turn in turns]
        return await asyncio.to_thread(self._memory.context, question, in_prompt=in_prompt)

    async def _aput(self, messages: list[ChatMessage]) -> None:
        session = messages[0].additional_kwargs.get("session_id") if messages else None
        await self._save(messages, session)

    async def _save(self, messages: list[ChatMessage], session: str | None) -> None:
        await asyncio.to_thread(self._memory.append, turns_of(messages), session=session)

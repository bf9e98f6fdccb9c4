"""Long-term memory as one block of a LlamaIndex `Memory`."""

from typing import Any

from llama_index.core.llms import ChatMessage
from llama_index.core.memory import BaseMemoryBlock
from pydantic import PrivateAttr

from memory_adapters.adapter.agent import Adapter
from memory_adapters.adapter.memory import AdapterMemory
from memory_adapters.adapter.options import Options, split_options
from memory_adapters.adapter.retries import without_retries
from memory_adapters.client.arguments import refuse_unknown
from memory_adapters.llamaindex.messages import read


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
        options, fields = split_options(keywords)
        super().__init__(**fields)
        self._memory = AdapterMemory({"api_key": api_key, **options})

    async def _aget(self, messages: list[ChatMessage] | None = None, **block_kwargs: Any) -> str:
        # After each round of tools an agent appends its question again, like a retry.
        return await self._memory.acontext(without_retries(read(messages or [])))

    async def _aput(self, messages: list[ChatMessage]) -> None:
        session = messages[0].additional_kwargs.get("session_id") if messages else None
        turns = without_retries(read(messages))
        await self._memory.in_worker(self._memory.append, turns, session=session)

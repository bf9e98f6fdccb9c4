"""Memory as a retriever."""

from typing import Any

from langchain_core.callbacks import (
    AsyncCallbackManagerForRetrieverRun,
    CallbackManagerForRetrieverRun,
)
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from pydantic import Field

from memory_adapters.adapter.agent import Adapter
from memory_adapters.adapter.hits import details_of
from memory_adapters.adapter.memory import DEFAULT_SEARCH_TOP_K, AdapterMemory
from memory_adapters.client.arguments import SearchOptions, refuse_unknown

_PER_CALL = ("top_k", *SearchOptions.__annotations__)


class BecomerRetriever(Adapter, BaseRetriever):
    """Gives the memories that bear on a query as documents, best first.

    Args:
        **options: The adapters' common keywords; `top_k` is 5 by default. `invoke` also takes
            `top_k` and the options of `Client.search`.

    Raises:
        InvalidInput: A keyword is unknown or has a bad value.
    """

    top_k: int
    binding: AdapterMemory = Field(exclude=True)
    """A field because `configurable_fields` builds a new retriever from the fields alone, which
    must not fall back to the default namespace."""

    def __init__(self, **options: Any) -> None:
        fields = {name: options.pop(name) for name in type(self).model_fields if name in options}
        if options or "binding" not in fields:
            binding = AdapterMemory(options | {"top_k": fields.get("top_k")})
            fields |= {"binding": binding, "top_k": binding.top_k or DEFAULT_SEARCH_TOP_K}
        super().__init__(**fields)

    @property
    def _memory(self) -> AdapterMemory:
        return self.binding

    @_memory.setter
    def _memory(self, memory: AdapterMemory) -> None:
        self.binding = memory

    def _get_relevant_documents(
        self, query: str, *, run_manager: CallbackManagerForRetrieverRun, **options: Any
    ) -> list[Document]:
        options.pop("verbose", None)  # LangChain's own, which it passes on.
        refuse_unknown(options, _PER_CALL)
        return [
            Document(hit.memory.content, id=hit.memory.id or None, metadata=details_of(hit))
            for hit in self.binding.search(query, **{"top_k": self.top_k, **options})
        ]

    async def _aget_relevant_documents(
        self, query: str, *, run_manager: AsyncCallbackManagerForRetrieverRun, **options: Any
    ) -> list[Document]:
        search, manager = self._get_relevant_documents, run_manager.get_sync()
        return await self.binding.in_reader(search, query, run_manager=manager, **options)

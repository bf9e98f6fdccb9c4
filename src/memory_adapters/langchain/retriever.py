"""Memory as a retriever."""

import asyncio
from typing import Any, Self

from langchain_core.callbacks import (
    AsyncCallbackManagerForRetrieverRun,
    CallbackManagerForRetrieverRun,
)
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from pydantic import Field

from memory_adapters.adapter.hits import details_of
from memory_adapters.adapter.memory import AdapterMemory
from memory_adapters.client.arguments import SearchOptions, refuse_unknown
from memory_adapters.client.client import Client

_PER_CALL = ("top_k", *SearchOptions.__annotations__)


class BecomerRetriever(BaseRetriever):
    """Gives the memories that bear on a query as documents, best first.

    It takes the adapters' common keywords. `invoke` also takes `top_k` and `search`'s options.
    """

    top_k: int
    binding: AdapterMemory = Field(exclude=True)
    """A field because `configurable_fields` builds a new retriever from the fields alone, which
    must not fall back to the default namespace."""

    def __init__(self, **options: Any) -> None:
        fields = {name: options.pop(name) for name in type(self).model_fields if name in options}
        if options or "binding" not in fields:
            binding = AdapterMemory(options | {"top_k": fields.get("top_k")})
            fields |= {"binding": binding, "top_k": (binding.top_k or 5)}
        super().__init__(**fields)

    @property
    def client(self) -> Client:
        """The client of this retriever's namespace."""
        return self.binding.client

    def for_user(self, user_id: str) -> Self:
        """A copy with the same settings, bound to another user."""
        return self.model_copy(update={"binding": self.binding.for_user(user_id)})

    def _get_relevant_documents(
        self, query: str, *, run_manager: CallbackManagerForRetrieverRun, **options: Any
    ) -> list[Document]:
        options.pop("verbose", None)  # LangChain's own, which it passes on.
        refuse_unknown(options, _PER_CALL)
        with self.binding.error_policy("recall"):
            return [
                Document(hit.memory.content, id=hit.memory.id or None, metadata=details_of(hit))
                for hit in self.client.search(query, **{"top_k": self.top_k, **options})
            ]
        return []

    async def _aget_relevant_documents(
        self, query: str, *, run_manager: AsyncCallbackManagerForRetrieverRun, **options: Any
    ) -> list[Document]:
        return await asyncio.to_thread(
            self._get_relevant_documents, query, run_manager=run_manager.get_sync(), **options
        )

"""Lasting memory for AI agents, with no LLM call and no account."""

from typing import TYPE_CHECKING

from memory_adapters.authority import Principal
from memory_adapters.backends.protocols import Backend
from memory_adapters.client import Client
from memory_adapters.errors import (
    AuthError,
    BackendUnavailable,
    InvalidInput,
    MemoryAdaptersError,
    NotAuthorized,
    NotFound,
    QuotaExceeded,
    RateLimited,
    Unsupported,
)
from memory_adapters.lazy import lazy_exports
from memory_adapters.maintenance import reindex
from memory_adapters.namespaces import AgentNamespace, PipelineNamespaces, SharedNamespace
from memory_adapters.pipelines import MultiAgentPipeline, SelfImprovingPipeline
from memory_adapters.records import Decision, Hit, Memory, Query

if TYPE_CHECKING:
    from memory_adapters.async_client import AsyncClient
    from memory_adapters.guarding import guard
    from memory_adapters.langchain import BecomerAgentMemory as BecomerAgentMemory
    from memory_adapters.langchain import BecomerMemory as BecomerMemory

# LangChain's names are left out, so that `import *` works without LangChain.
__all__ = [
    "AgentNamespace",
    "AsyncClient",
    "AuthError",
    "Backend",
    "BackendUnavailable",
    "Client",
    "Decision",
    "Hit",
    "InvalidInput",
    "Memory",
    "MemoryAdaptersError",
    "MultiAgentPipeline",
    "NotAuthorized",
    "NotFound",
    "PipelineNamespaces",
    "Principal",
    "Query",
    "QuotaExceeded",
    "RateLimited",
    "SelfImprovingPipeline",
    "SharedNamespace",
    "Unsupported",
    "guard",
    "reindex",
]

_LAZY = {
    "AsyncClient": "async_client",  # These two need asyncio, which is slow to import.
    "guard": "guarding",
    "BecomerMemory": "langchain",
    "BecomerAgentMemory": "langchain",
}
__getattr__ = lazy_exports(__name__, _LAZY)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})

"""Lasting memory for AI agents, with no LLM call and no account."""

from typing import TYPE_CHECKING

from memory_adapters.backends.maintenance import reindex
from memory_adapters.client.client import Client
from memory_adapters.client.pipelines import MultiAgentPipeline, SelfImprovingPipeline
from memory_adapters.client.teams import AgentNamespace, PipelineNamespaces, SharedNamespace
from memory_adapters.core.authority import Principal
from memory_adapters.core.extras import lazy_exports
from memory_adapters.core.records import Decision, Hit, Memory, Query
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
from memory_adapters.protocols.backend import Backend

if TYPE_CHECKING:
    from memory_adapters.adapter.agent import AgentMemory
    from memory_adapters.adapter.redaction import redact_secrets
    from memory_adapters.client.async_client import AsyncClient
    from memory_adapters.client.guard import guard
    from memory_adapters.langchain import BecomerAgentMemory as BecomerAgentMemory
    from memory_adapters.langchain import BecomerMemory as BecomerMemory

# LangChain's names are left out, so that `import *` works without LangChain.
__all__ = [
    "AgentMemory",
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
    "redact_secrets",
    "reindex",
]

_LAZY = {
    "AgentMemory": "adapter.agent",  # These three need asyncio, which is slow to import.
    "AsyncClient": "client.async_client",
    "guard": "client.guard",
    "redact_secrets": "adapter.redaction",
    "BecomerMemory": "langchain",
    "BecomerAgentMemory": "langchain",
}
__getattr__ = lazy_exports(__name__, _LAZY)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})

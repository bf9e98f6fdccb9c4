"""Memory for LangChain's agents and chains."""

from typing import TYPE_CHECKING

from memory_adapters.core.extras import lazy_exports, require_extra

require_extra("langchain", "langchain_core")

if TYPE_CHECKING:
    from memory_adapters.langchain.classic import BecomerAgentMemory, BecomerMemory
    from memory_adapters.langchain.history import BecomerChatMessageHistory
    from memory_adapters.langchain.middleware import BecomerMiddleware
    from memory_adapters.langchain.retriever import BecomerRetriever
    from memory_adapters.langchain.tools import memory_tools

__all__ = [
    "BecomerAgentMemory",
    "BecomerChatMessageHistory",
    "BecomerMemory",
    "BecomerMiddleware",
    "BecomerRetriever",
    "memory_tools",
]

# Some of the base classes are deprecated, and their removal must not break the others.
__getattr__ = lazy_exports(
    __name__,
    {
        "BecomerAgentMemory": "classic",
        "BecomerChatMessageHistory": "history",
        "BecomerMemory": "classic",
        "BecomerMiddleware": "middleware",
        "BecomerRetriever": "retriever",
        "memory_tools": "tools",
    },
)

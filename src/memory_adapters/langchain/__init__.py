"""Memory for LangChain's agents and chains."""

from typing import TYPE_CHECKING

from memory_adapters.extras import require_extra
from memory_adapters.lazy import lazy_exports

require_extra("langchain", "langchain_core")

if TYPE_CHECKING:
    from memory_adapters.langchain.classic import BecomerAgentMemory, BecomerMemory

__all__ = ["BecomerAgentMemory", "BecomerMemory"]

# Some of the base classes are deprecated, and their removal must not break the others.
__getattr__ = lazy_exports(__name__, {"BecomerAgentMemory": "classic", "BecomerMemory": "classic"})

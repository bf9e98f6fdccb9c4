"""Memory for LlamaIndex's agents and chat engines."""

from memory_adapters.core.extras import require_extra

require_extra("llamaindex", "llama_index.core")

from memory_adapters.llamaindex.memory import BecomerMemory, BecomerMemoryBlock

__all__ = ["BecomerMemory", "BecomerMemoryBlock"]

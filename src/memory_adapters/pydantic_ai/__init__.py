"""Memory for Pydantic AI."""

from memory_adapters.core.extras import require_extra

require_extra("pydantic-ai", "pydantic_ai")

from memory_adapters.pydantic_ai.capability import BecomerMemory

__all__ = ["BecomerMemory"]

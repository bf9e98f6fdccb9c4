"""Memory for Google's Agent Development Kit."""

from memory_adapters.core.extras import require_extra

require_extra("adk", "google.adk")

from memory_adapters.adk.service import BecomerMemoryService

__all__ = ["BecomerMemoryService"]

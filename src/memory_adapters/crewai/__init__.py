"""Memory for CrewAI's crews and agents."""

from memory_adapters.core.extras import require_extra

require_extra("crewai", "crewai")

from memory_adapters.crewai.memory import BecomerMemory
from memory_adapters.crewai.wiring import wire

__all__ = ["BecomerMemory"]

wire()

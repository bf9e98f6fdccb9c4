"""Memory for the OpenAI Agents SDK."""

from memory_adapters.core.extras import require_extra

require_extra("openai-agents", "agents")

from memory_adapters.openai_agents.memory import BecomerMemory
from memory_adapters.openai_agents.session import BecomerSession

__all__ = ["BecomerMemory", "BecomerSession"]

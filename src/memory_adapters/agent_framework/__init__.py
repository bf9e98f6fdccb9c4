"""Memory for Microsoft Agent Framework."""

from memory_adapters.core.extras import require_extra

require_extra("agent-framework", "agent_framework")

from memory_adapters.agent_framework.providers import BecomerContextProvider, BecomerHistoryProvider

__all__ = ["BecomerContextProvider", "BecomerHistoryProvider"]

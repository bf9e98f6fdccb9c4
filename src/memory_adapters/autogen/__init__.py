"""Memory for AutoGen's agents and teams."""

from memory_adapters.core.extras import require_extra

require_extra("autogen", "autogen_core", "autogen_agentchat")

# Not lazy: AutoGen's load_component does not ask a module's __getattr__.
from memory_adapters.autogen.chat_context import BecomerChatContext
from memory_adapters.autogen.memory import BecomerMemory

__all__ = ["BecomerChatContext", "BecomerMemory"]

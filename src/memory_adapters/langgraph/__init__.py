"""A checkpointer, a store and long-term memory for LangGraph."""

from memory_adapters.core.extras import require_extra

require_extra("langgraph", "langgraph.checkpoint.base", "langgraph.config")

from memory_adapters.langgraph.memory import BecomerMemory
from memory_adapters.langgraph.saver import BecomerSaver
from memory_adapters.langgraph.store import BecomerStore

__all__ = ["BecomerMemory", "BecomerSaver", "BecomerStore"]

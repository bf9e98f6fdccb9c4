"""Tools with which a model saves to memory and searches it."""

from typing import Unpack

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import ArgsSchema, BaseTool
from pydantic import BaseModel, Field, PrivateAttr

from memory_adapters.adapter.agent import Adapter
from memory_adapters.adapter.memory import AdapterMemory
from memory_adapters.adapter.options import Options
from memory_adapters.core.speakers import ASSISTANT, Turn


def memory_tools(**options: Unpack[Options]) -> list[BaseTool]:
    """The tools `save_memory` and `search_memory`. The model cannot choose whose memory they use.

    It takes the adapters' common keywords, and `user_id` may be a function of the run's config.
    """
    binding = AdapterMemory(options, user_from_config=True)
    tools = (_SaveMemory(), _SearchMemory())
    for tool in tools:
        tool._memory = binding
    return list(tools)


class _Fact(BaseModel):
    content: str = Field(description="One fact, in a full sentence that is clear by itself.")


class _Question(BaseModel):
    query: str = Field(description="A question or a few words about what you need to know.")


class _MemoryTool(Adapter, BaseTool):
    _memory: AdapterMemory = PrivateAttr()


class _SaveMemory(_MemoryTool):
    name: str = "save_memory"
    description: str = "Save a fact to long-term memory, so that later conversations can use it."
    args_schema: ArgsSchema = _Fact

    def _run(self, content: str, config: RunnableConfig) -> str:
        binding = self._memory.for_run(config)
        if not content.strip():
            return "Not saved: content is empty."
        return (
            "Saved." if binding.append([Turn(ASSISTANT, content)]) else "Not saved: memory failed."
        )


class _SearchMemory(_MemoryTool):
    name: str = "search_memory"
    description: str = "Search long-term memory for facts and for what was said in the past."
    args_schema: ArgsSchema = _Question

    def _run(self, query: str, config: RunnableConfig) -> str:
        return self._memory.for_run(config).context(query) or "Memory gave nothing for that query."

"""Tools with which a model saves to memory, searches it, and forgets or pins what it found."""

from typing import Unpack

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import ArgsSchema, BaseTool
from pydantic import BaseModel, Field, PrivateAttr

from memory_adapters.adapter import tools
from memory_adapters.adapter.agent import Adapter
from memory_adapters.adapter.memory import AdapterMemory
from memory_adapters.adapter.options import Options
from memory_adapters.client.client import scope_of
from memory_adapters.core.speakers import ASSISTANT, Turn
from memory_adapters.core.validation import check_flag


def memory_tools(
    *, forget: bool = False, pin: bool = False, **options: Unpack[Options]
) -> list[BaseTool]:
    """Make the tools `save_memory` and `search_memory`. The model cannot choose whose memory.

    Args:
        forget: Add `forget_memory`, which hides a memory and the turns that repeat it.
        pin: Add `pin_memory`, which has a memory recalled whatever the topic.
        **options: The adapters' common keywords. `user_id` may be a function of the run's config.

    Returns:
        The tools, in that order; with `read_only`, `search_memory` alone.

    Raises:
        InvalidInput: A keyword is unknown or has a bad value.
        Unsupported: The backend cannot forget or pin one memory.
    """
    memory = AdapterMemory(options, user_from_config=True)
    by_id: list[_MemoryTool] = [_ForgetMemory()] if check_flag(forget, "forget") else []
    by_id += [_PinMemory()] if check_flag(pin, "pin") else []
    offered: list[_MemoryTool] = [_SearchMemory()]
    if not memory.read_only:
        offered = [_SaveMemory(), _SearchMemory(show_ids=bool(by_id)), *by_id]
    if by_id:
        scope_of(memory.unbound_client).records(by_id[0].name)
    for tool in offered:
        tool._memory = memory
    return list(offered)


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
        memory = self._memory.for_run(config)
        if not content.strip():
            return "Not saved: content is empty."
        if memory.append([Turn(ASSISTANT, content)]):
            return "Saved."
        return "Not saved: memory failed, or may not keep that."


class _SearchMemory(_MemoryTool):
    name: str = "search_memory"
    description: str = "Search long-term memory for facts and for what was said in the past."
    args_schema: ArgsSchema = _Question
    show_ids: bool = False

    def _run(self, query: str, config: RunnableConfig) -> str:
        block = self._memory.for_run(config).context(query, show_ids=self.show_ids)
        return block or "Memory gave nothing for that query."


class _ForgetMemory(_MemoryTool):
    name: str = "forget_memory"
    description: str = tools.FORGET_DESCRIPTION
    args_schema: ArgsSchema = tools.ForgetArguments

    def _run(self, id: str, config: RunnableConfig, fact: str = "") -> str:
        return tools.forget(self._memory.for_run(config), id, fact)


class _PinMemory(_MemoryTool):
    name: str = "pin_memory"
    description: str = tools.PIN_DESCRIPTION
    args_schema: ArgsSchema = tools.PinArguments

    def _run(self, id: str, config: RunnableConfig, pinned: bool = True) -> str:
        return tools.pin(self._memory.for_run(config), id, pinned)

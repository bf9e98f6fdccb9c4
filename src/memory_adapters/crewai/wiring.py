"""Wraps the few places in CrewAI where its memory interface says too little.

CrewAI never tells a memory which agent is asking, and rebuilds it as the stock one in a copy. Its
hooks are no remedy: they run before roles are filled in, and any code may clear them. Each wrapper
leaves crews and agents with other memories as they were.
"""

from functools import wraps
from inspect import iscoroutinefunction, signature
from typing import Any

from crewai import Agent, Crew, Task
from crewai.agents.agent_builder.base_agent import BaseAgent
from crewai.agents.agent_builder.base_agent_executor import BaseAgentExecutor
from crewai.tools import memory_tools

from memory_adapters.crewai import crews, runs
from memory_adapters.errors import Unsupported

WRAPPERS: list[tuple[object, str, crews.Stock]] = [
    (Agent, "_retrieve_memory_context", runs.recall_for_task),
    (Agent, "_prepare_kickoff", runs.recall_for_kickoff),
    (BaseAgentExecutor, "_save_to_memory", runs.note_answer),
    (Agent, "_save_kickoff_to_memory", runs.save_kickoff),
    (Agent, "_finalize_task_execution", runs.finish_attempt),
    (Task, "_execute_core", runs.run_task),
    (Task, "_aexecute_core", runs.arun_task),
    (Crew, "_prepare_tools", crews.prepare_tools),
    (memory_tools, "create_memory_tools", crews.create_memory_tools),
    (BaseAgent, "copy", crews.copy_agent),
    (Crew, "copy", crews.copy_crew),
    (Crew, "reset_memories", crews.reset_crew),
]


def wire() -> None:
    for owner, name, wrapper in WRAPPERS:
        if not _fits(getattr(owner, name, None), wrapper):
            raise Unsupported(f"This version of CrewAI has no {name} that the adapter can wrap.")
    for owner, name, wrapper in WRAPPERS:
        setattr(owner, name, _wrapped(getattr(owner, name), wrapper))


def _fits(stock: crews.Stock | None, wrapper: crews.Stock) -> bool:
    """Whether it takes what the wrapper names, in that order, and no more than is passed on."""
    if stock is None or iscoroutinefunction(stock) != iscoroutinefunction(wrapper):
        return False
    theirs, ours = [*signature(stock).parameters][1:], [*signature(wrapper).parameters][2:]
    return theirs[: len(ours) - 2] == ours[:-2] if "more" in ours else theirs == ours


def _wrapped(stock: crews.Stock, wrapper: crews.Stock) -> crews.Stock:
    def call(*arguments: Any, **keywords: Any) -> Any:
        return wrapper(stock, *arguments, **keywords)

    async def acall(*arguments: Any, **keywords: Any) -> Any:
        return await wrapper(stock, *arguments, **keywords)

    return wraps(stock)(acall if iscoroutinefunction(stock) else call)

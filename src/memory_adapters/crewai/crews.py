"""Which memory an agent uses, through crews that are copied, reused and reset."""

from collections.abc import Callable
from typing import Any

from crewai import Crew
from crewai.agents.agent_builder.base_agent import BaseAgent
from crewai.memory.unified_memory import Memory
from crewai.utilities.crew.crew_context import get_crew_context
from crewai.utilities.i18n import get_i18n

from memory_adapters.crewai.memory import NO_STOCK_PART, BecomerMemory
from memory_adapters.crewai.tools import tools_for
from memory_adapters.errors import InvalidInput

Stock = Callable[..., Any]


def crew_memory(crew: Any) -> object:
    """A crew reads its `memory` field only when it is built. One that was set since must count,
    or the crew would go on with the last user's."""
    if not isinstance(crew, Crew):
        return None
    if isinstance(crew.memory, BecomerMemory):
        crew._memory = crew.memory
    elif not crew.memory and isinstance(crew._memory, BecomerMemory):
        crew._memory = None
    return crew._memory


def memory_of(agent: Any, crew: Any) -> BecomerMemory | None:
    """The agent's own memory, or its role's part of the crew's; None if that is not ours."""
    own = getattr(agent, "memory", None)
    memory, running = own or crew_memory(crew), get_crew_context()
    if type(memory) is Memory and memory.embedder == NO_STOCK_PART:
        raise InvalidInput(
            "A checkpoint does not hold a BecomerMemory. After from_checkpoint(), set "
            f"{'agent' if own else 'crew'}.memory = BecomerMemory(...) again, then kickoff()."
        )
    if not isinstance(memory, BecomerMemory):
        return None
    # An agent points to the crew that started last, whose memory may be another user's.
    if not own and running and running.id != str(crew.id):
        raise InvalidInput(
            f"The agent {agent.role!r} is in two crews that run at once. Give each run agents "
            "of its own, as crew.copy() does."
        )
    return memory if own or agent is None else memory._for_role(str(agent.role))


def prepare_tools(stock: Stock, crew: Crew, agent: BaseAgent, *more: Any, **keywords: Any) -> Any:
    memory, tools = memory_of(agent, crew), stock(crew, agent, *more, **keywords)
    return crew._merge_tools(tools, tools_for(memory)) if memory else tools


def create_memory_tools(stock: Stock, memory: object) -> Any:
    return tools_for(memory) if isinstance(memory, BecomerMemory) else stock(memory)


def copy_agent(stock: Stock, agent: BaseAgent) -> Any:
    other = stock(agent)
    if isinstance(agent.memory, BecomerMemory):
        other.memory = agent.memory
    return other


def copy_crew(stock: Stock, crew: Crew) -> Any:
    crew_memory(crew)
    return stock(crew)


def reset_crew(stock: Stock, crew: Crew, *more: Any, **keywords: Any) -> Any:
    """Name the crew's roles to its memory, which may not have served them in this process."""
    if isinstance(memory := crew_memory(crew), BecomerMemory):
        agents = [*crew.agents, crew.manager_agent, *(task.agent for task in crew.tasks)]
        roles = [agent.role for agent in agents if agent and not agent.memory]
        if crew.manager_llm:
            i18n = get_i18n(prompt_file=crew.prompt_file)
            roles.append(i18n.retrieve("hierarchical_manager_agent", "role"))
        for role in roles:
            memory._for_role(role)
    return stock(crew, *more, **keywords)

"""Wraps the few places in CrewAI where its memory interface says too little.

CrewAI never tells a memory which agent is asking, and rebuilds it as the stock one in a copy. Its
hooks are no remedy: they run before roles are filled in, and any code may clear them. Each wrapper
leaves crews and agents with other memories as they were.
"""

from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any

from crewai import Agent, Crew, Task
from crewai.agents.agent_builder.base_agent import BaseAgent
from crewai.agents.agent_builder.base_agent_executor import BaseAgentExecutor
from crewai.tools import memory_tools
from crewai.utilities.agent_utils import message_content_text
from crewai.utilities.crew.crew_context import get_crew_context
from crewai.utilities.i18n import get_i18n

from memory_adapters.crewai.caller import Caller, calling_as
from memory_adapters.crewai.memory import BecomerMemory, is_left_by_a_dump
from memory_adapters.crewai.signals import errors_stop_the_crew
from memory_adapters.errors import InvalidInput, Unsupported

_Stock = Callable[..., Any]


def wire() -> None:
    wrappers: list[tuple[object, str, _Stock]] = [
        (Agent, "_retrieve_memory_context", _recall_for_task),
        (Agent, "_prepare_kickoff", _recall_for_kickoff),
        (BaseAgentExecutor, "_save_to_memory", _save_task),
        (Agent, "_save_kickoff_to_memory", _save_kickoff),
        (Crew, "_prepare_tools", _prepare_tools),
        (memory_tools, "create_memory_tools", _create_memory_tools),
        (BaseAgent, "copy", _copy_agent),
        (Crew, "copy", _copy_crew),
        (Crew, "reset_memories", _reset_crew),
    ]
    for owner, name, _ in wrappers:
        if not hasattr(owner, name):
            raise Unsupported(f"This version of CrewAI has no {name}, which the adapter needs.")
    for owner, name, wrapper in wrappers:
        setattr(owner, name, _wrapped(getattr(owner, name), wrapper))


def _wrapped(stock: _Stock, wrapper: _Stock) -> _Stock:
    @wraps(stock)
    def call(*arguments: Any, **keywords: Any) -> Any:
        return wrapper(stock, *arguments, **keywords)

    return call


def _crew_memory(crew: Any) -> object:
    """A crew reads its `memory` field only when it is built. One that was set since must count,
    or the crew would go on with the last user's."""
    if not isinstance(crew, Crew):
        return None
    if isinstance(crew.memory, BecomerMemory):
        crew._memory = crew.memory
    elif not crew.memory and isinstance(crew._memory, BecomerMemory):
        crew._memory = None
    return crew._memory


def _role_in(crew: Any, agent: Any) -> str | None:
    """The agent's role, if the memory that it uses is its crew's."""
    own = getattr(agent, "memory", None)
    memory, running = own or _crew_memory(crew), get_crew_context()
    with errors_stop_the_crew():
        if is_left_by_a_dump(memory):
            raise InvalidInput(
                "A checkpoint does not hold a BecomerMemory. After from_checkpoint(), set "
                f"{'agent' if own else 'crew'}.memory = BecomerMemory(...) again, then kickoff()."
            )
        # An agent points to the crew that started last, whose memory may be another user's.
        if not own and isinstance(memory, BecomerMemory) and running and running.id != str(crew.id):
            raise InvalidInput(
                f"The agent {agent.role!r} is in two crews that run at once. Give each run agents "
                "of its own, as crew.copy() does."
            )
    return None if own or agent is None else str(agent.role)


def _recall_for_task(stock: _Stock, agent: Agent, task: Task, task_prompt: str) -> Any:
    earlier = [each.output.raw for each in getattr(agent.crew, "tasks", ()) if each.output]
    in_prompt = [task.description, *(text for text in earlier if text in task_prompt)]
    with calling_as(Caller(_role_in(agent.crew, agent), in_prompt)):
        return stock(agent, task, task_prompt)


def _recall_for_kickoff(
    stock: _Stock, agent: Agent, messages: Any, *arguments: Any, **keywords: Any
) -> Any:
    _role_in(None, agent)
    in_prompt: list[str] = []
    if isinstance(agent.memory, BecomerMemory):
        in_prompt = [messages] if isinstance(messages, str) else _texts(messages)
    with calling_as(Caller(in_prompt=in_prompt)):
        return stock(agent, messages, *arguments, **keywords)


def _save_task(stock: _Stock, executor: BaseAgentExecutor, output: Any) -> Any:
    if executor.agent is None or executor.task is None:
        return stock(executor, output)
    crew = executor.agent.crew
    # An executor keeps the first crew that its agent was in, and would save to that one's user.
    if any(isinstance(_crew_memory(each), BecomerMemory) for each in (crew, executor.crew)):
        executor.crew = crew if isinstance(crew, Crew) else None
    with calling_as(Caller(_role_in(crew, executor.agent))):
        return stock(executor, output)


def _save_kickoff(stock: _Stock, agent: Agent, messages: Any, output_text: str) -> Any:
    """CrewAI would store the whole conversation again with each request."""
    if isinstance(agent.memory, BecomerMemory) and not isinstance(messages, str):
        requests = _texts(message for message in messages if message.get("role") == "user")
        messages = requests[-1] if requests else ""
    return stock(agent, messages, output_text)


def _texts(messages: Iterable[Any]) -> list[str]:
    return [message_content_text(message) for message in messages if message.get("content")]


def _prepare_tools(
    stock: _Stock, crew: Crew, agent: BaseAgent, *arguments: Any, **keywords: Any
) -> Any:
    with calling_as(Caller(_role_in(crew, agent))):
        return stock(crew, agent, *arguments, **keywords)


def _create_memory_tools(stock: _Stock, memory: object) -> Any:
    if not isinstance(memory, BecomerMemory):
        return stock(memory)
    tools = stock(memory._for_caller())
    for tool in tools:
        # A crew has one cache for all its agents, which would hand one role another's results.
        tool.cache_function = _never
    return tools


def _never(*_: object) -> bool:
    return False


def _copy_agent(stock: _Stock, agent: BaseAgent) -> Any:
    other = stock(agent)
    if isinstance(agent.memory, BecomerMemory):
        other.memory = agent.memory
    return other


def _copy_crew(stock: _Stock, crew: Crew) -> Any:
    _crew_memory(crew)
    return stock(crew)


def _reset_crew(stock: _Stock, crew: Crew, *arguments: Any, **keywords: Any) -> Any:
    """Name the crew's roles to its memory, which may not have served them in this process."""
    if isinstance(memory := _crew_memory(crew), BecomerMemory):
        agents = [*crew.agents, crew.manager_agent, *(task.agent for task in crew.tasks)]
        roles = [agent.role for agent in agents if agent and not agent.memory]
        if crew.manager_llm:
            i18n = get_i18n(prompt_file=crew.prompt_file)
            roles.append(i18n.retrieve("hierarchical_manager_agent", "role"))
        for role in roles:
            memory._for_role(role)
    return stock(crew, *arguments, **keywords)

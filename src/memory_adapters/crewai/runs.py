"""Recalls before a task or a lone agent's run, and saves what was accepted after it.

Both happen outside CrewAI's own calls to memory, which drop errors and come before guardrails.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from uuid import uuid4

from crewai import Agent, Crew, Task
from crewai.utilities.i18n import I18N_DEFAULT
from pydantic import BaseModel

from memory_adapters.adapter.messages import Message, read_messages, speech_of
from memory_adapters.core.recent import Recent
from memory_adapters.core.speakers import ASSISTANT, USER
from memory_adapters.crewai.crews import Stock, crew_memory, memory_of
from memory_adapters.crewai.memory import BecomerMemory, for_prompt
from memory_adapters.crewai.records import Said

_CHAT_HEADING = "\n\n" + I18N_DEFAULT.slice("conversation_history_instruction")
_MAX_ANSWERS_NOTED = 1_000
_is_from_tool: Recent[bool] = Recent(_MAX_ANSWERS_NOTED)


@dataclass
class _Run:
    task: Task
    save: Callable[[str], None] | None = None
    """Stores the request with the answer that is accepted in the end."""
    delegated: list[Callable[[], None]] = field(default_factory=list)
    """Each stores a coworker's exchange, unless a guardrail rejects the attempt that it was in."""
    in_last_attempt: int = 0


_run = ContextVar[_Run | None]("memory_adapters_run", default=None)


def _request_in(task: Task, agent: Any) -> Message:
    """The description, without the plans and instructions that CrewAI appends to it."""
    text = task.description
    if getattr(agent.crew, "planning", False) or agent.a2a:
        text = getattr(task, "_input_description", None) or text
    if agent.planning_enabled:
        text = text.partition("\n\nPlanning:\n")[0]
    return Message(USER, speech_of(text.partition(_CHAT_HEADING)[0]))


def _recalling(memory: BecomerMemory, messages: Any, build_prompt: Callable[[], Any]) -> Any:
    token = for_prompt.set(memory._matches(messages))
    try:
        return build_prompt()
    finally:
        for_prompt.reset(token)


def recall_for_task(stock: Stock, agent: Agent, task: Task, task_prompt: str) -> Any:
    if not (memory := memory_of(agent, agent.crew)):
        return stock(agent, task, task_prompt)
    inputs = getattr(agent.crew, "_inputs", None) or {}
    chat = json.loads(inputs.get("crew_chat_messages") or "[]")
    outputs = [each.output.raw for each in getattr(agent.crew, "tasks", ()) if each.output]
    handed = [Message(ASSISTANT, text) for text in outputs if text in task_prompt]
    conversation = [*chat, *handed, _request_in(task, agent)]
    return _recalling(memory, conversation, partial(stock, agent, task, task_prompt))


def recall_for_kickoff(
    stock: Stock, agent: Agent, messages: Any, *more: Any, **keywords: Any
) -> Any:
    prepare, memory = partial(stock, agent, messages, *more, **keywords), memory_of(agent, None)
    return _recalling(memory, messages, prepare) if memory else prepare()


def note_answer(stock: Stock, executor: Any, output: Any) -> Any:
    """Takes the place of CrewAI's own save, and notes whether the answer is a tool's result."""
    agent = executor.agent
    crew = getattr(agent, "crew", None) if executor.task else None
    if agent is None or not memory_of(agent, crew):
        # An executor keeps the first crew that its agent was in, and would save to that one's user.
        if isinstance(crew_memory(executor.crew), BecomerMemory):
            executor.crew = crew if isinstance(crew, Crew) else None
        return stock(executor, output)
    is_native = output.thought == "Tool result is the final answer"
    is_in_trace = output.text.endswith(f"\nObservation: {output.output}")
    _is_from_tool[agent.id, hash(str(output.output))] = is_native or is_in_trace


def _save(memory: BecomerMemory, agent: Agent, request: Message, result: object) -> None:
    answer = result.model_dump_json() if isinstance(result, BaseModel) else str(result)
    speech = "" if _is_from_tool.get((agent.id, hash(answer))) else answer
    turns = [Said.by(request.speaker, request.text), Said.by(ASSISTANT, speech)]
    memory._store(turns, uuid4().hex, agent.role)


def save_kickoff(stock: Stock, agent: Agent, messages: Any, output_text: str) -> Any:
    """Stores the newest request alone, where CrewAI would store the whole conversation again."""
    if not (memory := memory_of(agent, None)):
        return stock(agent, messages, output_text)
    requests = [Message(USER, ""), *(each for each in read_messages(messages) if each.role == USER)]
    _save(memory, agent, requests[-1], output_text)


def finish_attempt(stock: Stock, agent: Agent, task: Task, result: Any) -> Any:
    answer, memory, run = stock(agent, task, result), memory_of(agent, agent.crew), _run.get()
    save = partial(_save, memory, agent, _request_in(task, agent)) if memory else None
    if run and run.task is task:
        del run.delegated[: run.in_last_attempt]
        run.save, run.in_last_attempt = save, len(run.delegated)
    elif save and run and (run.task.guardrail or run.task.guardrails):
        run.delegated.append(partial(save, answer))
    elif save:
        save(answer)
    return answer


@contextmanager
def _running(task: Task) -> Iterator[None]:
    run, before = _Run(task), task.output
    token = _run.set(run)
    try:
        yield
    finally:
        _run.reset(token)
        # A new output has passed the guardrails, even if a callback has failed since.
        if task.output is not None and task.output is not before:
            for save in run.delegated:
                save()
            if run.save:
                run.save(task.output.raw)


def run_task(stock: Stock, task: Task, *more: Any, **keywords: Any) -> Any:
    with _running(task):
        return stock(task, *more, **keywords)


async def arun_task(stock: Stock, task: Task, *more: Any, **keywords: Any) -> Any:
    with _running(task):
        return await stock(task, *more, **keywords)

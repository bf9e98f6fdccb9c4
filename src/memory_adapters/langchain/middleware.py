"""Memory for `create_agent`."""

import asyncio
import operator
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Annotated, Any, NotRequired, Unpack

from memory_adapters.core.extras import require_extra

require_extra("langchain", "langchain")

from langchain.agents.middleware.types import (
    AgentMiddleware,
    AgentState,
    ExtendedModelResponse,
    ModelRequest,
    ModelResponse,
    PrivateStateAttr,
)
from langchain_core.messages import BaseMessage, SystemMessage
from langgraph.config import get_config
from langgraph.runtime import Runtime
from langgraph.types import Command

from memory_adapters.adapter.agent import Adapter
from memory_adapters.adapter.memory import AdapterMemory
from memory_adapters.adapter.options import Options
from memory_adapters.core.speakers import ASSISTANT, USER, Turn
from memory_adapters.core.validation import check_label
from memory_adapters.langchain.text import speaker_of, text_of

_Request = ModelRequest[Any]
_Response = ModelResponse[Any]
_Said = dict[str, str]
"""The user's texts by message id, oldest first."""


class _State(AgentState[Any]):
    becomer_unsaved: NotRequired[Annotated[dict[str, _Said], PrivateStateAttr, operator.or_]]
    """By middleware name. A summary can replace the user's message before the run ends, and
    another instance may resume the run, so the text waits here."""


class BecomerMiddleware(Adapter, AgentMiddleware[_State, Any]):
    """Adds what memory recalls to each model call, and saves the turn when the run ends.

    It takes the adapters' common keywords, and `user_id` may be a function of the run's config.
    Two of them in one agent need a `name` each.
    """

    state_schema = _State

    def __init__(self, *, name: str | None = None, **options: Unpack[Options]) -> None:
        self._name = type(self).__name__ if name is None else check_label(name, "name")
        self._memory = AdapterMemory(options, user_from_config=True)

    @property
    def name(self) -> str:
        return self._name

    def wrap_model_call(
        self, request: _Request, handler: Callable[[_Request], _Response]
    ) -> _Response | ExtendedModelResponse[Any]:
        return self._keeping_unsaved(request, handler(self._with_memory(request)))

    async def awrap_model_call(
        self, request: _Request, handler: Callable[[_Request], Awaitable[_Response]]
    ) -> _Response | ExtendedModelResponse[Any]:
        with_memory = await asyncio.to_thread(self._with_memory, request)
        return self._keeping_unsaved(request, await handler(with_memory))

    def after_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any]:
        config, messages = get_config(), state["messages"]
        reply = _place_of_reply(messages)
        said = self._kept(state) | _unanswered(messages[:reply])
        turns = [Turn(USER, text) for text in said.values()]
        if reply is not None:
            turns.append(Turn(ASSISTANT, text_of(messages[reply])))
        thread = config.get("configurable", {}).get("thread_id")
        self._memory.for_run(config).append(turns, session=None if thread is None else str(thread))
        return self._keep({})

    async def aafter_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any]:
        return await asyncio.to_thread(self.after_agent, state, runtime)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._memory!r})"

    def _with_memory(self, request: _Request) -> _Request:
        said = [text_of(each) for each in request.messages if speaker_of(each) == USER]
        query = (said or [*self._kept(request.state).values()] or [""])[-1]
        binding = self._memory.for_run(get_config())
        block = binding.context(query, in_prompt=map(text_of, request.messages))
        if not block:
            return request
        return request.override(system_message=_with_block(request.system_message, block))

    def _keeping_unsaved(
        self, request: _Request, response: _Response
    ) -> _Response | ExtendedModelResponse[Any]:
        # Not in before_agent: by now other middleware has redacted what it must.
        kept = self._kept(request.state)
        said = kept | _unanswered(request.state["messages"])
        if said == kept:
            return response
        return ExtendedModelResponse(response, Command(update=self._keep(said)))

    def _kept(self, state: Mapping[str, Any]) -> _Said:
        return dict(state.get("becomer_unsaved", {}).get(self.name, {}))

    def _keep(self, said: _Said) -> dict[str, Any]:
        return {"becomer_unsaved": {self.name: said}}


def _with_block(system: SystemMessage | None, block: str) -> SystemMessage:
    if system is None or not system.content:
        return SystemMessage(block)
    if isinstance(system.content, str):
        return system.model_copy(update={"content": f"{system.content}\n\n{block}"})
    # The blocks stay as they are, since they may carry cache_control.
    blocks = [*system.content, {"type": "text", "text": f"\n\n{block}"}]
    return system.model_copy(update={"content": blocks})


def _place_of_reply(messages: Sequence[BaseMessage]) -> int | None:
    """The model's last message, unless the user has spoken since."""
    for place in reversed(range(len(messages))):
        if speaker := speaker_of(messages[place]):
            return place if speaker == ASSISTANT else None
    return None


def _unanswered(messages: Sequence[BaseMessage]) -> _Said:
    """The user's newest messages, unless a reply follows them. A call of a tool is no reply."""
    said: _Said = {}
    for message in reversed(messages):
        speaker = speaker_of(message)
        if speaker == USER:
            said[str(message.id)] = text_of(message)
        elif speaker == ASSISTANT and (said or not getattr(message, "tool_calls", None)):
            break
    return dict(reversed(said.items()))

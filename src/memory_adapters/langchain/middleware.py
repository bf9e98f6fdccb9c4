"""Memory for `create_agent`."""

import warnings
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated, Any, NotRequired, Unpack

from memory_adapters.core.extras import require_extra

require_extra("langchain", "langchain", "langchain.agents.middleware")

from langchain.agents.middleware.types import (
    AgentMiddleware,
    AgentState,
    ModelRequest,
    ModelResponse,
    PrivateStateAttr,
)
from langchain_core.documents import Document
from langchain_core.runnables.config import get_callback_manager_for_config
from langgraph.config import get_config
from langgraph.runtime import Runtime

from memory_adapters.adapter.agent import Adapter
from memory_adapters.adapter.hits import details_of
from memory_adapters.adapter.memory import AdapterMemory
from memory_adapters.adapter.messages import read_messages
from memory_adapters.adapter.options import Options
from memory_adapters.adapter.runs import Thread
from memory_adapters.client.client import scope_of
from memory_adapters.core.speakers import USER
from memory_adapters.core.validation import check_label
from memory_adapters.langchain.exchange import Exchange
from memory_adapters.langchain.placement import with_block

_Request = ModelRequest[Any]
_Response = ModelResponse[Any]
_names_in_use: set[str] = set()


class _State(AgentState[Any]):
    becomer_unsaved: NotRequired[Annotated[dict[str, dict[str, str]], PrivateStateAttr]]
    """Where 0.1.0 left an unfinished run's texts, by middleware name and message id."""


class BecomerMiddleware(Adapter, AgentMiddleware[_State, Any]):
    """Adds what memory recalls to each model call, and saves the turn when the run ends.

    List it before any middleware whose `after_agent` hook changes the reply.

    Args:
        name: Needed only to tell two of these apart in one agent.
        **options: The adapters' common keywords. `user_id` may be a function of the run's config.

    Raises:
        InvalidInput: A keyword is unknown or has a bad value.
    """

    state_schema = _State

    def __init__(self, *, name: str | None = None, **options: Unpack[Options]) -> None:
        self._name = type(self).__name__ if name is None else check_label(name, "name")
        self._memory = AdapterMemory(options, user_from_config=True)
        _names_in_use.add(self._name)

    @property
    def name(self) -> str:
        return self._name

    def wrap_model_call(
        self, request: _Request, handler: Callable[[_Request], _Response]
    ) -> _Response:
        exchange, request = self._recall(request)
        with _watching(exchange):
            response = handler(request)
        exchange.note_result(response.result)
        return response

    async def awrap_model_call(
        self, request: _Request, handler: Callable[[_Request], Awaitable[_Response]]
    ) -> _Response:
        exchange, request = await self._memory.in_reader(self._recall, request)
        with _watching(exchange):
            response = await handler(request)
        exchange.note_result(response.result)
        return response

    def after_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any] | None:
        memory, thread, exchange = self._run(state)
        if not memory.read_only and (later := self._later_hooks()):
            warnings.warn(
                f"{self.name} saves the reply before the after_agent hook of {', '.join(later)} "
                f"can change it. Move {self.name} before that in the list of middleware.",
                stacklevel=1,
            )
        unsaved = dict(state.get("becomer_unsaved", {}))
        exchange.add_sent(left := unsaved.pop(self.name, {}))
        if ids := exchange.finished_ids():
            memory.save(
                exchange.conversation,
                session=thread.id,
                rewound=exchange.rewound if thread.saver else None,
                only=lambda message: message.id in ids,
            )
        exchange.close()
        return {"becomer_unsaved": unsaved} if left else None

    async def aafter_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any] | None:
        return await self._memory.in_worker(self.after_agent, state, runtime)

    def _run(self, state: AgentState[Any]) -> tuple[AdapterMemory, Thread, Exchange]:
        memory, thread = self._memory.for_run(get_config()), Thread(get_config())
        scope = scope_of(memory.client)
        owner = self.name, scope.connection.place, scope.namespace
        return memory, thread, Exchange(owner, thread, state["messages"])

    def _recall(self, request: _Request) -> tuple[Exchange, _Request]:
        memory, thread, exchange = self._run(request.state)
        conversation = exchange.conversation
        asked = next((each.text for each in reversed(conversation) if each.role == USER), "")
        callbacks = get_callback_manager_for_config(get_config())
        run = callbacks.on_retriever_start(None, asked, name=f"{self.name}.recall")
        try:
            block = memory.block(
                conversation,
                session=thread.id,
                rewound=exchange.rewound if thread.saver else None,
                in_prompt=[message.text for message in read_messages(request.messages)],
            )
        except Exception as error:
            run.on_retriever_error(error)
            raise
        run.on_retriever_end(
            [Document(hit.memory.content, metadata=details_of(hit)) for hit in block.shown]
        )
        return exchange, with_block(request, block.text)

    def _later_hooks(self) -> list[str]:
        """The after_agent hooks run in the reverse of the list's order, which no API tells.

        The graph's channels do, since each node has one and they are made in that order.
        """
        read = get_config().get("configurable", {}).get("__pregel_read")
        channels = next((it for it in getattr(read, "args", ()) if isinstance(it, Mapping)), ())
        hooks = [
            channel.removeprefix("branch:to:").removesuffix(".after_agent")
            for channel in channels
            if channel.endswith(".after_agent")
        ]
        later = hooks[: hooks.index(self.name)] if self.name in hooks else []
        return [name for name in later if name not in _names_in_use]


@contextmanager
def _watching(exchange: Exchange) -> Iterator[None]:
    callbacks: Any = get_config()["callbacks"]  # This node's own manager.
    callbacks.add_handler(exchange)
    try:
        yield
    finally:
        callbacks.remove_handler(exchange)

"""A context provider for long-term memory, and a history provider for a session's transcript."""

import warnings
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Unpack

from agent_framework import (
    AgentSession,
    ChatContext,
    ChatMiddleware,
    ChatMiddlewareLayer,
    ContextProvider,
    HistoryProvider,
    SessionContext,
    SupportsAgentRun,
)
from agent_framework import Message as ChatMessage
from agent_framework._middleware import categorize_middleware

from memory_adapters.adapter.agent import Adapter
from memory_adapters.adapter.memory import AdapterMemory
from memory_adapters.adapter.messages import Message, read_messages
from memory_adapters.adapter.options import Options
from memory_adapters.adapter.transcript import Transcript
from memory_adapters.core.speakers import ASSISTANT, USER

_TOOL_CONTENTS = ("function_call", "function_result", "function_approval_request")
_LIMIT_NOTICE = "Function invocation limit reached before"


class BecomerContextProvider(Adapter, ContextProvider):
    """Recalls before each model call, and saves each finished run's request and reply.

    Args:
        source_id: The provider's name among the agent's providers.
        **options: The adapters' common keywords. `user_id` may be a function of the run's
            `AgentSession`.

    Raises:
        InvalidInput: A keyword is unknown or has a bad value.
    """

    def __init__(self, source_id: str = "memory", **options: Unpack[Options]) -> None:
        super().__init__(source_id)
        self._memory = AdapterMemory(options, user_from_config=True)

    async def before_run(
        self,
        *,
        agent: SupportsAgentRun,
        session: AgentSession,
        context: SessionContext,
        state: dict[str, Any],
    ) -> None:
        memory = self._memory.for_run(session)
        if isinstance(getattr(agent, "client", None), ChatMiddlewareLayer):
            # Middleware sees the whole request, whatever the order of the providers.
            context.extend_middleware(self.source_id, _Recall(memory, context.session_id))
            return
        messages = _read([*_history(agent, context), *context.input_messages])
        if block := await memory.acontext(messages, session=context.session_id):
            context.extend_messages(self, [ChatMessage("user", [block])])

    async def after_run(
        self,
        *,
        agent: SupportsAgentRun,
        session: AgentSession,
        context: SessionContext,
        state: dict[str, Any],
    ) -> None:
        history, inputs = _read(_history(agent, context)), _read(context.input_messages)
        outputs = _read(context.response.messages if context.response else [])
        # What comes before the input's last reply is a history that the caller keeps.
        start = max((n + 1 for n, it in enumerate(inputs) if it.role == ASSISTANT), default=0)
        asked = [len(history) + n for n, it in enumerate(inputs) if n >= start and it.role]
        messages = [*history, *inputs, *outputs]
        said = {n: messages[n].text for n in asked}
        for recall in context.middleware.get(self.source_id, []):
            if isinstance(recall, _Recall):
                if not recall.was_called:  # A guard answered in the model's place.
                    return
                said = dict(zip(reversed(asked), reversed(recall.sent), strict=False)) or said
        if outputs and outputs[-1].role == ASSISTANT:
            is_notice = outputs[-1].text.startswith(_LIMIT_NOTICE)
            said[len(messages) - 1] = "" if is_notice else outputs[-1].text
        if not self._memory.read_only and (later := _later_middleware(agent)):
            warnings.warn(
                f"Memory saves a reply before the agent middleware {', '.join(later)} can change "
                "it. A guard that replaces replies must be chat middleware.",
                stacklevel=1,
            )
        await self._memory.for_run(session).asave(messages, session=context.session_id, said=said)


@dataclass(eq=False)  # The client would reuse an earlier run's middleware that is equal.
class _Recall(ChatMiddleware):
    """Puts the block in each request of one run, and notes what the user's words had become."""

    memory: AdapterMemory
    session: str | None
    was_called: bool = False
    sent: list[str] = field(default_factory=list)

    async def process(self, context: ChatContext, call_next: Callable[[], Awaitable[None]]) -> None:
        given = context.messages
        messages = _read(given)
        asked = [n for n, message in enumerate(messages) if message.role == USER]
        if not self.was_called:
            self.was_called, self.sent = True, [messages[n].text for n in asked]
        if asked and (block := await self.memory.acontext(messages, session=self.session)):
            place = asked[-1]
            context.messages = [*given[:place], ChatMessage("user", [block]), *given[place:]]
        try:
            await call_next()
        finally:  # A history that is saved after each call reads this list.
            context.messages = given


class BecomerHistoryProvider(Adapter, HistoryProvider):
    """Keeps each session's whole transcript. It adds nothing to long-term memory.

    Args:
        source_id: The provider's name among the agent's providers.
        load_messages, store_inputs, store_outputs, store_context_messages: As on `HistoryProvider`.
        **options: The adapters' common keywords. `save_filter` leaves a transcript exact.

    Raises:
        InvalidInput: A keyword is unknown or has a bad value.
        Unsupported: The backend is neither the local engine nor our server.
    """

    def __init__(
        self,
        source_id: str = "history",
        *,
        load_messages: bool = True,
        store_inputs: bool = True,
        store_outputs: bool = True,
        store_context_messages: bool = False,
        **options: Unpack[Options],
    ) -> None:
        super().__init__(
            source_id,
            load_messages=load_messages,
            store_inputs=store_inputs,
            store_outputs=store_outputs,
            store_context_messages=store_context_messages,
        )
        self._memory = AdapterMemory(options)
        self._transcript(None)  # Refuse a backend without state now.

    async def get_messages(self, session_id: str | None, **kwargs: Any) -> list[ChatMessage]:
        return _load(await self._memory.in_reader(self._transcript(session_id).read))

    async def save_messages(
        self, session_id: str | None, messages: Sequence[ChatMessage], **kwargs: Any
    ) -> None:
        stored = [message.to_dict() for message in messages]
        await self._memory.in_worker(self._transcript(session_id).append, stored, _load)

    async def clear(self, session_id: str | None) -> None:
        """Remove the transcript of `session_id`. Long-term memory stays."""
        await self._memory.in_worker(self._transcript(session_id).clear)

    def _transcript(self, session_id: str | None) -> Transcript:
        return Transcript(self._memory, session_id or "default", "agent_framework")


def _load(stored: list[Any]) -> list[ChatMessage]:
    return [ChatMessage.from_dict(message) for message in stored]


def _later_middleware(agent: SupportsAgentRun) -> list[str]:
    """Agent middleware wraps the providers. The framework's own guards make them wait instead."""
    found = categorize_middleware(getattr(agent, "middleware", None))["agent"]
    users = [each for each in found if not each.__module__.startswith("agent_framework.")]
    return [getattr(each, "__name__", type(each).__name__) for each in users]


def _history(agent: SupportsAgentRun, context: SessionContext) -> list[ChatMessage]:
    providers = getattr(agent, "context_providers", ())
    sources = {each.source_id for each in providers if isinstance(each, HistoryProvider)}
    return context.get_messages(sources=sources)


def _read(messages: Sequence[ChatMessage]) -> list[Message]:
    return read_messages(
        {
            "role": message.role,
            "content": [part.text for part in message.contents if part.type == "text"],
            "name": message.author_name,
            "tool_calls": [part for part in message.contents if part.type in _TOOL_CONTENTS],
        }
        for message in messages
    )

"""A capability that recalls before each model request, and saves when the run ends."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self, Unpack

from pydantic_ai import AgentRunResult, RunContext
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering, WrapRunHandler
from pydantic_ai.messages import (
    CachePoint,
    ModelMessage,
    ModelRequest,
    ModelResponse,
    TextContent,
    TextPart,
    UserPromptPart,
)
from pydantic_ai.models import ModelRequestContext

from memory_adapters.adapter.agent import Adapter
from memory_adapters.adapter.memory import AdapterMemory
from memory_adapters.adapter.messages import Message, text_of
from memory_adapters.adapter.options import Options
from memory_adapters.core.speakers import ASSISTANT, USER

_FROM_TOOLS = ("tool-return", "retry-prompt")


class BecomerMemory(Adapter, AbstractCapability[Any]):
    """Long-term memory, as `Agent(capabilities=[memory])`.

    Args:
        **options: The adapters' common keywords. `user_id` may be a function of the run's
            `RunContext`, such as `lambda ctx: ctx.deps.user_id`.

    Raises:
        InvalidInput: A keyword is unknown or has a bad value.
    """

    # A dataclass's equality would take two users' memories for the same capability.
    __eq__, __hash__ = object.__eq__, object.__hash__

    def __init__(self, **options: Unpack[Options]) -> None:
        self._memory = AdapterMemory(options, user_from_config=True)
        self._sent: str | None = None
        """In a run's own copy, the user's words as the model got them."""

    def get_ordering(self) -> CapabilityOrdering:
        # Guards and history processors go first, so that memory sees what they let through.
        return CapabilityOrdering(position="innermost")

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        run = copy.copy(self)
        run._memory, run._sent = self._memory.for_run(ctx), None
        return run

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        messages = [*request_context.messages]
        if not (found := _question(messages, ctx.prompt)):
            return request_context
        n, place, question = found
        in_loop, self._sent = self._sent is not None, _text(question)
        request = messages[n]
        block = await self._memory.acontext(
            _read([*messages[:n], ModelRequest([question])]),
            session=ctx.conversation_id,
            in_loop=in_loop,
        )
        if block and isinstance(request, ModelRequest):
            parts = [*request.parts]
            parts[place] = _with_block(question, block)
            messages[n] = replace(request, parts=parts)
            request_context.messages = messages
        return request_context

    async def wrap_run(
        self, ctx: RunContext[Any], *, handler: WrapRunHandler
    ) -> AgentRunResult[Any]:
        result = await handler()  # It ends with every capability's after_run, which may be a guard.
        if self._sent is None:  # A guard answered in the model's place.
            return result
        history = result.all_messages()
        messages, said = _read(history), {}
        if found := _question(history, ctx.prompt):
            n, place, _ = found
            before = sum(isinstance(part, UserPromptPart) for part in history[n].parts[:place])
            said[len(_read(history[:n])) + before] = self._sent
        # An output validator may have changed the reply, or parsed it into an object.
        if isinstance(result.output, str) and messages and messages[-1].role == ASSISTANT:
            said[len(messages) - 1] = text_of(result.output, ASSISTANT)
        await self._memory.asave(messages, session=ctx.conversation_id, said=said)
        return result


def _question(
    history: Sequence[ModelMessage], prompt: object
) -> tuple[int, int, UserPromptPart] | None:
    """The user's newest words, with the places of their message and their part.

    A tool's extra content comes as a `UserPromptPart` too, beside the tool's result.
    """
    for n, message in reversed([*enumerate(history)]):
        from_tools = any(part.part_kind in _FROM_TOOLS for part in message.parts)
        for place, part in reversed([*enumerate(message.parts)]):
            if isinstance(part, UserPromptPart) and (part.content == prompt or not from_tools):
                return n, place, part
    return None


def _with_block(part: UserPromptPart, block: str) -> UserPromptPart:
    if isinstance(part.content, str):
        return replace(part, content=f"{block}\n\n{part.content}")
    # What a cache point covers must not depend on the block.
    items = [*part.content]
    points = (n + 1 for n, item in enumerate(items) if isinstance(item, CachePoint))
    items.insert(max(points, default=0), block)
    return replace(part, content=items)


def _text(part: UserPromptPart) -> str:
    items = [part.content] if isinstance(part.content, str) else part.content
    texts = [item.content if isinstance(item, TextContent) else item for item in items]
    return text_of([text for text in texts if isinstance(text, str)], USER)


def _read(history: Sequence[ModelMessage]) -> list[Message]:
    messages = []
    for message in history:
        if isinstance(message, ModelResponse):
            texts = [part.content for part in message.parts if isinstance(part, TextPart)]
            reply = Message(ASSISTANT, text_of(texts, ASSISTANT))
            messages.append(Message(None, "") if message.tool_calls else reply)
        else:
            asked = (part for part in message.parts if isinstance(part, UserPromptPart))
            messages += [Message(USER, _text(part)) for part in asked]
    return messages

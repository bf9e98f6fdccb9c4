"""Puts the block into a model request so that the provider's prompt cache still works."""

from dataclasses import fields
from typing import Any

from langchain.agents.middleware.types import ModelRequest
from langchain_core.messages import BaseMessage, HumanMessage

from memory_adapters.client.prompt.format import OPENING

_MAX_ANTHROPIC_BREAKPOINTS = 4


def with_block(request: ModelRequest[Any], block: str) -> ModelRequest[Any]:
    """The block follows the newest user message's own content, so all before it is unchanged."""
    if not block:
        return request
    messages = [*request.messages]
    places = [place for place, each in enumerate(messages) if isinstance(each, HumanMessage)]
    if not places:
        return request.override(messages=[HumanMessage(block), *messages])
    typed = [place for place in places if "lc_source" not in messages[place].additional_kwargs]
    asked = messages[place := (typed or places)[-1]]
    is_anthropic = "anthropic" in getattr(request.model, "_llm_type", "")
    content: str | list[Any]
    if isinstance(asked.content, str) and not is_anthropic:
        content = f"{asked.content}\n\n{block}"
    else:
        content = [*_parts(asked), {"type": "text", "text": block}]
    messages[place] = asked.model_copy(update={"content": content})
    if is_anthropic:
        request = _AnthropicRequest(
            **{it.name: getattr(request, it.name) for it in fields(request)}
        )
    return request.override(messages=messages)


class _AnthropicRequest(ModelRequest[Any]):
    """Anthropic's automatic caching marks only the end of a request, which is after the block. The
    next turn lacks that block and would find nothing cached, so the user's words get a mark too.

    Middleware that comes after ours turns caching on through `override`, so it is checked there.
    """

    def override(self, **overrides: Any) -> ModelRequest[Any]:
        request = super().override(**overrides)
        mark = request.model_settings.get("cache_control")
        mark = mark or getattr(request.model, "model_kwargs", {}).get("cache_control")
        # The automatic breakpoint counts towards the limit as well.
        if not mark or _breakpoints(request) + 2 > _MAX_ANTHROPIC_BREAKPOINTS:
            return request
        messages = [*request.messages]
        for place, message in reversed([*enumerate(messages)]):
            parts = _parts(message)
            if blocks := [n for n, part in enumerate(parts) if n and _is_block(part)]:
                parts[blocks[0] - 1] = {"cache_control": mark, **parts[blocks[0] - 1]}
                messages[place] = message.model_copy(update={"content": parts})
                return ModelRequest.override(request, messages=messages)
        return request


def _parts(message: BaseMessage) -> list[dict[str, Any]]:
    parts = [message.content] if isinstance(message.content, str) else message.content
    return [{"type": "text", "text": it} if isinstance(it, str) else it for it in parts if it]


def _is_block(part: dict[str, Any]) -> bool:
    return str(part.get("text", "")).startswith(OPENING)


def _breakpoints(request: ModelRequest[Any]) -> int:
    messages = filter(None, [request.system_message, *request.messages])
    parts = [part for message in messages for part in _parts(message)]
    tools = [tool if isinstance(tool, dict) else tool.extras or {} for tool in request.tools]
    return sum("cache_control" in each for each in (*parts, *tools))

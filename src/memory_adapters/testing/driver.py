"""What the adapters' suite needs of a framework: a way to hold one conversation in it."""

import asyncio
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

from memory_adapters.testing.model import Reply, scripted_model


@dataclass(frozen=True, kw_only=True)
class Chat:
    """One conversation for a driver to hold, with a new agent."""

    url: str
    """The base URL for the framework's OpenAI chat-completions client. Any key and model do."""
    messages: Sequence[str]
    """What the user says: one run for each, every run with the conversation so far."""
    history: Sequence[Mapping[str, str]] = ()
    """`role` and `content` of the turns that came before. Only benchmarks give any."""
    session: str = field(default_factory=lambda: uuid4().hex)
    """The conversation's id, for a framework that takes one."""
    instructions: str = "Be brief."
    """The agent's system prompt."""
    tools: Sequence[Callable[..., str]] = ()
    """Plain, annotated functions for the agent to have as tools."""
    stream: bool = False
    """Whether to use the framework's streaming run."""


@dataclass(frozen=True)
class Driver:
    """An adapter, and how to run its framework with it."""

    adapter: Callable[..., Any]
    """Makes the adapter from the common keywords."""
    run: Callable[[Any, Chat], Any]
    """Given an adapter, holds a `Chat` on a new agent. It may be async."""
    cannot: Mapping[str, str] = field(default_factory=dict)
    """The checks that the framework makes impossible, by name, each with the reason."""

    def prompts(
        self, adapter: Any, *messages: str, replies: Sequence[Reply] = (), **chat: Any
    ) -> list[list[dict[str, Any]]]:
        """Hold a conversation with a scripted model.

        Args:
            adapter: One that `adapter` has made.
            *messages: What the user says.
            replies: What the model says. None is a failure. After the last it says "Noted.".
            **chat: Other fields of `Chat`.

        Returns:
            The messages of each request that the model got, as they were on the wire.
        """
        with scripted_model(replies) as (url, requests):
            result = self.run(adapter, Chat(url=url, messages=messages, **chat))
            if inspect.iscoroutine(result):
                asyncio.run(result)
        return [request["messages"] for request in requests]


def text_in(prompt: Sequence[Mapping[str, Any]]) -> str:
    """All the text of a request's messages."""
    contents = (message.get("content") or "" for message in prompt)
    return "\n".join(
        each if isinstance(each, str) else "\n".join(part.get("text", "") for part in each)
        for each in contents
    )

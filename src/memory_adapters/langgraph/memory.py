"""A checkpointer, a store and long-term memory, on one connection."""

from collections.abc import Iterable
from typing import Self, Unpack

from langgraph.checkpoint.serde.base import SerializerProtocol

from memory_adapters.adapter.memory import AdapterMemory
from memory_adapters.adapter.options import Options
from memory_adapters.core.speakers import ASSISTANT, USER, Turn
from memory_adapters.core.validation import check_query, wrong_type
from memory_adapters.langgraph.runs import RunScoped, complete_config
from memory_adapters.langgraph.saver import BecomerSaver
from memory_adapters.langgraph.store import BecomerStore


class BecomerMemory(RunScoped):
    """For `graph.compile(checkpointer=memory.checkpointer, store=memory.store)`.

    It takes every adapter's keywords. `ttl` and `on_error` apply to the store and to long-term
    memory; checkpoints never expire, and their errors are always raised.
    """

    def __init__(
        self, *, serde: SerializerProtocol | None = None, **options: Unpack[Options]
    ) -> None:
        self._memory = AdapterMemory(options, user_from_config=True)
        client = self._memory.unbound_client
        self.checkpointer = BecomerSaver(client=client, serde=serde)
        self.store = BecomerStore(client=client, ttl=self._memory.ttl)
        self.checkpointer._memory = self.store._memory = self._memory

    def for_user(self, user_id: str) -> Self:
        other = super().for_user(user_id)
        other.checkpointer = self.checkpointer.for_user(user_id)
        other.store = self.store.for_user(user_id)
        return other

    def context(self, query: str, *, in_prompt: Iterable[str] = ()) -> str:
        """A quoted block of long-term memories for a prompt, less the texts `in_prompt`; or ""."""
        return self._bound().context(check_query(query, "query"), in_prompt=in_prompt)

    def save_turn(self, user: str, assistant: str = "") -> None:
        """Keep what was said in long-term memory. Inside a node, the thread is its session."""
        turns = [Turn(USER, user), Turn(ASSISTANT, assistant)]
        for speaker, text in turns:
            if not isinstance(text, str):
                raise wrong_type(speaker, "text, such as a message's .text", text)
        thread_id = (complete_config(None) or {}).get("configurable", {}).get("thread_id")
        self._bound().append(turns, session=None if thread_id is None else str(thread_id))

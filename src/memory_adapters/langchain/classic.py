"""Memory for classic chains, such as `ConversationChain`."""

from collections.abc import Mapping
from typing import Any
from uuid import uuid4

from memory_adapters.core.extras import require_extra

require_extra("langchain", "langchain_classic")

from langchain_classic.base_memory import BaseMemory
from langchain_core.messages import HumanMessage
from pydantic import PrivateAttr

from memory_adapters.adapter.agent import Adapter
from memory_adapters.adapter.memory import AdapterMemory
from memory_adapters.client.client import scope_of
from memory_adapters.core.namespaces import check_segment
from memory_adapters.core.records import Memory
from memory_adapters.core.speakers import ASSISTANT, USER, Turn
from memory_adapters.core.validation import check_flag, check_label
from memory_adapters.errors import InvalidInput
from memory_adapters.langchain.text import text_of

_LATEST_TURNS = 6
_USUAL_INPUTS = ("input", "question", "query")
_USUAL_OUTPUTS = ("output", "response", "answer", "result", "text")


class BecomerMemory(Adapter, BaseMemory):
    """Gives a chain what memory recalls and this object's last few turns, as one quoted block.

    It takes the adapters' common keywords. `input_key` and `output_key` choose what is stored
    where a chain has several inputs or outputs. `return_messages` is for a `MessagesPlaceholder`.
    """

    memory_key: str = "history"
    input_key: str | None = None
    output_key: str | None = None
    return_messages: bool = False

    _memory: AdapterMemory = PrivateAttr()
    _session: str = PrivateAttr(default_factory=lambda: uuid4().hex)
    _latest: list[Memory] = PrivateAttr(default_factory=list)

    def __init__(
        self,
        api_key: str | None = None,
        user_id: str | None = None,
        top_k: int = 5,
        memory_key: str = "history",
        input_key: str | None = None,
        output_key: str | None = None,
        *,
        return_messages: bool = False,
        **options: Any,
    ) -> None:
        keys = {"memory_key": memory_key, "input_key": input_key, "output_key": output_key}
        fields: dict[str, Any] = {"return_messages": check_flag(return_messages, "return_messages")}
        fields |= {name: check_label(key, name) for name, key in keys.items() if key is not None}
        super().__init__(**fields)
        self._memory = AdapterMemory(
            {"api_key": api_key, "user_id": user_id, "top_k": top_k, **options}
        )

    def _start_afresh(self) -> None:
        self._session, self._latest = uuid4().hex, []

    @property
    def memory_variables(self) -> list[str]:
        return [self.memory_key]

    def load_memory_variables(self, inputs: dict[str, Any]) -> dict[str, Any]:
        block = self._memory.context(self._input_text(inputs), latest=self._latest_still_stored())
        if self.return_messages:
            return {self.memory_key: [HumanMessage(block)] if block else []}
        return {self.memory_key: block}

    def save_context(self, inputs: dict[str, Any], outputs: dict[str, Any]) -> None:
        reply = _chosen_text(outputs, self.output_key, "output_key", _USUAL_OUTPUTS)
        turns = [Turn(USER, self._input_text(inputs)), Turn(ASSISTANT, reply)]
        turns = [turn for turn in turns if turn.text.strip()]
        # A backend that keeps only text returns no speaker.
        saved = [
            memory.model_copy(update={"speaker": turn.speaker})
            for memory, turn in zip(
                self._memory.append(turns, session=self._session), turns, strict=False
            )
        ]
        self._latest = [*self._latest, *saved][-_LATEST_TURNS:]

    def clear(self) -> None:
        """Erase this memory's own namespace."""
        self.client.forget()
        self._latest = []

    def _input_text(self, inputs: Mapping[str, Any]) -> str:
        # The chain hands back what we loaded, which must not be stored again.
        theirs = {
            key: value for key, value in inputs.items() if key not in (self.memory_key, "stop")
        }
        return _chosen_text(theirs, self.input_key, "input_key", _USUAL_INPUTS)

    def _latest_still_stored(self) -> list[Memory]:
        """Read them again, since they may have been erased or have expired."""
        client, latest = self.client, self._latest
        if not (latest and scope_of(client).connection.has_records):
            return latest
        with self._memory.error_policy("read the latest turns"):
            records = scope_of(client).records("The latest turns")
            found = records.get([scope_of(client).namespace], [turn.id for turn in latest])
            stored = {turn.id: turn for turn in found}
            return [stored[turn.id] for turn in latest if turn.id in stored]
        return []


class BecomerAgentMemory(BecomerMemory):
    """`BecomerMemory` for an agent that learns over its tasks. `agent_id` is its namespace."""

    def __init__(
        self,
        api_key: str | None = None,
        agent_id: str | None = None,
        top_k: int = 5,
        memory_key: str = "agent_memory",
        **options: Any,
    ) -> None:
        if agent_id is not None:
            if options.get("user_id") is not None:
                raise InvalidInput("Pass agent_id or user_id, not both.")
            options["user_id"] = check_segment(agent_id, "agent_id")
        super().__init__(api_key, top_k=top_k, memory_key=memory_key, **options)

    def learn(self, fact: str) -> Memory:
        """Store a fact."""
        return self.client.store(fact, ttl=self._memory.ttl)

    def recall_context(self, query: str) -> str:
        """The quoted block of what bears on the query, or ""."""
        return self._memory.context(query)


def _chosen_text(
    values: Mapping[str, Any], key: str | None, option: str, usual: tuple[str, ...]
) -> str:
    if not values:
        return ""
    if key is None:
        keys = list(values) if len(values) == 1 else [name for name in usual if name in values]
        if len(keys) != 1:
            raise InvalidInput(f"The chain has {list(values)}; choose one with {option}=.")
        key = keys[0]
    if key not in values:
        raise InvalidInput(f"{option} is {key!r}, but the chain has {list(values)}.")
    return text_of(values[key])

"""Memory for classic chains, such as `ConversationChain`."""

import json
from collections.abc import Mapping
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from memory_adapters.core.extras import require_extra

if not TYPE_CHECKING and find_spec("langchain_core.memory"):  # LangChain 0.3.
    from langchain_core.memory import BaseMemory
else:
    require_extra("langchain", "langchain_classic")
    from langchain_classic.base_memory import BaseMemory

from langchain_core.messages import BaseMessage, HumanMessage
from pydantic import PrivateAttr

from memory_adapters.adapter.agent import Adapter
from memory_adapters.adapter.memory import AdapterMemory
from memory_adapters.adapter.messages import Message, read_messages, speech_of, text_of
from memory_adapters.core.namespaces import check_segment
from memory_adapters.core.records import Memory
from memory_adapters.core.speakers import ASSISTANT, USER, Turn
from memory_adapters.core.validation import check_flag, check_label, check_text
from memory_adapters.errors import InvalidInput

_LATEST_TURNS = 6
_USUAL_INPUTS = ("input", "question", "query")
_USUAL_OUTPUTS = ("output", "response", "answer", "result", "text")


class BecomerMemory(Adapter, BaseMemory):
    """Gives a chain what memory recalls and this object's last few turns, as one quoted block.

    Args:
        api_key, user_id, top_k: Common keywords, which may come by position.
        memory_key: The prompt's variable.
        input_key: Which input to store, where a chain has several.
        output_key: Which output to store, where a chain has several.
        return_messages: Give the block as a list of messages, for a `MessagesPlaceholder`.
        **options: The adapters' other common keywords.

    Raises:
        InvalidInput: A keyword is unknown or has a bad value.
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
        top_k: int | None = None,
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
        latest = self._latest_still_stored()
        turns = [Turn(turn.speaker or USER, turn.content) for turn in latest]
        asked = Turn(USER, self._input(inputs).text)
        block = self._memory.context([*turns, asked], in_prompt=(), latest=latest)
        if self.return_messages:
            return {self.memory_key: [HumanMessage(block)] if block else []}
        return {self.memory_key: block}

    def save_context(self, inputs: dict[str, Any], outputs: dict[str, Any]) -> None:
        reply = _chosen(outputs, self.output_key, "output_key", _USUAL_OUTPUTS)
        turns = [self._input(inputs), _as_message(reply, ASSISTANT)]
        saved = self._memory.append(turns, session=self._session)
        if self._memory.read_only:  # A follow-up still needs them, so they stay in this object.
            said = [turn for turn in turns if turn.text.strip()]
            saved = [Memory(content=turn.text, speaker=turn.speaker) for turn in said]
        self._latest = [*self._latest, *saved][-_LATEST_TURNS:]

    def clear(self) -> None:
        """Erase this memory's own namespace."""
        self.client.forget()
        self._latest = []

    async def aload_memory_variables(self, inputs: dict[str, Any]) -> dict[str, Any]:
        return await self._memory.in_reader(self.load_memory_variables, inputs)

    async def asave_context(self, inputs: dict[str, Any], outputs: dict[str, Any]) -> None:
        await self._memory.in_worker(self.save_context, inputs, outputs)

    async def aclear(self) -> None:
        await self._memory.in_worker(self.clear)

    def _input(self, inputs: Mapping[str, Any]) -> Message:
        # The chain hands back what we loaded, which must not be stored again.
        theirs = {
            key: value for key, value in inputs.items() if key not in (self.memory_key, "stop")
        }
        return _as_message(_chosen(theirs, self.input_key, "input_key", _USUAL_INPUTS), USER)

    def _latest_still_stored(self) -> list[Memory]:
        """Read them again, since they may have been erased or have expired."""
        memory, ids = self._memory, [turn.id for turn in self._latest]
        if memory.read_only or not (ids and memory.has_records):
            return self._latest
        return memory.attempt("read turns", partial(memory.still_stored, ids)) or []


class BecomerAgentMemory(BecomerMemory):
    """`BecomerMemory` for an agent that learns over its tasks. `agent_id` is its namespace.

    `api_key`, `top_k`, `memory_key` and the other `options` are those of `BecomerMemory`.
    """

    def __init__(
        self,
        api_key: str | None = None,
        agent_id: str | None = None,
        top_k: int | None = None,
        memory_key: str = "agent_memory",
        **options: Any,
    ) -> None:
        if agent_id is not None:
            if options.get("user_id") is not None:
                raise InvalidInput("Pass agent_id or user_id, not both.")
            options["user_id"] = check_segment(agent_id, "agent_id")
        super().__init__(api_key, top_k=top_k, memory_key=memory_key, **options)

    def learn(self, fact: str) -> Memory | None:
        """Store a `fact`, and return it; or None if `read_only` or `save_filter` keeps it out."""
        item = self._memory.item(check_text(fact, "content"))
        return self.client.store(**item) if item else None

    def recall_context(self, query: str) -> str:
        """The quoted block of what bears on `query`, or ""."""
        return self._memory.context(query)


def _chosen(
    values: Mapping[str, Any], key: str | None, option: str, usual: tuple[str, ...]
) -> object:
    if not values:
        return ""
    if key is None:
        keys = list(values) if len(values) == 1 else [name for name in usual if name in values]
        if len(keys) != 1:
            raise InvalidInput(f"The chain has {list(values)}; choose one with {option}=.")
        key = keys[0]
    if key not in values:
        raise InvalidInput(f"{option} is {key!r}, but the chain has {list(values)}.")
    return values[key]


def _as_message(value: object, role: str) -> Message:
    """A chain's input or output may be a text, parts, messages or any other data."""
    items = value if isinstance(value, list | tuple) else [value]
    if items and all(map(_is_message, items)):
        said = [each for each in read_messages(items) if each.role]
        text = "\n".join(each.text for each in said)
        return Message(role, text, said[-1].name if said else None)
    if isinstance(value, list | tuple) and all(map(_is_part, value)):
        return Message(role, text_of(value, role))
    if isinstance(value, Mapping | list | tuple):
        value = json.dumps(value, ensure_ascii=False, default=str)
    return Message(role, speech_of("" if value is None else str(value), role))


def _is_message(item: object) -> bool:
    return isinstance(item, BaseMessage) or (
        isinstance(item, Mapping) and {"role", "content"} <= item.keys()
    )


def _is_part(item: object) -> bool:
    return isinstance(item, str) or (isinstance(item, Mapping) and "type" in item)

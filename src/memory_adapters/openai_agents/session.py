"""A session that keeps the transcript, and saves what is said to long-term memory."""

from collections.abc import Iterator
from functools import partial
from typing import Any, Unpack

from agents import SessionABC, TResponseInputItem

from memory_adapters.adapter.agent import Adapter
from memory_adapters.adapter.ledger import never_rewound
from memory_adapters.adapter.memory import AdapterMemory
from memory_adapters.adapter.messages import Message, read_messages
from memory_adapters.adapter.options import Options
from memory_adapters.adapter.transcript import Batch, Transcript
from memory_adapters.core.speakers import ASSISTANT, USER
from memory_adapters.core.validation import check_items


class BecomerSession(Adapter, SessionABC):
    """One conversation's transcript. What the model answered also goes to long-term memory.

    Args:
        session_id: The conversation's id.
        **options: The adapters' common keywords. `save_filter` applies to long-term memory, and
            leaves the transcript exact.

    Raises:
        InvalidInput: A keyword is unknown or has a bad value.
        Unsupported: The backend is neither the local engine nor our server.
    """

    def __init__(self, session_id: str, **options: Unpack[Options]) -> None:
        self._bind(session_id, AdapterMemory(options))

    def _bind(self, session_id: str, memory: AdapterMemory) -> None:
        self.session_id, self._memory = session_id, memory
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._transcript = Transcript(self._memory, self.session_id, "openai_agents")

    async def get_items(self, limit: int | None = None) -> list[TResponseInputItem]:
        latest = None if limit is None or limit < 0 else limit
        return await self._memory.in_reader(self._transcript.read, latest)

    async def add_items(self, items: list[TResponseInputItem]) -> None:
        await self._memory.in_worker(self._add, check_items(items, "items"))

    async def pop_item(self) -> TResponseInputItem | None:
        """Remove the newest item, and hide what long-term memory saved of it."""
        return await self._memory.in_worker(self._pop)

    async def clear_session(self) -> None:
        """Remove the transcript. Long-term memory stays."""
        await self._memory.in_worker(self._transcript.clear)

    def _add(self, items: list[Any]) -> None:
        messages, new = read_messages(items), self._transcript.append(items)
        # The SDK also adds input that a guardrail has blocked, so input waits for an answer.
        if new is None or messages[-1].role == USER:
            return
        if not _has_user(turns := _speech(new)):
            older = (batch for batch in self._transcript.newest_first() if batch.key < new.key)
            asked = self._memory.attempt("read the chat history", partial(_latest_input, older))
            turns = [*(asked or ()), *turns]
        self._memory.save(turns, session=self.session_id, rewound=never_rewound)

    def _pop(self) -> TResponseInputItem | None:
        if not (popped := self._transcript.pop()):
            return None
        self._memory.withdraw([popped[0]], session=self.session_id)
        item: TResponseInputItem = popped[1]
        return item


def _speech(batch: Batch) -> list[Message]:
    """Its turns, without what the model said on its way to a tool."""
    messages = read_messages(batch.messages)
    following: list[Any] = [*batch.messages[1:], {}]
    return [
        message._replace(id=batch.id_of(n))
        for n, (message, after) in enumerate(zip(messages, following, strict=True))
        if message.role
        if not (message.role == ASSISTANT and str(after.get("type")).endswith("_call"))
    ]


def _has_user(turns: list[Message]) -> bool:
    return any(turn.role == USER for turn in turns)


def _latest_input(batches: Iterator[Batch]) -> list[Message]:
    """The user's last messages, without a history that was sent before them."""
    turns = next(filter(_has_user, map(_speech, batches)), [])
    start = max((n + 1 for n, turn in enumerate(turns) if turn.role != USER), default=0)
    return turns[start:]

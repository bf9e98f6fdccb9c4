"""A chat history for `RunnableWithMessageHistory`."""

from collections.abc import Sequence
from typing import Unpack

from langchain_core.chat_history import BaseChatMessageHistory
from langchain_core.messages import BaseMessage

from memory_adapters.adapter.agent import Adapter
from memory_adapters.adapter.memory import AdapterMemory
from memory_adapters.adapter.options import Options
from memory_adapters.client.client import scope_of
from memory_adapters.core.speakers import Turn
from memory_adapters.core.validation import (
    check_items,
    check_query,
    check_text,
    expiry_after,
    wrong_type,
)
from memory_adapters.langchain.text import speaker_of, text_of
from memory_adapters.langchain.transcript import Transcript


class BecomerChatMessageHistory(Adapter, BaseChatMessageHistory):
    """The whole transcript of one session. What is said also goes to long-term memory.

    It takes the adapters' common keywords, and needs the local engine or our server.
    """

    def __init__(self, session_id: str, **options: Unpack[Options]) -> None:
        check_text(check_query(session_id, "session_id"), "session_id")
        self.session_id = session_id
        self._memory = AdapterMemory(options)
        self._transcript()  # Refuse a backend without state now.

    @property
    def messages(self) -> list[BaseMessage]:  # type: ignore[override]
        """Every message, oldest first."""
        with self._memory.error_policy("read the chat history"):
            return self._transcript().read()
        return []

    def add_messages(self, messages: Sequence[BaseMessage]) -> None:
        """Append these together, or none of them."""
        messages = check_items(messages, "messages")
        for message in messages:
            if not isinstance(message, BaseMessage):
                raise wrong_type("A message", "a LangChain message", message)
        if not messages:
            return
        with self._memory.error_policy("save the chat history"):
            self._transcript().append(messages, expiry_after(self._memory.ttl))
        turns = [Turn(speaker, text_of(each)) for each in messages if (speaker := speaker_of(each))]
        self._memory.append(turns, session=self.session_id)

    def clear(self) -> None:
        """Remove this session's transcript. Long-term memory stays."""
        self._transcript().clear()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.session_id!r:.60}, {self._memory!r})"

    def _transcript(self) -> Transcript:
        return Transcript(scope_of(self.client).state("A chat history"), self.session_id)

"""A chat history for `RunnableWithMessageHistory`."""

from collections.abc import Sequence
from typing import Unpack

from langchain_core.chat_history import BaseChatMessageHistory
from langchain_core.messages import BaseMessage, messages_from_dict, messages_to_dict

from memory_adapters.adapter.agent import Adapter
from memory_adapters.adapter.memory import AdapterMemory
from memory_adapters.adapter.options import Options
from memory_adapters.adapter.transcript import Transcript
from memory_adapters.core.validation import check_items, wrong_type


class BecomerChatMessageHistory(Adapter, BaseChatMessageHistory):
    """The whole transcript of one session. What is said also goes to long-term memory.

    Args:
        session_id: The conversation's id.
        **options: The adapters' common keywords. `save_filter` applies to long-term memory, and
            leaves the transcript exact.

    Raises:
        InvalidInput: A keyword is unknown or has a bad value.
        Unsupported: The backend is neither the local engine nor our server.
    """

    def __init__(self, session_id: str, **options: Unpack[Options]) -> None:
        self.session_id = session_id
        self._memory = AdapterMemory(options)
        self._transcript()  # Refuse a bad id, or a backend without state, now.

    @property
    def messages(self) -> list[BaseMessage]:  # type: ignore[override]
        """Every message, oldest first."""
        return messages_from_dict(self._transcript().read())

    def add_messages(self, messages: Sequence[BaseMessage]) -> None:
        """Append these together, or none of them."""
        messages = check_items(messages, "messages")
        for message in messages:
            if not isinstance(message, BaseMessage):
                raise wrong_type("A message", "a LangChain message", message)
        self._transcript().append(messages_to_dict(messages), messages_from_dict)
        self._memory.append(messages, session=self.session_id)

    def clear(self) -> None:
        """Remove this session's transcript. Long-term memory stays."""
        self._transcript().clear()

    async def aget_messages(self) -> list[BaseMessage]:
        return await self._memory.in_reader(lambda: self.messages)

    async def aadd_messages(self, messages: Sequence[BaseMessage]) -> None:
        await self._memory.in_worker(self.add_messages, messages)

    async def aclear(self) -> None:
        await self._memory.in_worker(self.clear)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.session_id!r:.60}, {self._memory!r})"

    def _transcript(self) -> Transcript:
        return Transcript(self._memory, self.session_id, "langchain")

"""ADK's memory service."""

import re
from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import Unpack

from google.adk.events import Event
from google.adk.memory import BaseMemoryService
from google.adk.memory.base_memory_service import SearchMemoryResponse
from google.adk.memory.memory_entry import MemoryEntry
from google.adk.plugins import BasePlugin
from google.adk.sessions import Session
from google.genai.types import Content, Part

from memory_adapters.adapter.agent import Adapter
from memory_adapters.adapter.hits import details_of
from memory_adapters.adapter.ledger import never_rewound
from memory_adapters.adapter.memory import AdapterMemory
from memory_adapters.adapter.options import Options
from memory_adapters.adk.events import read_event, split_rewound, words_of
from memory_adapters.adk.plugin import MemoryPlugin
from memory_adapters.client.client import scope_of
from memory_adapters.core.escaping import one_line
from memory_adapters.core.records import Hit
from memory_adapters.core.speakers import ASSISTANT, role_of
from memory_adapters.core.validation import check_json_object, check_time
from memory_adapters.errors import InvalidInput
from memory_adapters.language.tokens import count_tokens, fitting_length

# PreloadMemoryTool pastes each entry between these markers, with no escaping.
_MARKER_START = re.compile(r"<(?=[\W_]{0,20}PAST_CONVERSATIONS|\|)", re.I)
_TOKENS_AROUND_AN_ENTRY = 30


class BecomerMemoryService(Adapter, BaseMemoryService):
    """Long-term memory, as `Runner(memory_service=...)`. Each call names its user and its app.

    Args:
        **options: The adapters' common keywords. With a `user_id`, calls for anyone else are
            refused. As a function, it gives our id from an object with the call's `app_name`
            and `user_id`.

    Raises:
        InvalidInput: A keyword is unknown or has a bad value.
    """

    def __init__(self, **options: Unpack[Options]) -> None:
        self._memory = AdapterMemory(options, user_from_config=True)

    def plugin(self) -> BasePlugin:
        """Make a plugin that recalls before each model call, and saves after each run.

        Returns:
            What to pass in `App(plugins=[...])`, in place of `PreloadMemoryTool`.
        """
        return MemoryPlugin(self._memory_of)

    async def add_session_to_memory(self, session: Session) -> None:
        await self.add_events_to_memory(
            app_name=session.app_name,
            user_id=session.user_id,
            events=session.events,
            session_id=session.id,
        )

    async def add_events_to_memory(
        self,
        *,
        app_name: str,
        user_id: str,
        events: Sequence[Event],
        session_id: str | None = None,
        custom_metadata: Mapping[str, object] | None = None,
    ) -> None:
        memory = self._memory_of(app_name, user_id, custom_metadata)
        events, undone = split_rewound(events)
        await memory.in_worker(memory.withdraw, undone, session=session_id)
        await memory.asave([*map(read_event, events)], session=session_id, rewound=never_rewound)

    async def add_memory(
        self,
        *,
        app_name: str,
        user_id: str,
        memories: Sequence[MemoryEntry],
        custom_metadata: Mapping[str, object] | None = None,
    ) -> None:
        memory, items = self._memory_of(app_name, user_id, custom_metadata), []
        for entry in memories:
            at = check_time(entry.timestamp, "timestamp") if entry.timestamp else None
            metadata = entry.custom_metadata | {"app_name": app_name} if memory.metadata else {}
            text = words_of(entry.content)
            if item := memory.item(text, speaker=entry.author, at=at, metadata=metadata):
                items.append(item)
        await memory.in_worker(
            memory.attempt, "add memories", lambda: memory.client.store_many(items), writes=True
        )

    async def search_memory(
        self, *, app_name: str, user_id: str, query: str
    ) -> SearchMemoryResponse:
        """The memories that a block would show for this query, oldest first, within the budget."""
        memory = self._memory_of(app_name, user_id)
        block = await memory.in_reader(memory.block, query)
        entries, left = [], memory.max_tokens
        for n, hit in enumerate(block.shown):
            # A long memory leaves half of the room to those after it.
            room = (left if n + 1 == len(block.shown) else left // 2) - _TOKENS_AROUND_AN_ENTRY
            text = _inert(hit.memory.content)
            if (length := fitting_length(text, room) if room > 0 else 0) < len(text):
                text = text[:length] + "..."
            if length:
                entries.append(_entry(hit, text))
                left -= count_tokens(text) + _TOKENS_AROUND_AN_ENTRY
        return SearchMemoryResponse(memories=sorted(entries, key=lambda it: it.timestamp or ""))

    async def delete_memory(
        self, *, app_name: str, user_id: str, memory_id: str | None = None
    ) -> None:
        """Hide one memory until `client.restore`.

        Raises:
            InvalidInput: No id is given, the service is read-only, or this user and app have no
                such memory.
        """
        memory = self._memory_of(app_name, user_id)
        if memory.read_only or not memory_id:
            raise InvalidInput("delete_memory needs a memory_id, and a service that may write.")
        found = await memory.in_reader(memory.client.get, memory_id)
        if not found or found.metadata.get("app_name", app_name) != app_name:
            raise InvalidInput(f"This user and app have no memory {memory_id!r:.60}.")
        await memory.in_worker(memory.client.delete, memory_id)

    def _memory_of(
        self, app_name: str, user_id: str, metadata: Mapping[str, object] | None = None
    ) -> AdapterMemory:
        memory = self._memory
        if memory.needs_config:
            memory = memory.for_run(SimpleNamespace(app_name=app_name, user_id=user_id))
        elif not (owner := scope_of(memory.client).owner):
            memory = memory.for_user(user_id)
        elif user_id not in owner:
            raise InvalidInput(
                f"This memory service belongs to {'/'.join(owner)!r:.60}, and the call is for "
                f"{user_id!r:.60}. Leave out user_id, so that each call names its user."
            )
        memory = memory.tagged(app_name=app_name)
        if metadata and memory.metadata:
            memory.metadata = check_json_object(metadata, "custom_metadata") | memory.metadata
        return memory


def _inert(text: str) -> str:
    return _MARKER_START.sub("&lt;", one_line(text))


def _entry(hit: Hit, text: str) -> MemoryEntry:
    speaker = hit.memory.speaker
    role = "model" if role_of(speaker) == ASSISTANT else "user"
    return MemoryEntry(
        id=hit.memory.id,
        content=Content(role=role, parts=[Part(text=text)]),
        author=speaker and _inert(speaker),
        timestamp=hit.memory.at.isoformat() if hit.memory.at else None,
        custom_metadata=details_of(hit),
    )

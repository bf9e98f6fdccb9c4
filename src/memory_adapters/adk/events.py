"""Reads ADK's events: what was said in them, and what a rewind has undone."""

from collections.abc import Sequence

from google.adk.events import Event
from google.genai.types import Content

from memory_adapters.adapter.messages import Message, text_of
from memory_adapters.core.speakers import ASSISTANT, USER


def words_of(content: Content | None, role: str = USER) -> str:
    parts = (content and content.parts) or []
    return text_of([part.text for part in parts if not part.thought], role)


def read_event(event: Event) -> Message:
    role = USER if event.author == "user" else ASSISTANT
    parts = (event.content and event.content.parts) or []
    uses_tools = any(
        part.function_call or part.function_response or part.code_execution_result for part in parts
    )
    if event.partial or event.error_code or uses_tools or not parts:
        return Message(None, "")
    return Message(role, words_of(event.content, role), id=event.id)


def split_rewound(events: Sequence[Event]) -> tuple[list[Event], set[str]]:
    """The events that stand, and the ids of the others. A session keeps both."""
    kept: list[Event] = []
    undone: set[str] = set()
    for event in events:
        if target := event.actions.rewind_before_invocation_id:
            start = next((n for n, it in enumerate(kept) if it.invocation_id == target), len(kept))
            undone.update(each.id for each in kept[start:])
            del kept[start:]
        else:
            kept.append(event)
    return kept, undone

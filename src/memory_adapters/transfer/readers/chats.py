"""The data exports of ChatGPT and Claude. Neither has a published schema.

A conversation is a tree, since a message can be edited or answered again. Only the branch that
it ended on is read, and of that only what the two sides said to each other.
"""

import re
from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any

from memory_adapters.core.validation import without_surrogates
from memory_adapters.errors import InvalidInput
from memory_adapters.transfer.readers.rows import UNSPOKEN, Row, text_of
from memory_adapters.transfer.report import Notes, at_place

_Json = dict[str, Any]
_Reader = Callable[[str, _Json, Notes], Iterator[Row]]
_OTHER_BRANCHES = "Messages on abandoned branches left out"
_CITATION_MARK = re.compile("\ue200(file)?cite[^\ue200\ue201]*\ue201")


def _expecting_its_shape(read: _Reader) -> _Reader:
    @wraps(read)
    def checked(place: str, conversation: _Json, notes: Notes) -> Iterator[Row]:
        with at_place(place):
            try:
                yield from read(place, conversation, notes)
            except (AttributeError, LookupError, TypeError) as error:
                raise InvalidInput(f"The conversation has an unknown shape ({error!r}).") from None

    return checked


@_expecting_its_shape
def chatgpt(place: str, conversation: _Json, notes: Notes) -> Iterator[Row]:
    nodes = conversation["mapping"]
    messages = {id: node["message"] for id, node in nodes.items() if node.get("message")}
    parents = {id: node.get("parent") for id, node in nodes.items()}
    last = conversation.get("current_node")
    if last not in nodes:
        last = _latest_leaf(parents, lambda id: messages.get(id, {}).get("create_time") or 0)
    branch = [messages[id] for id in _branch(parents, last) if id in messages]
    notes.add(_OTHER_BRANCHES, len(messages) - len(branch))
    session = conversation.get("conversation_id") or conversation.get("id")
    at = conversation.get("create_time")
    for number, message in enumerate(branch, 1):
        at = message.get("create_time") or at
        if _is_shown(message):
            text = _CITATION_MARK.sub("", text_of(message["content"].get("parts")))
            role, title = message["author"]["role"], conversation.get("title")
            yield _turn(f"{place}, message {number}", role, text, at, session, title)
        else:
            notes.add(UNSPOKEN)


def _is_shown(message: _Json) -> bool:
    return (
        (message.get("content") or {}).get("content_type") in ("text", "multimodal_text")
        and message.get("recipient") in (None, "all")
        and not (message.get("metadata") or {}).get("is_visually_hidden_from_conversation")
    )


@_expecting_its_shape
def claude(place: str, conversation: _Json, notes: Notes) -> Iterator[Row]:
    branch = messages = conversation["chat_messages"] or []
    if messages and all(message.get("parent_message_uuid") for message in messages[1:]):
        by_id = {message.get("uuid"): message for message in messages}
        parents = {id: message.get("parent_message_uuid") for id, message in by_id.items()}
        last = conversation.get("current_leaf_message_uuid")
        if last is None or last not in by_id:
            last = _latest_leaf(parents, lambda id: by_id[id].get("created_at") or "")
        # Old conversations name one parent for all, and are a plain list.
        if any(parent in by_id for parent in parents.values() if parent):
            branch = [by_id[id] for id in _branch(parents, last)]
    notes.add(_OTHER_BRANCHES, len(messages) - len(branch))
    session, at = conversation.get("uuid"), conversation.get("created_at")
    for number, message in enumerate(branch, 1):
        at = message.get("created_at") or at
        # `text` repeats the parts, with the reasoning and a placeholder for each tool call.
        text = text_of(message.get("content") or message.get("text"))
        notes.add("Attached files left out", len(message.get("attachments") or ()))
        role, title = message["sender"], conversation.get("name")
        yield _turn(f"{place}, message {number}", role, text, at, session, title)


def _latest_leaf(parents: _Json, time_of: Callable[[Any], Any]) -> Any:
    inner = set(parents.values())
    return max((id for id in reversed(parents) if id not in inner), key=time_of, default=None)


def _branch(parents: _Json, last: Any) -> list[Any]:
    seen: dict[Any, None] = {}
    while last in parents and last not in seen:
        seen[last] = None
        last = parents[last]
    return list(reversed(seen))


def _turn(place: str, role: str, text: str, at: Any, session: Any, title: Any) -> Row:
    # Both services cut text in the middle of an emoji now and then.
    title = without_surrogates(title or "")
    fields = {"role": role, "content": without_surrogates(text), "at": at, "title": title}
    return Row(place, fields | {"session": session or title})

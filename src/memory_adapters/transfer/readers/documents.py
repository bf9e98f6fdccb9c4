"""Finds the rows in JSON: texts, objects, lists of messages, and other products' exports."""

from collections.abc import Iterable, Iterator
from datetime import date, timedelta
from typing import Any

from memory_adapters.core.namespaces import check_full_namespace, user_namespace
from memory_adapters.core.validation import wrong_type
from memory_adapters.errors import InvalidInput
from memory_adapters.transfer.readers import chats
from memory_adapters.transfer.readers.rows import (
    KNOWN_NAMES,
    NAMES_A_USER,
    USER_NAMES,
    Row,
    field_name,
)
from memory_adapters.transfer.report import Notes, at_place

_LIST_NAMES = ("messages", "results", "memories", "conversations", "items", "data", "records")
_MAX_LEVELS = 4
_MARKS_OF_OUR_LISTING = {"id", "namespace", "version", "stored_by"}


def read(values: Iterable[tuple[str, Any]], notes: Notes) -> Iterator[Row]:
    for place, value in values:
        yield from _rows(place, value, {}, notes, _MAX_LEVELS)


def _rows(place: str, value: Any, shared: dict[str, Any], notes: Notes, room: int) -> Iterator[Row]:
    """`shared` is what a conversation says of all its messages."""
    if isinstance(value, str):
        if value.strip():
            yield Row(place, {"content": value}, defaults=shared)
        return
    if isinstance(value, list) and room:
        for number, item in enumerate(value, 1):
            yield from _rows(f"{place}, entry {number}", item, shared, notes, room - 1)
        return
    if not isinstance(value, dict):
        raise wrong_type(f"{place}: An entry", "text or an object", value)
    fields = {field_name(name): each for name, each in value.items()}
    if "mapping" in value and "content" not in fields:
        yield from chats.chatgpt(place, value, notes)
    elif "chat_messages" in value:
        yield from chats.claude(place, value, notes)
    elif "memory" in value and "content" not in fields:
        yield _mem0(place, value)
    elif value.keys() >= _MARKS_OF_OUR_LISTING:
        yield _listed(place, value)
    elif "content" not in fields and "role" not in fields and (inner := _inner_list(fields)):
        notes.add(NAMES_A_USER, any(name in fields for name in USER_NAMES))
        yield from _rows(place, fields[inner], shared | _shared(inner, fields), notes, room)
    elif any(each not in (None, "") for each in value.values()):
        yield Row(place, value, defaults=shared)


def _inner_list(fields: dict[str, Any]) -> str | None:
    return next((name for name in _LIST_NAMES if isinstance(fields.get(name), list)), None)


def _shared(inner: str, fields: dict[str, Any]) -> dict[str, Any]:
    def first(*names: str) -> Any:
        return next((fields[name] for name in names if fields.get(name) is not None), None)

    if inner != "messages":
        return {}
    return {
        "session": first("session", "session_id", "conversation_id", "id", "uuid", "title"),
        "at": first("at", "timestamp", "created_at", "create_time", "date"),
    }


def _listed(place: str, memory: dict[str, Any]) -> Row:
    """A line of `memory-adapters list --json`."""
    with at_place(place):
        namespace = check_full_namespace(memory["namespace"], "namespace")
    return Row(place, {name: memory[name] for name in memory if name in KNOWN_NAMES}, namespace)


def _mem0(place: str, item: dict[str, Any]) -> Row:
    """An item of Mem0's `get_all`. Its text is as old as its last update."""
    if "type" in item and isinstance(item["memory"], dict):
        raise InvalidInput(f"{place}: This is part of an export whose first line is missing.")
    fields = {
        "content": item["memory"],
        "speaker": item.get("actor_id") or item.get("role") or item.get("attributed_to"),
        "session": item.get("run_id"),
        "at": item.get("updated_at") or item.get("created_at"),
        "metadata": item.get("metadata"),
        "expires_at": _after_last_day(item.get("expiration_date")),
        "agent_id": item.get("agent_id"),
        "categories": item.get("categories") or None,
    }
    user = item.get("user_id")
    with at_place(place):
        return Row(place, fields, user_namespace(str(user) if user else None))


def _after_last_day(last_day: Any) -> Any:
    try:
        return str(date.fromisoformat(last_day) + timedelta(days=1))
    except (TypeError, ValueError, OverflowError):
        return last_day

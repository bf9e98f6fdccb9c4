"""Finds the rows in JSON: texts, objects, lists of messages, and other memory stores' dumps."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta
from typing import Any

from memory_adapters.core.namespaces import check_full_namespace
from memory_adapters.core.validation import wrong_type
from memory_adapters.errors import InvalidInput
from memory_adapters.transfer.readers import chats
from memory_adapters.transfer.readers.fields import KNOWN, OWNERS, SESSIONS, TIMES, Fields
from memory_adapters.transfer.readers.rows import Row, first, owner_namespace
from memory_adapters.transfer.report import Notes, at_place

_CHATS = ("messages", "events", "message_thread")
_LISTS = (*_CHATS, "results", "memories", "conversations", "items", "data", "records")
# LlamaIndex, AutoGen and Agent Framework keep their messages inside these objects.
_WRAPPERS = ("chat_store", "llm_context", "state", "in_memory")
_MAX_LEVELS = 8


def read(
    place: str, value: Any, notes: Notes, shared: dict[str, Any], level: int = 0
) -> Iterator[Row]:
    """`shared` is what the objects around this value say of all that they hold."""
    if isinstance(value, str):
        yield from [Row(place, {"content": value}, defaults=shared)] if value.strip() else []
    elif isinstance(value, list) and level < _MAX_LEVELS:
        for number, item in enumerate(chats.oldest_first(value), 1):
            yield from read(f"{place}, entry {number}", item, notes, shared, level + 1)
    elif not isinstance(value, dict) or level >= _MAX_LEVELS:
        raise wrong_type(f"{place}: An entry", "text or an object", value)
    else:
        with at_place(place):
            rows = _of_known_shape(place, value, notes, shared.get("owner"))
            inner = [] if rows is not None else _contents(Fields(value), notes, shared)
        yield from (row._replace(defaults=shared | dict(row.defaults)) for row in rows or [])
        for content, of_content in inner:
            yield from read(place, content, notes, of_content, level + 1)
        if rows is None and not inner and any(it not in (None, "") for it in value.values()):
            yield Row(place, value, defaults=shared)


def _of_known_shape(
    place: str, value: dict[str, Any], notes: Notes, owner: Any
) -> list[Row] | None:
    try:
        if value.keys() >= {"id", "namespace", "version", "stored_by"}:  # From `list --json`.
            namespace = check_full_namespace(value["namespace"], "namespace")
            return [Row(place, {name: value[name] for name in value if name in KNOWN}, namespace)]
        if "memory" in value and Fields(value).get("content") is None:
            return [_mem0(place, value, notes, owner)]
        if "relationType" in value:  # This and the next are from MCP's reference memory server.
            relation = value["relationType"].replace("_", " ")
            return [Row(place, {"content": f"{value['from']} {relation} {value['to']}"})]
        if "entityType" in value and "observations" in value:
            facts, about = value["observations"] or [value["entityType"]], value["name"]
            kind = {"entityType": value["entityType"]}
            return [Row(place, {"content": f"{about}: {it}", "metadata": kind}) for it in facts]
        return chats.read(place, value, notes)
    except (AttributeError, LookupError, TypeError) as error:
        raise InvalidInput(f"The entry has an unknown shape ({error!r}).") from None


def _contents(fields: Fields, notes: Notes, shared: dict[str, Any]) -> list[tuple[Any, Any]]:
    """What an object that is no memory holds, each with what the object says of it."""
    lists = (name for name in _LISTS if isinstance(fields.get(name), list))
    objects = (it for it in (*_WRAPPERS, "store", "agent_states") if type(fields.get(it)) is dict)
    name = next(lists, None) or next(objects, None)
    if name is None or fields.is_message or fields.get("role"):
        return []
    inner, said = fields.take(name), {"owner": fields.take(*OWNERS)}
    is_sharegpt = name == "conversations" and any(type(it) is dict and "from" in it for it in inner)
    if name in (*_CHATS, "state") or is_sharegpt:
        said.update(session=fields.take(*SESSIONS, "id", "uuid", "title"), at=fields.take(*TIMES))
    shared = shared | {name: value for name, value in said.items() if value is not None}
    fields.note_unread(notes)
    for other, value in fields.left.items():
        if value and isinstance(value, list | dict):
            notes.add(f"Entries under {other!r:.40} left out", len(value))
    if name == "store":
        notes.add("Keys of a chat store read as one user's sessions", len(inner))
        return [(messages, shared | {"session": key}) for key, messages in inner.items()]
    if name == "agent_states":  # An AutoGen team's manager has each message once.
        return [
            (it, shared) for it in inner.values() if type(it) is dict and "message_thread" in it
        ]
    return [(inner, shared)]


def _mem0(place: str, item: dict[str, Any], notes: Notes, owner: Any) -> Row:
    """An item of Mem0's `get_all` or `getAll`. Its text is as old as its last update."""
    if "type" in item and isinstance(item["memory"], dict):
        raise InvalidInput("This is part of an export whose first line is missing.")
    given = Fields(item)
    owner = first(given.take(*OWNERS), (given.get("metadata") or {}).get("user_id"), owner)
    fields = {name: given.take(name) for name in ("metadata", "agent_id")} | {
        "content": item["memory"],
        "speaker": first(*map(given.take, ("actor_id", "role", "attributed_to", "speaker"))),
        "session": given.take("run_id"),
        "at": first(given.take("updated_at"), given.take(*TIMES)),
        "expires_at": given.take("expiration_date"),
        "categories": given.take("categories") or None,
    }
    with suppress(ValueError, OverflowError):  # Mem0 names the last day that it holds.
        fields["expires_at"] = str(date.fromisoformat(str(fields["expires_at"])) + timedelta(1))
    given.note_unread(notes)
    formerly = {"at": None, "session": None} if "createdAt" in item else {}
    return Row(place, fields, owner_namespace(owner), formerly=formerly)

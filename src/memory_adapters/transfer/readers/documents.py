"""Reads JSON, and finds its rows: texts, objects, messages and other memory stores' dumps."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date, timedelta
from itertools import chain
from typing import IO, Any

from memory_adapters.core.namespaces import check_full_namespace
from memory_adapters.core.validation import wrong_type
from memory_adapters.errors import InvalidInput
from memory_adapters.transfer.readers import chats, rows
from memory_adapters.transfer.readers.rows import Fields, Row, first
from memory_adapters.transfer.report import Notes

_Json = dict[str, Any]
_Rows = list[Row] | None
_CHATS = ("messages", "events", "message_thread")
_LISTS = ("messages", "results", "memories", "conversations", "items", "data", "records", *_CHATS)
# LlamaIndex, AutoGen and Agent Framework keep their messages inside these objects.
_WRAPPERS = ("chat_store", "llm_context", "state", "in_memory", "store", "agent_states")
_MAX_LEVELS = 8
_MAX_WHOLE_CHARS = 20_000_000
_BROKEN = "The JSON is broken or cut short"
# Joined files keep their byte-order marks, and DOS ends a file with Ctrl-Z.
_SPACE = re.compile(r"[\s\ufeff\x1a]*")
_COMMENT_OR_FENCE = re.compile(r"(?m)^[ \t]*(//|```)[^\r\n]*")


def each_value(stream: IO[str], prefix: str) -> Iterator[tuple[str, Any]]:
    """Yield each value with its place in the file, which starts with `prefix`."""
    head = stream.read(_MAX_WHOLE_CHARS)
    try:
        if len(head) < _MAX_WHOLE_CHARS:
            yield from _whole(_COMMENT_OR_FENCE.sub("", head), prefix)
        else:
            yield from _streamed(head, stream, prefix)
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at")
        raise InvalidInput(f"{prefix}Line {error.lineno}: {_BROKEN}: {cause}.") from None
    except (UnicodeError, InvalidInput):
        raise
    except (RecursionError, ValueError):
        raise InvalidInput("The JSON nests too deeply, or holds too long a number.") from None


def _whole(text: str, prefix: str) -> Iterator[tuple[str, Any]]:
    """Unlike ijson, `json` knows line numbers and reads the NaN that pandas writes."""
    decoder, line, start, end = json.JSONDecoder(), 1, 0, 0
    while (space := _SPACE.match(text, end)) and space.end() < len(text):
        line, start = line + text.count("\n", start, space.end()), space.end()
        value, end = decoder.raw_decode(text, start)
        if isinstance(value, list):
            yield from ((f"{prefix}Line {line}, item {n}", it) for n, it in enumerate(value, 1))
        else:
            yield f"{prefix}Line {line}", value


def _streamed(head: str, stream: IO[str], prefix: str) -> Iterator[tuple[str, Any]]:
    import ijson  # type: ignore[import-untyped]

    chunks = map(str.encode, chain([head], iter(lambda: stream.read(_MAX_WHOLE_CHARS), "")))
    # The C backend fails on half an emoji, which real chat exports hold, and on long integers.
    items, path = ijson.get_backend("python").items, "item" if head.lstrip()[:1] == "[" else ""
    values = items(ijson.from_iter(chunks), path, multiple_values=True, use_float=True)
    number = 0
    try:
        for number, value in enumerate(values, 1):
            yield f"{prefix}Item {number}", value
    except ijson.JSONError as error:
        raise InvalidInput(f"{prefix}After item {number}: {_BROKEN}: {error!s:.80}.") from None


def read(place: str, value: Any, notes: Notes, shared: _Json, level: int = 0) -> Iterator[Row]:
    """`shared` is what the objects around this value say of all that they hold."""
    if isinstance(value, str):
        yield from [Row(place, {"content": value}, defaults=shared)] if value.strip() else []
    elif isinstance(value, list) and level < _MAX_LEVELS:
        for number, item in enumerate(chats.oldest_first(value), 1):
            yield from read(f"{place}, entry {number}", item, notes, shared, level + 1)
    elif not isinstance(value, dict) or level >= _MAX_LEVELS:
        raise wrong_type(f"{place}: An entry", "text or an object", value)
    elif (fields := Fields(value, is_strict=False)).left:
        run = _object(_object(fields.get("config")).get("configurable"))  # LangGraph's.
        inner = run | _object(fields.get("metadata"))
        owner = first(fields.take(*rows.OWNERS), inner.get("user_id"), shared.get("owner"))
        shared = shared | {"owner": owner} | _present({"session": run.get("thread_id")})
        if (found := _known_rows(place, value, fields, notes, owner)) is not None:
            yield from (row._replace(defaults=shared | _present(row.defaults)) for row in found)
        elif contents := _contents(fields, notes, shared):
            for content, about in contents:
                yield from read(place, content, notes, about, level + 1)
        else:
            yield Row(place, value, defaults=shared)


def _object(value: object) -> _Json:
    return value if isinstance(value, dict) else {}


def _present(fields: Mapping[str, Any]) -> _Json:
    return {name: value for name, value in fields.items() if value is not None}


def _known_rows(place: str, value: _Json, fields: Fields, notes: Notes, owner: Any) -> _Rows:
    try:
        if value.keys() >= {"id", "namespace", "version", "stored_by"}:  # From `list --json`.
            namespace = check_full_namespace(value["namespace"], "namespace")
            return [Row(place, {it: value[it] for it in value if it in rows.KNOWN}, namespace)]
        if "memory" in value and not fields.is_message:
            return [_mem0(place, fields, notes)._replace(namespace=rows.owner_namespace(owner))]
        if "relationType" in value or {"entityType", "observations"} <= value.keys():
            return [Row(place, fields.left | {"content": fact}) for fact in _mcp_facts(fields)]
        return chats.read(place, value, notes)
    except (AttributeError, LookupError, TypeError, InvalidInput) as error:
        raise InvalidInput(f"{place}: The entry has an unknown shape ({error}).") from None


def _mcp_facts(entry: Fields) -> list[str]:
    """An entity or a relation of MCP's reference memory server."""
    if relation := entry.take("relation_type"):
        return [" ".join([entry.take("from"), relation.replace("_", " "), entry.take("to")])]
    name, facts = entry.take("name"), entry.take("observations") or [entry.get("entity_type")]
    return [": ".join([name, fact]) for fact in facts]


def _contents(fields: Fields, notes: Notes, shared: _Json) -> list[tuple[Any, _Json]]:
    """What an object that is no memory holds, each with what the object says of it."""
    lists = (name for name in _LISTS if isinstance(fields.get(name), list))
    name = next(lists, None) or next((it for it in _WRAPPERS if type(fields.get(it)) is dict), None)
    if name is None or fields.is_message or fields.get("role"):
        return []
    inner = fields.take(name)
    is_sharegpt = name == "conversations" and any(type(it) is dict and "from" in it for it in inner)
    if name in (*_CHATS, "state") or is_sharegpt:
        session = fields.take(*rows.SESSIONS, "thread_id", "id", "uuid", "title")
        shared = shared | _present({"session": session, "at": fields.take(*rows.TIMES)})
    fields.note_unread(notes)
    for other, value in fields.left.items():
        if isinstance(value, list | dict):
            notes.add(f"Entries under {other!r:.40} left out", len(value))
    if name == "store":
        notes.add("Keys of a chat store read as one user's sessions", len(inner))
        return [(messages, shared | {"session": key}) for key, messages in inner.items()]
    if name == "agent_states":  # An AutoGen team's manager has each message once.
        inner = [it for it in inner.values() if type(it) is dict and "message_thread" in it]
        if not inner:
            raise InvalidInput("The AutoGen team's state has no manager with a message_thread.")
    return [(inner, shared)]


def _mem0(place: str, item: Fields, notes: Notes) -> Row:
    """An item of Mem0's `get_all` or `getAll`. Its text is as old as its last update."""
    if item.get("type") and isinstance(item.get("memory"), dict):
        raise InvalidInput("it is part of an export whose first line is missing")
    metadata, is_javascript = item.take("metadata") or {}, "createdAt" in item.left
    extra = _present({"categories": item.take("categories") or None})
    fields = extra | {
        "content": item.take("memory"),
        "speaker": first(*map(item.take, ("actor_id", "role", "attributed_to", "speaker"))),
        "session": item.take("run_id"),
        "at": first(item.take("updated_at"), item.take(*rows.TIMES)),
        "expires_at": item.take("expiration_date"),
        "agent_id": item.take("agent_id"),
        "metadata": metadata,
    }
    with suppress(ValueError, OverflowError):  # Mem0 names the last day that it holds.
        fields["expires_at"] = str(date.fromisoformat(str(fields["expires_at"])) + timedelta(1))
    item.note_unread(notes)
    formerly = {"at": None, "session": None, "metadata": extra | metadata} if is_javascript else {}
    return Row(place, fields, formerly=formerly)

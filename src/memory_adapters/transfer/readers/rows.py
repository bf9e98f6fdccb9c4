"""Turns a table's row, a JSON object or a chat message into a memory."""

import json
import math
import re
import unicodedata
from collections.abc import Mapping
from typing import Any, NamedTuple

from memory_adapters.client.arguments import STORE_ARGUMENTS
from memory_adapters.core.namespaces import Namespace
from memory_adapters.core.speakers import role_of
from memory_adapters.core.validation import expiry_after, wrong_type
from memory_adapters.errors import InvalidInput
from memory_adapters.protocols.export import History, MemoryLine, Revision
from memory_adapters.transfer.readers.dates import Dates
from memory_adapters.transfer.report import Notes

_TIME_NAMES = ("at", "timestamp", "created_at", "create_time", "datetime", "date", "time")
_SESSION_NAMES = ("session", "session_id", "conversation_id")
KNOWN_NAMES = {*STORE_ARGUMENTS, *_TIME_NAMES, *_SESSION_NAMES, "role", "expires_at"}
_UNSPOKEN_ROLES = ("system", "developer", "tool", "function")
_TEXT_PARTS = ("text", "input_text", "output_text", "audio_transcription")
_MESSAGE_NAMES = {"content", "tool_calls", "function_call"}
NAMES_A_USER = "Entries that name a user, which chooses no namespace"
USER_NAMES = ("user", "user_id", "namespace")
_CLOCK = re.compile(r"\d\d?:\d\d")
UNSPOKEN = "System, tool, hidden and textless messages left out"


class Row(NamedTuple):
    place: str
    fields: Mapping[str, Any]
    namespace: Namespace = ()
    """Whose it was, in a format that says so. It keeps users apart, and never chooses a target."""
    tenant: str = ""
    defaults: Mapping[str, Any] = {}
    """The `at` and the `session` of its conversation, for a message that has none."""


def field_name(name: str) -> str:
    """`Created At`, `createdAt` and `CREATED_AT` are one name."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\s-]+", "_", name.strip()).lower()
    return words if words in KNOWN_NAMES or name.lower() not in KNOWN_NAMES else name.lower()


def to_line(row: Row, dates: Dates, notes: Notes) -> MemoryLine | None:
    """None for a message that nobody said. Fields that `store` lacks become metadata."""
    fields = _Fields(row.fields)
    role, content = fields.take("role"), fields.take("content")
    speaker = _label(fields.take("speaker"))
    if role is not None and _MESSAGE_NAMES & set(map(field_name, row.fields)):
        kind = str(role).strip().lower()
        content = text_of(content)
        if kind in _UNSPOKEN_ROLES or not content.strip():
            notes.add(UNSPOKEN)
            return None
        if speaker is None:
            speaker = _label(fields.take("name")) or role_of(kind) or role
        else:
            fields.put_back("role")
    if content is None:
        names = ", ".join(f"{name:.30}" for name in list(row.fields)[:10])
        raise InvalidInput(f"content is missing or empty. The fields here are: {names or 'none'}.")

    at = _time(fields)
    at = row.defaults.get("at") if at is None else at
    session = _label(fields.take(*_SESSION_NAMES)) or _label(row.defaults.get("session"))
    expiry, ttl = fields.take("expires_at"), _number(fields.take("ttl"), "ttl")
    key = _label(fields.take("key"))
    details = {
        "speaker": speaker,
        "session": session,
        "at": None if at is None else dates.read(at, "at", row.place),
        "importance": _number(fields.take("importance"), "importance"),
        # Read only so that the report can say that it was not kept.
        "action_scope": ["any"] if fields.take("action_scope") else None,
    }
    fields.take("stored_by")
    metadata = _metadata(fields.take("metadata"))
    if any(map(fields.has, USER_NAMES)):
        notes.add(NAMES_A_USER)
    revision = Revision(
        content=content,
        metadata=fields.rest() | metadata,
        **{name: value for name, value in details.items() if value is not None},
    )
    expires_at = (
        expiry_after(ttl) if expiry is None else dates.read(expiry, "expires_at", row.place)
    )
    memory = History(key=key, expires_at=expires_at, versions=[revision])
    return MemoryLine(tenant=row.tenant, namespace=row.namespace, memory=memory)


def text_of(content: object) -> str:
    """What a message says, without its images, tool calls and reasoning."""
    if content is None or isinstance(content, str):
        return content or ""
    if isinstance(content, dict):
        content = [content]
    if not isinstance(content, list):
        raise wrong_type("content", "text or a list of parts", content)
    texts = (_text_of_part(part) if isinstance(part, dict) else part for part in content)
    return "\n".join(text for text in texts if isinstance(text, str) and text.strip())


def _text_of_part(part: dict[str, Any]) -> object:
    kind = str(part.get("type", part.get("content_type", "text")))
    return part.get("text") if kind.strip().lower() in _TEXT_PARTS else None


class _Fields:
    """A row's fields that are not empty, each of which is taken once."""

    def __init__(self, fields: Mapping[str, Any]) -> None:
        self._all = {name: value for name, value in fields.items() if not _is_empty(value)}
        self._left = dict(self._all)
        self._spellings: dict[str, str] = {}
        for name in self._all:
            same = self._spellings.setdefault(field_name(name), name)
            if same != name and field_name(name) in KNOWN_NAMES:
                raise InvalidInput(f"{same!r} and {name!r} are the same field.")

    def has(self, name: str) -> bool:
        return self._spellings.get(name) in self._left

    def take(self, *names: str) -> Any:
        """The first of these that is there."""
        return next((self._left.pop(self._spellings[it]) for it in names if self.has(it)), None)

    def put_back(self, name: str) -> None:
        spelling = self._spellings[name]
        self._left[spelling] = self._all[spelling]

    def rest(self) -> dict[str, Any]:
        return self._left


def _is_empty(value: object) -> bool:
    if isinstance(value, float):
        return math.isnan(value)  # As pandas writes an empty cell.
    return value is None or (isinstance(value, str) and not value.strip())


def _time(fields: _Fields) -> Any:
    if fields.has("date") and fields.has("time") and not fields.has("at"):
        date, time = fields.take("date"), fields.take("time")
        if _CLOCK.match(str(time)):
            return f"{date} {time}"
        fields.put_back("time")
        return date
    return fields.take(*_TIME_NAMES)


def _label(value: Any) -> Any:
    return str(value) if type(value) is int else value


def _number(value: Any, name: str) -> Any:
    if not isinstance(value, str):
        return value
    text = re.sub(r"[\s'’]", "", unicodedata.normalize("NFKC", value))
    if re.fullmatch(r"\d{1,3}([.,])\d{3}(\1\d{3})+", text):
        text = re.sub("[.,]", "", text)
    # 3,600 is a thousand times 3,6. Only a ttl can be either.
    if name == "ttl" and re.fullmatch(r"[1-9]\d{0,2}([.,]\d{3})+", text):
        raise InvalidInput(f"ttl {value!r} is ambiguous; write it without separators.")
    try:
        number = float(text.removesuffix("%").replace(",", "."))
    except ValueError:
        raise InvalidInput(f"{name} is not a number: {value!r:.60}.") from None
    return number / 100 if text.endswith("%") else number


def _metadata(value: Any) -> dict[str, Any]:
    if isinstance(value, str):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            raise InvalidInput(
                f'metadata is not JSON, such as {{"a": 1}}: {value!r:.60}.'
            ) from None
    if not isinstance(value, dict | None):
        raise wrong_type("metadata", "an object", value)
    return value or {}

"""Turns a table's row, a JSON object or a chat message into a memory."""

import json
import re
import unicodedata
from collections.abc import Callable, Container, Mapping
from contextlib import suppress
from datetime import timedelta
from functools import lru_cache
from typing import Any, NamedTuple

from memory_adapters.adapter.messages import read_messages, speech_of
from memory_adapters.client.arguments import STORE_ARGUMENTS
from memory_adapters.core import clock
from memory_adapters.core.namespaces import Namespace, user_namespace
from memory_adapters.core.speakers import USER, role_of
from memory_adapters.core.validation import check_json_object, expiry_after
from memory_adapters.errors import InvalidInput
from memory_adapters.protocols.export import History, MemoryLine, Revision
from memory_adapters.transfer.readers.dates import Dates, is_date
from memory_adapters.transfer.report import NOT_SPEECH, PARTS_LEFT_OUT, Notes

TIMES = ("at", "timestamp", "created_at", "create_time", "datetime", "date", "time")
SESSIONS = ("session", "session_id", "conversation_id")
KNOWN = {*STORE_ARGUMENTS, *TIMES, *SESSIONS, "role", "expires_at"}
# These three may mean something else in a file, so they stay in the metadata once read.
OWNERS = ("user_id", "owner_id", "user", "owner", "namespace")
SPEAKERS = ("sender_name", "author_name", "sender", "author")
MORE_TIMES = ("timestamp_ms", "created", "date_created", "created_on", "sent_at", "updated_at")

OWNER, SPEAKER, DATE = "an owner", "a speaker", "a date"
_SIGNS = {
    OWNER: r"user(name|id)?|uid|owner|customer|client|account|tenant|member|person|e?mail",
    SPEAKER: r"speaker|sender|author|from|who|by|role|participants|^name$",
    DATE: r"date(time)?|time(stamp)?|ts|created|updated|modified|sent|at|when|day|year"
    r"|time ?zone|tz",
}
STARTS_WITH_DATE = re.compile(r"\[?(\d{4}([-/.])\d\d?\2\d|\d\d?([-/.])\d\d?\3\d\d)")
_MAX_NUMBER_CHARS = 100
_SILENT_ROLES = ("system", "developer", "tool", "function")
_TEXT_PARTS = ("text", "input_text", "output_text", "audio_transcription", "user-prompt")
_TOOL_CALL = re.compile("tool.(call|use)|function.?call", re.I)


@lru_cache(maxsize=1024)
def field_name(name: str) -> str:
    """`Created At`, `createdAt` and `CREATED_AT` are one name."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\s-]+", "_", name.strip()).lower()
    return name.lower() if name.lower() in KNOWN else words.replace("userid", "user_id")


def looks_like(name: str, value: object) -> str | None:
    """OWNER, SPEAKER or DATE if the field's name or its value suggests one."""
    text = value if isinstance(value, str) else ""
    words = field_name(name).replace("_", " ")
    named = (kind for kind, signs in _SIGNS.items() if re.search(rf"\b({signs})\b", words))
    return next(named, SPEAKER if role_of(text) else DATE if STARTS_WITH_DATE.match(text) else None)


class Fields:
    """An entry's fields that are not empty, found by any spelling of their names."""

    def __init__(self, fields: Mapping[str, Any], *, is_strict: bool = True) -> None:
        self.is_message = bool({"content", "tool_calls"} & set(map(field_name, fields)))
        # pandas writes an empty cell as NaN, the one value that differs from itself.
        present = {name: it for name, it in fields.items() if it is not None and it == it}
        self.left = {name: it for name, it in present.items() if type(it) is not str or it.strip()}
        self._unread: dict[str, str] = {}
        for name in self.left:
            same = self._unread.setdefault(field_name(name), name)
            if is_strict and same != name and field_name(name) in KNOWN:
                raise InvalidInput(f"{same!r} and {name!r} are the same field.")

    def take(self, *names: str) -> Any:
        """Read the first of these that is there, and remove it from `left`."""
        found = (self.left.pop(self._unread.pop(it)) for it in names if it in self._unread)
        return next(found, None)

    def use(self, *names: str, where: Callable[[Any], bool] = lambda it: it != []) -> Any:
        """Read the first of these whose value fits, and keep it in `left`."""
        found = (it for it in names if it in self._unread and where(self.left[self._unread[it]]))
        return next((self.left[self._unread.pop(it)] for it in found), None)

    def take_time(self) -> Any:
        if "date" not in self._unread or "time" not in self._unread or "at" in self._unread:
            return self.take(*TIMES)
        date, has_clock = self.take("date"), re.match(r"\d\d?:\d\d", str(self.get("time")))
        return f"{date} {self.take('time')}" if has_clock else date

    def get(self, name: str) -> Any:
        return self.left.get(self._unread.get(name, ""))

    def note_unread(self, notes: Notes, but: Container[object] = ()) -> None:
        for name in self._unread.values():
            if (kind := looks_like(name, self.left[name])) and kind not in but:
                notes.add(f"Entries whose {name!r:.40} looks like {kind}, but was not read as one")


class Row(NamedTuple):
    place: str
    fields: Mapping[str, Any]
    namespace: Namespace | None = None
    """Whose it was, in another store's dump, whose text is taken as it is."""
    tenant: str = ""
    defaults: Mapping[str, Any] = {}
    """The `at`, `session` and `owner` of its conversation, for a message that has none."""
    formerly: Mapping[str, Any] = {}
    """The fields of its `Revision` that version 0.1 read differently, with their values then."""


class RowLine(MemoryLine):
    formerly: dict[str, Any]


class RowReader:
    """Reads the rows of one file. An owner keeps users apart, and never chooses a target."""

    def __init__(self, dates: Dates, notes: Notes) -> None:
        self._dates, self._notes = dates, notes
        self.owners: set[Namespace] = set()
        self.default_owner: Namespace = ()

    def read(self, row: Row) -> RowLine | None:
        """None for a message that nobody said. Fields that `store` lacks become metadata."""
        fields, formerly = Fields(row.fields), dict[str, Any]()
        if row.namespace is None:
            content, speaker = self._speech(fields, formerly)
        else:
            content, speaker = fields.take("content"), fields.take("speaker")
        if content == "":
            self._notes.add(NOT_SPEECH)
            return None
        if content is None:
            found = ", ".join(f"{name:.30}" for name in list(row.fields)[:10]) or "none"
            raise InvalidInput(f"content is missing or empty. The fields here are: {found}.")
        at = first(fields.take_time(), row.defaults.get("at"))
        if at is None and (at := fields.use(*MORE_TIMES, where=is_date)):
            formerly["at"] = None
        expiry = self._dates.read(fields.take("expires_at"), "expires_at", row.place)
        key, ttl = _label(fields.take("key")), _number(fields.take("ttl"), "ttl")
        details = {
            "speaker": _label(speaker),
            "session": _label(fields.take(*SESSIONS)) or _label(row.defaults.get("session")),
            "at": self._dates.read(at, "at", row.place),
            "importance": _number(fields.take("importance"), "importance"),
            # It is read only so that the report can say that it was not kept.
            "action_scope": ["any"] if fields.take("action_scope") else None,
        }
        fields.take("stored_by")
        is_ahead = bool(details["at"]) and details["at"] > clock.now() + timedelta(days=1)
        self._notes.add("Entries dated in the future, which count as the latest word", is_ahead)
        metadata, namespace = _metadata(fields.take("metadata")), row.namespace
        if namespace is None:
            inner = Fields(metadata, is_strict=False)
            owners = fields.use(*OWNERS), inner.use(*OWNERS), row.defaults.get("owner")
            namespace = owner_namespace(first(*owners)) or self.default_owner
            self.owners.update([namespace] if namespace else [])
            fields.note_unread(self._notes)
            inner.note_unread(self._notes, but=(at and DATE, speaker and SPEAKER))
        details = {name: value for name, value in details.items() if value is not None}
        revision = Revision(content=content, metadata=fields.left | metadata, **details)
        memory = History(key=key, expires_at=expiry or expiry_after(ttl), versions=[revision])
        formerly |= row.formerly
        return RowLine(tenant=row.tenant, namespace=namespace, memory=memory, formerly=formerly)

    def _speech(self, fields: Fields, formerly: dict[str, Any]) -> tuple[Any, Any]:
        """The text that an adapter would save of a turn, "" if none, and its speaker."""
        content, speaker = fields.take("content"), fields.take("speaker")
        role = fields.use("role") if speaker else fields.take("role")
        name = speaker or (fields.take("name") if role else None)
        if not name and (name := fields.use(*SPEAKERS, where=lambda it: type(it) is str)):
            formerly["speaker"] = role and (role_of(str(role).strip()) or role)
            role = role or name
        if role is None or not fields.is_message or isinstance(content, int | float):
            formerly["content"] = content
            is_turn = speaker and isinstance(content, str)
            return speech_of(content, str(speaker)) if is_turn else content, name
        kind, (texts, others) = str(role).strip(), split_parts(content)
        if kind.lower() in _SILENT_ROLES:
            return "", None
        calls = fields.use("tool_calls", "function_call") or any(map(_TOOL_CALL.search, others))
        turn = {"role": role_of(kind) or USER, "content": texts, "tool_calls": calls}
        (message,) = read_messages([turn | {"name": name or kind}], named_replies=True)
        formerly["content"] = "\n".join(texts)
        is_cut = others or len(message.text) < len("".join(texts))
        self._notes.add(PARTS_LEFT_OUT, bool(message.text and is_cut))
        return message.text if message.text.strip() else "", speaker or message.speaker


def first(*values: Any) -> Any:
    return next((value for value in values if value is not None), None)


def owner_namespace(owner: object) -> Namespace:
    if isinstance(owner, dict):
        names = ("id", "user_id", "uuid", "email", "username", "name")
        if (owner := Fields(owner, is_strict=False).take(*names)) is None:
            raise InvalidInput(f"The owner is an object with none of {', '.join(names)}.")
    parts = owner if isinstance(owner, list) else [owner]
    return () if owner is None else user_namespace("/".join(map(str, parts)).strip())


def split_parts(content: object) -> tuple[list[str], list[str]]:
    """The texts in a message's content, and the kinds of its other parts."""
    texts, others = [], []
    for part in content if isinstance(content, list) else [content or ""]:
        kind, text = "text", part
        if isinstance(part, dict):
            kinds = map(part.get, ("type", "content_type", "block_type", "part_kind"))
            kind = str(next(filter(None, kinds), "thought" if part.get("thought") else kind))
            text = part.get("text", part.get("content"))
        if kind.strip().lower() not in _TEXT_PARTS or not isinstance(text, str):
            others.append(kind)
        elif text.strip():
            texts.append(text)
    return texts, others


def _label(value: Any) -> Any:
    return str(value) if type(value) is int else value


def _number(value: Any, name: str) -> Any:
    if not isinstance(value, str):
        return value
    # Normalising a run of combining marks costs its length squared, and no number is that long.
    plain = unicodedata.normalize("NFKC", value) if len(value) < _MAX_NUMBER_CHARS else value
    text = re.sub(r"[\s'’]", "", plain)
    if re.fullmatch(r"\d{1,3}([.,])\d{3}(\1\d{3})+", text):
        text = re.sub("[.,]", "", text)
    # 3,600 is 3600 in some countries and 3.6 in others. Only a ttl could be either.
    if name == "ttl" and re.fullmatch(r"[1-9]\d{0,2}([.,]\d{3})+", text):
        raise InvalidInput(f"ttl {value!r} is ambiguous; write it without separators.")
    with suppress(ValueError):
        return float(text.removesuffix("%").replace(",", ".")) / (100 if "%" in text else 1)
    raise InvalidInput(f"{name} is not a number: {value!r:.60}.")


def _metadata(value: Any) -> dict[str, Any]:
    try:
        value = json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        raise InvalidInput(f'metadata is not JSON, such as {{"a": 1}}: {value!r:.60}.') from None
    return check_json_object({} if value is None else value, "metadata")

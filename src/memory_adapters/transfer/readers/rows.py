"""Turns a table's row, a JSON object or a chat message into a memory."""

import json
import re
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from memory_adapters.adapter.messages import read_messages, speech_of
from memory_adapters.core.namespaces import Namespace, user_namespace
from memory_adapters.core.speakers import USER, role_of
from memory_adapters.core.validation import check_json_object, expiry_after
from memory_adapters.errors import InvalidInput
from memory_adapters.protocols.export import History, MemoryLine, Revision
from memory_adapters.transfer.readers import fields as names
from memory_adapters.transfer.readers.dates import Dates, is_date
from memory_adapters.transfer.readers.fields import Fields
from memory_adapters.transfer.report import Notes

NOT_SPEECH = "System, tool, hidden and textless messages left out"
PARTS_LEFT_OUT = "Messages stored without their images, files, tool calls, reasoning or markup"
_SILENT_ROLES = ("system", "developer", "tool", "function")
_TEXT_PARTS = ("text", "input_text", "output_text", "audio_transcription", "user-prompt")
_TOOL_CALL = re.compile("tool.(call|use)|function.?call", re.I)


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
        content, speaker = fields.take("content"), fields.take("speaker")
        if row.namespace is None:
            content, speaker = self._speech(fields, content, speaker, formerly)
            if content == "":
                self._notes.add(NOT_SPEECH)
                return None
        if content is None:
            found = ", ".join(f"{name:.30}" for name in list(row.fields)[:10]) or "none"
            raise InvalidInput(f"content is missing or empty. The fields here are: {found}.")
        at = first(fields.take_time(), row.defaults.get("at"))
        if at is None and (at := fields.use(*names.MORE_TIMES, where=is_date)):
            formerly["at"] = None
        expiry = self._dates.read(fields.take("expires_at"), "expires_at", row.place)
        key, ttl = _label(fields.take("key")), _number(fields.take("ttl"), "ttl")
        details = {
            "speaker": _label(speaker),
            "session": _label(fields.take(*names.SESSIONS)) or _label(row.defaults.get("session")),
            "at": self._dates.read(at, "at", row.place),
            "importance": _number(fields.take("importance"), "importance"),
            # It is read only so that the report can say that it was not kept.
            "action_scope": ["any"] if fields.take("action_scope") else None,
        }
        fields.take("stored_by")
        metadata, namespace = _metadata(fields.take("metadata")), row.namespace
        if namespace is None:
            inner = Fields(metadata, is_strict=False)
            owners = fields.use(*names.OWNERS), inner.use(*names.OWNERS), row.defaults.get("owner")
            namespace = owner_namespace(first(*owners)) or self.default_owner
            self.owners.update([namespace] if namespace else [])
            fields.note_unread(self._notes)
            inner.note_unread(self._notes, but=(at and names.DATE, speaker and names.SPEAKER))
        details = {name: value for name, value in details.items() if value is not None}
        revision = Revision(content=content, metadata=fields.left | metadata, **details)
        memory = History(key=key, expires_at=expiry or expiry_after(ttl), versions=[revision])
        formerly |= row.formerly
        return RowLine(tenant=row.tenant, namespace=namespace, memory=memory, formerly=formerly)

    def _speech(
        self, fields: Fields, content: Any, speaker: Any, formerly: dict[str, Any]
    ) -> tuple[Any, Any]:
        """The text that an adapter would save of a turn, "" if none, and its speaker."""
        role = fields.use("role") if speaker else fields.take("role")
        name = speaker or (fields.take("name") if role else None)
        if not name and (
            name := fields.use(*names.SPEAKERS, where=lambda it: type(it) in (str, int))
        ):
            formerly["speaker"] = role and (role_of(str(role).strip()) or role)
            role = role or name
        if role is None or not fields.is_message or isinstance(content, int | float):
            if not (speaker and isinstance(content, str)):
                return content, name
            formerly["content"] = content
            return speech_of(content, str(speaker)), speaker
        kind, (texts, others) = str(role).strip(), split_parts(content)
        if kind.lower() in _SILENT_ROLES:
            return "", None
        calls = fields.use("tool_calls", "function_call") or any(map(_TOOL_CALL.search, others))
        turn = {"role": role_of(kind) or USER, "content": texts, "tool_calls": calls}
        (message,) = read_messages([turn | {"name": name or kind}])
        formerly["content"] = "\n".join(texts)
        is_cut = others or len(message.text) < len("".join(texts))
        self._notes.add(PARTS_LEFT_OUT, bool(message.text and is_cut))
        return message.text if message.text.strip() else "", speaker or message.speaker


def first(*values: Any) -> Any:
    return next((value for value in values if value is not None), None)


def owner_namespace(owner: object) -> Namespace:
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
    text = re.sub(r"[\s'’]", "", unicodedata.normalize("NFKC", value))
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

"""Keeps a session's LangChain messages in a namespace's state; see protocols/transcripts.py."""

import base64
import json
import secrets
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from langchain_core.messages import BaseMessage, messages_from_dict, messages_to_dict
from pydantic_core import to_jsonable_python

from memory_adapters.client.scope import StateView
from memory_adapters.errors import InvalidInput, Unsupported
from memory_adapters.protocols.messages import Span, StateBatch
from memory_adapters.protocols.transcripts import has_expired, transcript_prefix

_FORMAT = 1
_NUMBER_BYTES = 8


class Transcript:
    def __init__(self, state: StateView, session_id: str) -> None:
        self._state = state
        self._prefix = transcript_prefix(session_id)

    def read(self) -> list[BaseMessage]:
        (entries,) = self._state.read([Span.under(self._prefix)])
        if entries and has_expired(entries[-1][1]):
            return []
        return [message for _, entry in entries for message in _decode(entry)]

    def append(self, messages: Sequence[BaseMessage], expires_at: datetime | None) -> None:
        entry = _encode(messages, expires_at)
        (newest,) = self._state.read([Span.under(self._prefix, reverse=True, limit=1)])
        number, expired = 0, []
        if newest:
            key, value = newest[0]
            number = int.from_bytes(key.removeprefix(self._prefix)[:_NUMBER_BYTES]) + 1
            if has_expired(value):
                expired.append(Span(start=self._prefix, end=key + b"\0"))
        # The random part keeps writers at one moment apart, and lets `alias` join two histories.
        key = self._prefix + number.to_bytes(_NUMBER_BYTES) + secrets.token_bytes(8)
        self._state.write(StateBatch(clear=expired, put=[(key, entry)]))

    def clear(self) -> None:
        self._state.write(StateBatch(clear=[Span.under(self._prefix)]))


def _encode(messages: Sequence[BaseMessage], expires_at: datetime | None) -> bytes:
    """A line of JSON for the header, and one for the messages."""
    bytes_mark = secrets.token_hex(8)  # Random, so that no dict in a message is taken for bytes.

    def as_json(value: object) -> object:
        if isinstance(value, bytes | bytearray):
            return {bytes_mark: base64.b64encode(value).decode()}
        return to_jsonable_python(value)

    expiry = expires_at and expires_at.isoformat()
    header = json.dumps({"format": _FORMAT, "expires_at": expiry, "bytes_mark": bytes_mark})
    try:
        entry = f"{header}\n{json.dumps(messages_to_dict(messages), default=as_json)}".encode()
        _decode(entry)  # One entry that cannot be read would lock the whole transcript.
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidInput(f"A message cannot be stored, so none was: {error}") from error
    return entry


def _header(entry: bytes) -> dict[str, Any]:
    header: dict[str, Any] = json.loads(entry[: entry.index(b"\n")])
    if header["format"] != _FORMAT:
        raise Unsupported("A later version of memory_adapters wrote this chat history; upgrade.")
    return header


def _decode(entry: bytes) -> list[BaseMessage]:
    bytes_mark = _header(entry)["bytes_mark"]

    def from_json(value: dict[str, Any]) -> object:
        return base64.b64decode(value[bytes_mark]) if bytes_mark in value else value

    return messages_from_dict(json.loads(entry.partition(b"\n")[2], object_hook=from_json))

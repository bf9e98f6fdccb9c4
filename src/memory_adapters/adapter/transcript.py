"""Keeps a session's messages, as JSON, in a namespace's state; see protocols/transcripts.py."""

import base64
import json
import secrets
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from pydantic_core import to_jsonable_python

from memory_adapters.adapter.memory import AdapterMemory
from memory_adapters.client.client import scope_of
from memory_adapters.client.scope import session_label
from memory_adapters.core.validation import check_query, check_text, expiry_after
from memory_adapters.errors import InvalidInput, Unsupported
from memory_adapters.protocols.messages import Span, StateBatch
from memory_adapters.protocols.transcripts import has_expired, transcript_prefix

_FORMAT = 1
_NUMBER_BYTES = 8
_ENTRIES_AT_ONCE = 16


class Batch(NamedTuple):
    """The messages of one `append`."""

    key: bytes
    messages: list[Any]

    def id_of(self, place: int) -> str:
        return f"{self.key[-_NUMBER_BYTES:].hex()}.{place}"


class Transcript:
    """One framework's messages, under an adapter's `ttl`, `read_only`, `timeout` and `on_error`.

    Another framework's messages, under the same session id, are left alone.
    """

    def __init__(self, memory: AdapterMemory, session_id: str, framework: str) -> None:
        check_text(check_query(session_id, "session_id"), "session_id")
        self._memory, self._scope = memory, scope_of(memory.client)
        self._state = self._scope.state("A chat history")
        self._prefix = transcript_prefix(session_id)
        self._framework, self._session = framework, session_label(session_id)

    def read(self, limit: int | None = None) -> list[Any]:
        """All the messages, or the latest `limit`; oldest first."""
        return self._memory.attempt("read the chat history", partial(self._read, limit)) or []

    def append(
        self, messages: Sequence[Any], load: Callable[[list[Any]], object] = list
    ) -> Batch | None:
        """`load` is the framework's reader, which must accept what is stored."""
        if self._memory.read_only or not messages:
            return None
        append = partial(self._append, messages, load)
        return self._memory.attempt("save the chat history", append, writes=True)

    def pop(self) -> tuple[str, Any] | None:
        """Remove the newest message, and give its id and itself."""
        if self._memory.read_only:
            return None
        return self._memory.attempt("change the chat history", self._pop, writes=True)

    def newest_first(self) -> Iterator[Batch]:
        return (Batch(key, _decode(entry)) for key, entry in self._entries_backwards())

    def _read(self, limit: int | None) -> list[Any]:
        if limit is not None:
            latest = (each for batch in self.newest_first() for each in batch.messages[::-1])
            return [*islice(latest, limit)][::-1]
        (entries,) = self._state.read([Span.under(self._prefix)])
        if entries and has_expired(entries[-1][1]):
            return []
        return [each for _, entry in entries if self._is_own(entry) for each in _decode(entry)]

    def _append(self, messages: Sequence[Any], load: Callable[[list[Any]], object]) -> Batch:
        entry = self._encode(messages, load)
        (newest,) = self._state.read([Span.under(self._prefix, reverse=True, limit=1)])
        number, expired = 0, []
        if newest:
            key, value = newest[0]
            number = int.from_bytes(key.removeprefix(self._prefix)[:_NUMBER_BYTES]) + 1
            if has_expired(value):
                expired.append(Span(start=self._prefix, end=key + b"\0"))
        # The random part keeps writers at one moment apart, and lets `alias` join two histories.
        key = self._prefix + number.to_bytes(_NUMBER_BYTES) + secrets.token_bytes(_NUMBER_BYTES)
        self._state.write(StateBatch(clear=expired, put=[(key, entry)]))
        return Batch(key, _decode(entry))

    def _pop(self) -> tuple[str, Any] | None:
        while newest := next(self._entries_backwards(), None):
            key, entry = newest
            header, _, body = entry.partition(b"\n")
            kept = json.loads(body)[:-1]
            shorter = b"\n".join([header, json.dumps(kept).encode()]) if kept else None
            if self._state.write(StateBatch(expect=[newest], put=[(key, shorter)])):
                batch = Batch(key, _decode(entry))
                return batch.id_of(len(kept)), batch.messages[-1]
        return None

    def clear(self) -> None:
        self._scope.settle_writes()
        (entries,) = self._state.read([Span.under(self._prefix)])
        self._state.write(StateBatch(put=[(key, None) for key, it in entries if self._is_own(it)]))

    def _entries_backwards(self) -> Iterator[tuple[bytes, bytes]]:
        span = whole = Span.under(self._prefix, reverse=True, limit=_ENTRIES_AT_ONCE)
        while entries := self._state.read([span])[0]:
            if span is whole and has_expired(entries[0][1]):
                return
            yield from ((key, entry) for key, entry in entries if self._is_own(entry))
            span = whole.model_copy(update={"end": entries[-1][0]})

    def _is_own(self, entry: bytes) -> bool:
        # The first release kept only LangChain's histories, and named no framework.
        return bool(_header(entry).get("framework", "langchain") == self._framework)

    def _encode(self, messages: Sequence[Any], load: Callable[[list[Any]], object]) -> bytes:
        """A line of JSON for the header, and one for the messages."""
        bytes_mark = secrets.token_hex(8)  # Random, so that no message's dict passes for bytes.

        def as_json(value: object) -> object:
            if isinstance(value, bytes | bytearray):
                return {bytes_mark: base64.b64encode(value).decode()}
            return to_jsonable_python(value)

        expires_at = expiry_after(self._memory.ttl)
        expiry = expires_at and expires_at.isoformat()
        fields = {"format": _FORMAT, "expires_at": expiry, "bytes_mark": bytes_mark}
        # The key holds only a hash of the session, and the inspector shows its name.
        header = json.dumps(fields | {"framework": self._framework, "session": self._session})
        try:
            entry = f"{header}\n{json.dumps(messages, default=as_json)}".encode()
            load(_decode(entry))  # One unreadable entry would lock the whole transcript.
        except (TypeError, ValueError, RecursionError) as error:
            raise InvalidInput(f"A message cannot be stored, so none was: {error}") from error
        return entry


def _header(entry: bytes) -> dict[str, Any]:
    header: dict[str, Any] = json.loads(entry[: entry.index(b"\n")])
    if header["format"] != _FORMAT:
        raise Unsupported("A later version of memory_adapters wrote this chat history; upgrade.")
    return header


def _decode(entry: bytes) -> list[Any]:
    bytes_mark = _header(entry)["bytes_mark"]

    def from_json(value: dict[str, Any]) -> object:
        return base64.b64decode(value[bytes_mark]) if bytes_mark in value else value

    return [*json.loads(entry.partition(b"\n")[2], object_hook=from_json)]

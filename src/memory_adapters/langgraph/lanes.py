"""The keys and records of a lane, which is one `checkpoint_ns` of one thread.

    NAMES   thread ns                             the thread id and the ns, as text
    THREADS thread ns "h"                         the head: a stamp that each change replaces
    THREADS thread ns "c" checkpoint              a Record
    THREADS thread ns "w" checkpoint task index   a Write
    THREADS thread ns "t" tape end                a row of a tape

Thread, ns and task are hashed, as they may be any text. Lanes share nothing. While a record exists,
so does every byte that it points to: whoever adds or removes records by what they have read expects
the head to be as it was.
"""

import hashlib
import secrets
from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import ormsgpack

from memory_adapters.client.scope import state_key
from memory_adapters.core.validation import check_size
from memory_adapters.errors import Unsupported
from memory_adapters.langgraph.tapes import TAPE_NAME_BYTES, Layout, Row, Stretch
from memory_adapters.protocols.messages import Span

NAMES = state_key("lg", "n")
_THREADS = state_key("lg", "t")
_FORMAT = 1
_OFFSET_BYTES = 6
_MAX_ID_BYTES = 1_000

Typed = tuple[str, bytes]
"""What a LangGraph serializer makes of a value."""


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _decode(data: bytes) -> str:
    return data.decode(errors="surrogatepass")


def _hash(text: str, size: int) -> bytes:
    return hashlib.blake2b(_encode(text), digest_size=size).digest()


def _pack(*fields: Any) -> bytes:
    return ormsgpack.packb((_FORMAT, *fields), default=tuple)


def _unpack(data: bytes) -> list[Any]:
    fields: list[Any] = ormsgpack.unpackb(data)
    if fields[0] != _FORMAT:
        raise Unsupported("This thread was written by a newer memory_adapters; upgrade to read it.")
    return fields[1:]


def new_stamp() -> bytes:
    return secrets.token_bytes(8)


def thread_prefixes(thread_id: str) -> tuple[bytes, bytes]:
    """Where a thread's lanes are named, and where their contents are."""
    thread = _hash(thread_id, 16)
    return NAMES + thread, _THREADS + thread


class Channel(NamedTuple):
    type: str
    layout: Layout


class Record(NamedTuple):
    id: str
    stamp: bytes
    """The head that was written with it."""
    parent_id: str | None
    checkpoint: Typed
    """Without its channels' values."""
    metadata: Typed
    channels: dict[str, Channel]

    @property
    def stretches(self) -> list[Stretch]:
        return [each for channel in self.channels.values() for each in channel.layout.stretches]

    def pack(self) -> bytes:
        parent = _encode(self.parent_id or "")
        return _pack(self.stamp, parent, self.checkpoint, self.metadata, self.channels)


class Write(NamedTuple):
    task_path: str
    task_id: str
    position: int
    channel: str
    value: Typed

    def pack(self) -> bytes:
        return _pack(*self)

    @classmethod
    def unpack(cls, data: bytes) -> Self:
        task_path, task_id, position, channel, value = _unpack(data)
        return cls(task_path, task_id, position, channel, tuple(value))


class Lane:
    def __init__(self, thread_id: str, ns: str) -> None:
        self.thread_id, self.ns = thread_id, ns
        self.name_key, self.prefix = (each + _hash(ns, 8) for each in thread_prefixes(thread_id))
        self.head_key = self.prefix + b"h"
        self._records = self.prefix + b"c"
        self._tapes = self.prefix + b"t"

    @classmethod
    def named(cls, name: bytes) -> Self:
        return cls(*map(_decode, _unpack(name)))

    @property
    def name(self) -> bytes:
        return _pack(_encode(self.thread_id), _encode(self.ns))

    def record_key(self, id: str) -> bytes:
        return self._records + _id_bytes(id)

    def records(self, *, before: str | None = None, limit: int | None = None) -> Span:
        """Newest first."""
        end = self._records + (b"\xff" if before is None else _id_bytes(before))
        return Span(start=self._records, end=end, reverse=True, limit=limit)

    def record(self, key: bytes, value: bytes) -> Record:
        stamp, parent, checkpoint, metadata, packed = _unpack(value)
        channels = {}
        for name, (type, (parts, tape, tape_end)) in packed.items():
            parts = [part if isinstance(part, bytes) else Stretch(*part) for part in parts]
            channels[name] = Channel(type, Layout(parts, tape, tape_end))
        id, parent_id = _decode(key[len(self._records) :]), _decode(parent) or None
        return Record(id, stamp, parent_id, tuple(checkpoint), tuple(metadata), channels)

    def _writes(self, id: str) -> bytes:
        return self.prefix + b"w" + _hash(id, 12)

    def write_key(self, id: str, write: Write) -> bytes:
        return self._writes(id) + _hash(f"{write.position} {write.task_id}", 12)

    def writes(self, id: str) -> Span:
        return Span.under(self._writes(id))

    def row_key(self, tape: bytes, end: int) -> bytes:
        return self._tapes + tape + end.to_bytes(_OFFSET_BYTES)

    def rows(self, pairs: Iterable[tuple[bytes, bytes]]) -> list[Row]:
        tape = slice(-_OFFSET_BYTES - TAPE_NAME_BYTES, -_OFFSET_BYTES)
        return [Row(key[tape], int.from_bytes(key[-_OFFSET_BYTES:]), data) for key, data in pairs]

    def all_rows(self) -> Span:
        return Span.under(self._tapes)

    def rows_of(self, stretch: Stretch) -> list[Span]:
        """The rows that end inside the stretch, and the one that holds its last byte."""
        last = self.row_key(stretch.tape, stretch.end)
        return [
            Span(start=self.row_key(stretch.tape, stretch.start + 1), end=last),
            Span(start=last, end=self._tapes + stretch.tape + b"\xff", limit=1),
        ]


def _id_bytes(id: str) -> bytes:
    data = _encode(id)
    check_size("A checkpoint's id", len(data), _MAX_ID_BYTES, "bytes")
    return data

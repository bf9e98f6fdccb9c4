"""The keys and records under which a thread's checkpoints are stored.

    names    thread ns                       the thread id and its `checkpoint_ns`, as text
    contents thread ns "h"                   an etag, which every change of the records replaces
    contents thread ns "c" checkpoint        a Record
    contents thread ns "w" checkpoint task   a Write
    contents thread ns "t" blob end          a Chunk of the channels' values

Thread, ns and task are hashed, as they may be any text. No bytes are shared between two threads or
two of a thread's namespaces. A write that depends on what was read earlier is made conditional on
the etag, so a record never points to a chunk that a concurrent prune has removed.
"""

import hashlib
import secrets
from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import ormsgpack

from memory_adapters.client.checkpoints.deltas import BLOB_NAME_BYTES, Chunk, Extent, Layout
from memory_adapters.client.scope import thread_prefixes
from memory_adapters.core.validation import check_size
from memory_adapters.errors import Unsupported
from memory_adapters.protocols.messages import Span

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


def new_etag() -> bytes:
    return secrets.token_bytes(8)


class Channel(NamedTuple):
    type: str
    layout: Layout


class Record(NamedTuple):
    """A checkpoint, with the places of its channels' values."""

    id: str
    etag: bytes
    """The etag that its thread was given when it was written."""
    parent_id: str | None
    checkpoint: Typed
    """Without its channels' values."""
    metadata: Typed
    channels: dict[str, Channel]

    @property
    def extents(self) -> list[Extent]:
        return [each for channel in self.channels.values() for each in channel.layout.extents]

    def pack(self) -> bytes:
        parent = _encode(self.parent_id or "")
        return _pack(self.etag, parent, self.checkpoint, self.metadata, self.channels)


class Write(NamedTuple):
    """One of a checkpoint's pending writes."""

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


class ThreadNamespace:
    """The keys of one `checkpoint_ns` of one thread. Each subgraph's run has its own."""

    def __init__(self, thread_id: str, ns: str) -> None:
        self.thread_id, self.ns = thread_id, ns
        self.name_key, self.prefix = (each + _hash(ns, 8) for each in thread_prefixes(thread_id))
        self.etag_key = self.prefix + b"h"
        self._records = self.prefix + b"c"
        self._chunks = self.prefix + b"t"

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
        etag, parent, checkpoint, metadata, packed = _unpack(value)
        channels = {}
        for name, (type, (parts, blob, blob_size)) in packed.items():
            parts = [part if isinstance(part, bytes) else Extent(*part) for part in parts]
            channels[name] = Channel(type, Layout(parts, blob, blob_size))
        id, parent_id = _decode(key[len(self._records) :]), _decode(parent) or None
        return Record(id, etag, parent_id, tuple(checkpoint), tuple(metadata), channels)

    def _writes(self, id: str) -> bytes:
        return self.prefix + b"w" + _hash(id, 12)

    def write_key(self, id: str, write: Write) -> bytes:
        return self._writes(id) + _hash(f"{write.position} {write.task_id}", 12)

    def writes(self, id: str) -> Span:
        return Span.under(self._writes(id))

    def chunk_key(self, blob: bytes, end: int) -> bytes:
        return self._chunks + blob + end.to_bytes(_OFFSET_BYTES)

    def chunks(self, pairs: Iterable[tuple[bytes, bytes]]) -> list[Chunk]:
        blob = slice(-_OFFSET_BYTES - BLOB_NAME_BYTES, -_OFFSET_BYTES)
        return [Chunk(key[blob], int.from_bytes(key[-_OFFSET_BYTES:]), data) for key, data in pairs]

    def all_chunks(self) -> Span:
        return Span.under(self._chunks)

    def chunks_of(self, extent: Extent) -> list[Span]:
        """The chunks that end inside the extent, and the one that holds its last byte."""
        last = self.chunk_key(extent.blob, extent.end)
        return [
            Span(start=self.chunk_key(extent.blob, extent.start + 1), end=last),
            Span(start=last, end=self._chunks + extent.blob + b"\xff", limit=1),
        ]


def _id_bytes(id: str) -> bytes:
    data = _encode(id)
    check_size("A checkpoint's id", len(data), _MAX_ID_BYTES, "bytes")
    return data

"""Delta encoding: a value is stored as extents of append-only blobs, shared with its last version.

A chat's list of messages is then one extent, a little longer in each checkpoint.
"""

import secrets
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from memory_adapters.errors import BackendUnavailable

BLOB_NAME_BYTES = 8
_PROBE_BYTES = 240
"""The shortest match that is looked for. Unrelated messages share less boilerplate than this."""
_HEADER_BYTES = 16
"""Skipped when matching, because a serialised list starts with its length, which keeps changing."""
_MIN_SHARED_BYTES = _HEADER_BYTES + _PROBE_BYTES
_MAX_INLINE_BYTES = 32
_MAX_PARTS = 64


class Extent(NamedTuple):
    blob: bytes
    start: int
    end: int


Part = bytes | Extent
"""Short pieces are kept inline."""


class Chunk(NamedTuple):
    """One stored piece of a blob: the bytes that lie just before the offset `end`."""

    blob: bytes
    end: int
    data: bytes

    @property
    def start(self) -> int:
        return self.end - len(self.data)


class Layout(NamedTuple):
    """Where a value's bytes are, and where the next version may append."""

    parts: Sequence[Part]
    blob: bytes = b""
    blob_size: int = 0

    @property
    def extents(self) -> list[Extent]:
        return [part for part in self.parts if isinstance(part, Extent)]


def encode_delta(data: bytes, old_data: bytes, old: Layout) -> tuple[Layout, list[Chunk]]:
    """Place `data`, sharing what it can with an older value. Return the chunks to add as well."""
    if len(data) < _MIN_SHARED_BYTES:
        return Layout([data]), []
    parts = _joined(_reusing(data, old_data, old.parts))
    if len(parts) > _MAX_PARTS:
        parts = [data]
    blob, end = old.blob or secrets.token_bytes(BLOB_NAME_BYTES), old.blob_size
    chunks = []
    for position, part in enumerate(parts):
        if isinstance(part, bytes) and len(part) > _MAX_INLINE_BYTES:
            parts[position] = Extent(blob, end, end + len(part))
            end += len(part)
            chunks.append(Chunk(blob, end, part))
    return Layout(_joined(parts), blob, end), chunks


def _reusing(new: bytes, old: bytes, old_parts: Sequence[Part]) -> Iterator[Part]:
    done = 0
    for _, (start, old_start, size) in zip(range(_MAX_PARTS), _matches(new, old), strict=False):
        yield new[done:start]
        yield from _cut(old_parts, old_start, old_start + size)
        done = start + size
    yield new[done:]


def _matches(new: bytes, old: bytes) -> Iterator[tuple[int, int, int]]:
    """Long common substrings, in order, each as its start in `new`, its start in `old` and size."""
    view = memoryview(new)

    def same(start: int, old_start: int, size: int) -> bool:
        return old.startswith(view[start : start + size], old_start)

    def grown(at: int, old_at: int, room_before: int) -> tuple[int, int, int]:
        before = _greatest(room_before, lambda size: same(at - size, old_at - size, size))
        after = _greatest(len(new) - at, lambda size: same(at, old_at, size))
        return at - before, old_at - before, before + after

    done, old_done, skip = 0, 0, _HEADER_BYTES
    while (at := done + skip) + _PROBE_BYTES <= len(new):
        old_at = old.find(view[at : at + _PROBE_BYTES], old_done)
        if old_at < 0:
            skip *= 2
            continue
        start, old_start, size = grown(at, old_at, min(skip, old_at - old_done))
        yield start, old_start, size
        done, old_done, skip = start + size, old_start + size, _HEADER_BYTES


def _greatest(limit: int, holds: Callable[[int], bool]) -> int:
    return bisect_left(range(1, limit + 1), True, key=lambda size: not holds(size))


def _cut(parts: Sequence[Part], start: int, end: int) -> Iterator[Part]:
    for part in parts:
        size = len(part) if isinstance(part, bytes) else part.end - part.start
        first, last = max(start, 0), min(end, size)
        if first < last:
            if isinstance(part, bytes):
                yield part[first:last]
            else:
                yield Extent(part.blob, part.start + first, part.start + last)
        start, end = start - size, end - size


def _joined(parts: Iterable[Part]) -> list[Part]:
    joined: list[Part] = []
    for part in filter(None, parts):
        last = joined[-1] if joined else None
        if isinstance(last, bytes) and isinstance(part, bytes):
            joined[-1] = last + part
        elif (
            isinstance(last, Extent)
            and isinstance(part, Extent)
            and (last.blob, last.end) == (part.blob, part.start)
        ):
            joined[-1] = last._replace(end=part.end)
        else:
            joined.append(part)
    return joined


def merge_extents(extents: Iterable[Extent]) -> list[Extent]:
    """The fewest extents that hold exactly the same bytes, in order."""
    merged: list[Extent] = []
    for each in sorted(extents):
        if merged and merged[-1].blob == each.blob and each.start <= merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(each.end, merged[-1].end))
        else:
            merged.append(each)
    return merged


class Chunks:
    """Puts values together again from the chunks that have been read."""

    def __init__(self, chunks: Iterable[Chunk]) -> None:
        self._chunks = sorted(set(chunks))

    def chunks_of(self, extent: Extent) -> Iterator[Chunk]:
        """The chunks that the extent touches, cut to it."""
        first = bisect_right(self._chunks, extent[:2], key=lambda chunk: chunk[:2])
        for position in range(first, len(self._chunks)):
            chunk = self._chunks[position]
            if chunk.blob != extent.blob or chunk.start >= extent.end:
                return
            data = chunk.data[max(extent.start - chunk.start, 0) : extent.end - chunk.start]
            yield Chunk(chunk.blob, min(chunk.end, extent.end), data)

    def value(self, layout: Layout) -> bytes:
        return b"".join(
            part if isinstance(part, bytes) else self._bytes(part) for part in layout.parts
        )

    def _bytes(self, extent: Extent) -> bytes:
        data = b"".join(chunk.data for chunk in self.chunks_of(extent))
        if len(data) != extent.end - extent.start:
            raise BackendUnavailable("A stored checkpoint is damaged: part of a value is missing.")
        return data

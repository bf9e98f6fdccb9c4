"""Stores a value as stretches of append-only tapes, so that its next version adds only what is new.

A chat's list of messages is then one stretch, a little longer in each checkpoint.
"""

import secrets
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from memory_adapters.errors import BackendUnavailable

TAPE_NAME_BYTES = 8
_PROBE_BYTES = 240
"""Longer than what any two serialised messages have in common."""
_HEADER_BYTES = 16
"""A list's length stands at its start, and changes whenever it grows."""
_MIN_ON_TAPE = _HEADER_BYTES + _PROBE_BYTES
_LONGEST_LITERAL = 32
_MAX_PARTS = 64


class Stretch(NamedTuple):
    tape: bytes
    start: int
    end: int


Part = bytes | Stretch


class Row(NamedTuple):
    """The bytes of a tape that lie just before `end`."""

    tape: bytes
    end: int
    data: bytes

    @property
    def start(self) -> int:
        return self.end - len(self.data)


class Layout(NamedTuple):
    """Where a value's bytes are, and where the next version may append."""

    parts: Sequence[Part]
    tape: bytes = b""
    tape_end: int = 0

    @property
    def stretches(self) -> list[Stretch]:
        return [part for part in self.parts if isinstance(part, Stretch)]

    def sealed(self) -> "Layout":
        """For when another writer may have appended: the next version starts a new tape."""
        return Layout(self.parts)


def lay_out(data: bytes, old_data: bytes, old: Layout) -> tuple[Layout, list[Row]]:
    """Place `data`, sharing what it can with an older value. Return the rows to add as well."""
    if len(data) < _MIN_ON_TAPE:
        return Layout([data]), []
    parts = _joined(_reusing(data, old_data, old.parts))
    if len(parts) > _MAX_PARTS:
        parts = [data]
    tape, end = old.tape or secrets.token_bytes(TAPE_NAME_BYTES), old.tape_end
    rows = []
    for position, part in enumerate(parts):
        if isinstance(part, bytes) and len(part) > _LONGEST_LITERAL:
            parts[position] = Stretch(tape, end, end + len(part))
            end += len(part)
            rows.append(Row(tape, end, part))
    return Layout(_joined(parts), tape, end), rows


def _reusing(new: bytes, old: bytes, old_parts: Sequence[Part]) -> Iterator[Part]:
    done = 0
    for _, (start, old_start, size) in zip(range(_MAX_PARTS), _matches(new, old), strict=False):
        yield new[done:start]
        yield from _cut(old_parts, old_start, old_start + size)
        done = start + size
    yield new[done:]


def _matches(new: bytes, old: bytes) -> Iterator[tuple[int, int, int]]:
    """Long runs that both hold, in the order of both: start in new, start in old, and size."""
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


def _greatest(most: int, holds: Callable[[int], bool]) -> int:
    return bisect_left(range(1, most + 1), True, key=lambda size: not holds(size))


def _cut(parts: Sequence[Part], start: int, end: int) -> Iterator[Part]:
    for part in parts:
        size = len(part) if isinstance(part, bytes) else part.end - part.start
        first, last = max(start, 0), min(end, size)
        if first < last:
            if isinstance(part, bytes):
                yield part[first:last]
            else:
                yield Stretch(part.tape, part.start + first, part.start + last)
        start, end = start - size, end - size


def _joined(parts: Iterable[Part]) -> list[Part]:
    joined: list[Part] = []
    for part in filter(None, parts):
        last = joined[-1] if joined else None
        if isinstance(last, bytes) and isinstance(part, bytes):
            joined[-1] = last + part
        elif (
            isinstance(last, Stretch)
            and isinstance(part, Stretch)
            and (last.tape, last.end) == (part.tape, part.start)
        ):
            joined[-1] = last._replace(end=part.end)
        else:
            joined.append(part)
    return joined


def covering(stretches: Iterable[Stretch]) -> list[Stretch]:
    """The fewest stretches that hold exactly the same bytes, in order."""
    merged: list[Stretch] = []
    for each in sorted(stretches):
        if merged and merged[-1].tape == each.tape and each.start <= merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(each.end, merged[-1].end))
        else:
            merged.append(each)
    return merged


class Tapes:
    """Rows that have been read."""

    def __init__(self, rows: Iterable[Row]) -> None:
        self._rows = sorted(set(rows))

    def rows_of(self, stretch: Stretch) -> Iterator[Row]:
        """The rows that the stretch touches, cut to it."""
        first = bisect_right(self._rows, stretch[:2], key=lambda row: row[:2])
        for position in range(first, len(self._rows)):
            row = self._rows[position]
            if row.tape != stretch.tape or row.start >= stretch.end:
                return
            data = row.data[max(stretch.start - row.start, 0) : stretch.end - row.start]
            yield Row(row.tape, min(row.end, stretch.end), data)

    def value(self, layout: Layout) -> bytes:
        return b"".join(
            part if isinstance(part, bytes) else self._bytes(part) for part in layout.parts
        )

    def _bytes(self, stretch: Stretch) -> bytes:
        data = b"".join(row.data for row in self.rows_of(stretch))
        if len(data) != stretch.end - stretch.start:
            raise BackendUnavailable("A stored checkpoint is damaged: part of a value is missing.")
        return data

"""Cuts a file's lines into the portions that one write takes."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from memory_adapters.protocols.export import Line, MemoryLine, StateLine

_MAX_LINES = 500
_MAX_CHARS = 4_000_000


def in_batches(lines: Iterable[Line]) -> Iterator[list[Line]]:
    """Each has one type, tenant and namespace."""
    for _, alike in groupby(lines, lambda it: (it.type, it.tenant, getattr(it, "namespace", None))):
        batch: list[Line] = []
        total = 0
        for line in alike:
            size = _size(line)
            if batch and (len(batch) == _MAX_LINES or total + size > _MAX_CHARS):
                yield batch
                batch, total = [], 0
            batch.append(line)
            total += size
        yield batch


def _size(line: Line) -> int:
    if isinstance(line, MemoryLine):
        # The constant bounds the number of versions too.
        return sum(100 + len(it.content) + len(str(it.metadata)) for it in line.memory.versions)
    return len(line.value) if isinstance(line, StateLine) else 0

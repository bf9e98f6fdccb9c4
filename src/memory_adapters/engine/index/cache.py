"""Keeps the indexes of recently searched namespaces, within a bound on memory."""

import os
import threading
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from memory_adapters.engine.index.index import Index
from memory_adapters.engine.storage import Transaction
from memory_adapters.engine.tables import stamps
from memory_adapters.engine.tables.namespaces import SPACE_COLUMNS, Space
from memory_adapters.errors import InvalidInput

_DEFAULT_MEGABYTES = "512"
_BYTES_FOR_AN_EMPTY_INDEX = 8_000


@dataclass
class _Entry:
    lock: threading.Lock = field(default_factory=threading.Lock)
    index: Index | None = None
    stamp: int = 0
    """The namespace's, when the index last caught up."""
    nbytes: int = 0

    def is_ahead_of(self, space: Space) -> bool:
        return self.index is not None and self.index.clock > space.clock


class IndexCache:
    def __init__(self) -> None:
        megabytes = os.environ.get("MEMORY_ADAPTERS_CACHE_MB") or _DEFAULT_MEGABYTES
        if not megabytes.isdecimal():
            raise InvalidInput(f"MEMORY_ADAPTERS_CACHE_MB must be a whole number: {megabytes!r}")
        self._max_bytes = int(megabytes) * 1_000_000
        self._entries: OrderedDict[int, _Entry] = OrderedDict()
        self._nbytes = 0
        self._lock = threading.Lock()

    @contextmanager
    def lend(
        self, transaction: Transaction, spaces: Sequence[Space], width: int
    ) -> Iterator[list[tuple[Space, Index]]]:
        """Hold each space's index, matching the transaction's snapshot exactly."""
        with self._lock:
            entries = {space.id: self._entries.setdefault(space.id, _Entry()) for space in spaces}
        with ExitStack() as held:
            for id in sorted(entries):  # One order for all threads, so that none deadlocks.
                held.enter_context(entries[id].lock)
            if any(entries[space.id].is_ahead_of(space) for space in spaces):
                transaction.renew()  # Another thread came first with a later snapshot.
                spaces = _read_again(transaction, spaces)
            try:
                yield [
                    (each, _caught_up(entries[each.id], transaction, each, width))
                    for each in spaces
                ]
            finally:
                self._account_for(entries)

    def _account_for(self, used: dict[int, _Entry]) -> None:
        with self._lock:
            for id, entry in used.items():
                if self._entries.get(id) is entry:
                    nbytes = _BYTES_FOR_AN_EMPTY_INDEX + (entry.index.nbytes if entry.index else 0)
                    self._nbytes += nbytes - entry.nbytes
                    entry.nbytes = nbytes
                    self._entries.move_to_end(id)
            # Those just used stay whatever their size, or each search would build them again.
            while self._nbytes > self._max_bytes and len(self._entries) > len(used):
                self._nbytes -= self._entries.popitem(last=False)[1].nbytes

    def discard(self, spaces: Iterable[Space]) -> None:
        with self._lock:
            for space in spaces:
                if entry := self._entries.pop(space.id, None):
                    self._nbytes -= entry.nbytes


def _read_again(transaction: Transaction, spaces: Sequence[Space]) -> list[Space]:
    select = f"SELECT {SPACE_COLUMNS} FROM spaces WHERE id = ?"
    return [Space(*row) for space in spaces for row in transaction.execute(select, (space.id,))]


def _caught_up(entry: _Entry, transaction: Transaction, space: Space, width: int) -> Index:
    index = entry.index
    if (
        index is None
        or index.width != width
        or index.is_mostly_erased
        or not (
            (index.clock, entry.stamp) == (space.clock, space.stamp)
            or stamps.is_in_the_past(transaction, index.clock, entry.stamp)
        )
    ):
        index = Index(space, width)
    entry.index = None  # One that fails halfway is not kept.
    index.catch_up(transaction, space)
    entry.index, entry.stamp = index, space.stamp
    return index

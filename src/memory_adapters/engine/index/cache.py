"""Keeps the indexes of recently searched namespaces, within a bound on memory."""

import os
import threading
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from memory_adapters.engine.index.index import Index
from memory_adapters.engine.storage import Transaction
from memory_adapters.engine.tables.namespaces import SPACE_COLUMNS, Space
from memory_adapters.errors import InvalidInput

_DEFAULT_MEGABYTES = "512"
_BYTES_FOR_AN_EMPTY_INDEX = 8_000


@dataclass
class _Place:
    lock: threading.Lock = field(default_factory=threading.Lock)
    index: Index | None = None
    nbytes: int = 0

    def is_ahead_of(self, space: Space) -> bool:
        return self.index is not None and self.index.clock > space.clock


class IndexCache:
    def __init__(self) -> None:
        megabytes = os.environ.get("MEMORY_ADAPTERS_CACHE_MB") or _DEFAULT_MEGABYTES
        if not megabytes.isdecimal():
            raise InvalidInput(f"MEMORY_ADAPTERS_CACHE_MB must be a whole number: {megabytes!r}")
        self._most_bytes = int(megabytes) * 1_000_000
        self._places: OrderedDict[int, _Place] = OrderedDict()
        self._nbytes = 0
        self._lock = threading.Lock()

    @contextmanager
    def lend(
        self, transaction: Transaction, spaces: Sequence[Space], width: int
    ) -> Iterator[list[tuple[Space, Index]]]:
        """Hold each space's index, matching the transaction's snapshot exactly."""
        with self._lock:
            places = {space.id: self._places.setdefault(space.id, _Place()) for space in spaces}
        with ExitStack() as held:
            for id in sorted(places):  # One order for all threads, so that none waits in a ring.
                held.enter_context(places[id].lock)
            if any(places[space.id].is_ahead_of(space) for space in spaces):
                transaction.renew()  # Another thread came first with a later snapshot.
                spaces = _read_again(transaction, spaces)
            try:
                yield [
                    (each, _caught_up(places[each.id], transaction, each, width)) for each in spaces
                ]
            finally:
                self._account_for(places)

    def _account_for(self, used: dict[int, _Place]) -> None:
        with self._lock:
            for id, place in used.items():
                if self._places.get(id) is place:
                    nbytes = _BYTES_FOR_AN_EMPTY_INDEX + (place.index.nbytes if place.index else 0)
                    self._nbytes += nbytes - place.nbytes
                    place.nbytes = nbytes
                    self._places.move_to_end(id)
            # Those just used stay whatever their size, or each search would build them again.
            while self._nbytes > self._most_bytes and len(self._places) > len(used):
                self._nbytes -= self._places.popitem(last=False)[1].nbytes

    def discard(self, spaces: Iterable[Space]) -> None:
        with self._lock:
            for space in spaces:
                if place := self._places.pop(space.id, None):
                    self._nbytes -= place.nbytes

    def clear(self) -> None:
        with self._lock:
            self._places.clear()
            self._nbytes = 0


def _read_again(transaction: Transaction, spaces: Sequence[Space]) -> list[Space]:
    select = f"SELECT {SPACE_COLUMNS} FROM spaces WHERE id = ?"
    return [Space(*row) for space in spaces for row in transaction.execute(select, (space.id,))]


def _caught_up(place: _Place, transaction: Transaction, space: Space, width: int) -> Index:
    # Still ahead of a fresh snapshot: the database was restored from a backup.
    index = None if place.is_ahead_of(space) else place.index
    if (
        index is None
        or (index.epoch, index.width) != (space.epoch, width)
        or index.is_mostly_erased
    ):
        index = Index(space, width)
    place.index = None  # One that fails halfway is not kept.
    index.catch_up(transaction, space)
    place.index = index
    return index

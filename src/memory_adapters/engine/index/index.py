"""One namespace in memory, as arrays with a slot for each version. It follows the database."""

import json
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from memory_adapters.core.clock import NEVER, to_micros
from memory_adapters.core.filters import matches_where
from memory_adapters.core.records import Filter
from memory_adapters.core.validation import to_json
from memory_adapters.engine.embedding.entries import TERM
from memory_adapters.engine.index.columns import Codes, Column
from memory_adapters.engine.index.postings import Postings
from memory_adapters.engine.index.vectors import Products, Vectors
from memory_adapters.engine.storage import Transaction
from memory_adapters.engine.tables.namespaces import Space
from memory_adapters.engine.tables.removals import removed_since
from memory_adapters.engine.tables.rows import WITH_BODIES
from memory_adapters.language.traits import TRAITS

_ROWS_AT_ONCE = 5_000
_MAX_FILTERS_KEPT = 8
SIGNATURE_BITS = 512
_BYTES_FOR_A_DISTINCT_VALUE = 150


class _Rows(NamedTuple):
    """Rows of the database, turned into columns."""

    number: Sequence[int]
    at: Sequence[int]
    ended: Sequence[int]
    expires: Sequence[int]
    deleted: Sequence[int]
    importance: Sequence[float]
    action_scope: Sequence[str | None]
    details: Sequence[bytes]
    terms: Sequence[bytes]
    traits: Sequence[bytes]
    vectors: Sequence[bytes]


_SELECT = f"SELECT {', '.join(_Rows._fields)} FROM {WITH_BODIES}"
# What may change in a slot after it is filled. Its text never does.
_CHANGEABLE: dict[str, DTypeLike] = {
    "ended": np.int64,
    "expires": np.int64,
    "gone": np.bool_,
    "importance": np.float64,
    "authorised": np.bool_,
    "speaker": np.int32,
    "session": np.int32,
    "metadata": np.int32,
}
_FIXED: dict[str, DTypeLike] = {
    "number": np.int64,
    "at": np.int64,
    "length": np.float32,
    "first_passage": np.int64,
    # A bit for each of its terms, so that two memories' words can be compared without reading them.
    "signature": (np.uint8, SIGNATURE_BITS // 8),
    **{name: TRAITS[name] for name in TRAITS.names or ()},
}


class Index:
    """Not thread-safe: `IndexCache` lends it to one thread at a time."""

    def __init__(self, space: Space, width: int) -> None:
        self.clock = space.numbers[0]
        self.width = width
        self.postings = Postings()
        self.speakers: Codes[str | None] = Codes()
        self.sessions: Codes[str | None] = Codes()
        self._columns = {name: Column(dtype) for name, dtype in (_FIXED | _CHANGEABLE).items()}
        self._vectors = Column(np.int8, width)
        self._inverse_lengths = Column(np.float32)
        self._metadata: Codes[bytes] = Codes()
        self._details: dict[bytes, tuple[int, int, int]] = {}
        self._details_bytes = 0
        self._verdicts: dict[bytes, Column] = {}
        self._erased_slots = 0
        self.derived: dict[str, Any] = {}
        """What the ranker has worked out from the slots. Each value has `nbytes`."""

    def __len__(self) -> int:
        return len(self["number"])

    def __getitem__(self, column: str) -> NDArray[Any]:
        return self._columns[column].values

    @property
    def nbytes(self) -> int:
        columns = (
            *self._columns.values(),
            self._vectors,
            self._inverse_lengths,
            *self.derived.values(),
        )
        others = self._details_bytes + self.postings.nbytes
        return others + sum(column.nbytes for column in columns)

    @property
    def is_mostly_erased(self) -> bool:
        return self._erased_slots > len(self) // 2

    def catch_up(self, transaction: Transaction, space: Space) -> None:
        """Read what changed since the last call, and nothing more."""
        if space.clock == self.clock:
            return
        newest = int(self["number"][-1]) if len(self) else self.clock
        if len(self):
            changed = transaction.execute(
                f"{_SELECT} WHERE changed > ? AND changed <= ? AND number + 0 <= ?",
                (self.clock, space.clock, newest),  # "+ 0" keeps the plan on `changed`.
            )
            if changed:
                self._revise(_Rows(*zip(*changed, strict=True)))
            if space.erased > self.clock:
                self._drop_erased(transaction, space)
        while True:
            rows = transaction.execute(
                f"{_SELECT} WHERE number > ? AND number <= ? ORDER BY number LIMIT {_ROWS_AT_ONCE}",
                (newest, space.clock),
            )
            if rows:
                self._append(_Rows(*zip(*rows, strict=True)))
            if len(rows) < _ROWS_AT_ONCE:
                break
            newest = rows[-1][0]
        self.postings.sort(len(self))
        self.clock = space.clock

    def _codes(self, encoded: bytes) -> tuple[int, int, int]:
        details = json.loads(encoded)
        metadata = to_json(details["metadata"]) if "metadata" in details else b"{}"
        self._details_bytes += 2 * (len(encoded) + _BYTES_FOR_A_DISTINCT_VALUE)
        return (
            self.speakers.code(details.get("speaker")),
            self.sessions.code(details.get("session")),
            self._metadata.code(metadata),
        )

    def _changeable(self, rows: _Rows) -> dict[str, Sequence[Any]]:
        for encoded in dict.fromkeys(rows.details):
            if encoded not in self._details:
                self._details[encoded] = self._codes(encoded)
        codes = zip(*map(self._details.__getitem__, rows.details), strict=True)
        authorised = list(map(bool, rows.action_scope))
        values = rows.ended, rows.expires, rows.deleted, rows.importance, authorised, *codes
        return dict(zip(_CHANGEABLE, values, strict=True))

    def _revise(self, rows: _Rows) -> None:
        slots = self["number"].searchsorted(rows.number)
        for name, values in self._changeable(rows).items():
            self[name][slots] = values

    def _drop_erased(self, transaction: Transaction, space: Space) -> None:
        numbers, removed = self["number"], removed_since(transaction, space.id, self.clock)
        if removed is None:
            rows = transaction.execute(
                "SELECT number FROM memories WHERE number BETWEEN ? AND ?", space.numbers
            )
            slots = np.flatnonzero(~np.isin(numbers, [number for (number,) in rows]))
            self._erased_slots = 0
        else:
            slots = numbers.searchsorted(removed)
            # The log also names rows that were added and removed since this index last looked.
            slots = slots[numbers.take(slots, mode="clip") == removed]
        self["gone"][slots] = True
        self._erased_slots += len(slots)

    def _append(self, rows: _Rows) -> None:
        count = len(rows.number)
        terms = np.frombuffer(b"".join(rows.terms), TERM)
        owners = np.arange(count).repeat(_sizes(rows.terms) // TERM.itemsize)
        self.postings.extend(terms, owners + len(self))
        passages = _sizes(rows.vectors) // (self.width or 1)
        traits = np.frombuffer(b"".join(rows.traits), TRAITS)
        bits = np.zeros((count, SIGNATURE_BITS), np.bool_)
        bits[owners, terms["hash"] % SIGNATURE_BITS] = True
        columns = {
            "number": rows.number,
            "at": rows.at,
            "length": np.bincount(owners, terms["count"], count),
            "signature": np.packbits(bits, axis=1),
            **{name: traits[name] for name in TRAITS.names or ()},
            "first_passage": len(self._vectors.values) + passages.cumsum() - passages,
            **self._changeable(rows),
        }
        for name, values in columns.items():
            self._columns[name].extend(values)
        if self.width:
            vectors = np.frombuffer(b"".join(rows.vectors), np.int8).reshape(-1, self.width)
            self._vectors.extend(vectors)
            self._inverse_lengths.extend(Vectors.of(vectors).inverse_lengths)

    def holding(self, as_of: datetime | None, now: int) -> NDArray[np.bool_]:
        """The slots whose version holds now, or held at `as_of`."""
        live: NDArray[np.bool_] = ~self["gone"] & (self["expires"] > now)
        if as_of is None:
            live &= self["ended"] == NEVER
        else:
            moment = to_micros(as_of)
            live &= (self["at"] <= moment) & (self["ended"] > moment)
        return live

    def admitted(self, filter: Filter) -> NDArray[np.bool_]:
        """`Filter.admits`, for every slot."""
        admitted = np.ones(len(self), np.bool_)
        if filter.speaker is not None:
            admitted &= self["speaker"] == self.speakers.find(filter.speaker)
        if filter.session is not None:
            admitted &= self["session"] == self.sessions.find(filter.session)
        if filter.since is not None:
            admitted &= self["at"] >= to_micros(filter.since)
        if filter.until is not None:
            admitted &= self["at"] <= to_micros(filter.until)
        if filter.where:
            admitted &= self._judge_metadata(filter.where)[self["metadata"]]
        return admitted

    def _judge_metadata(self, where: dict[str, Any]) -> NDArray[np.bool_]:
        """Each distinct metadata's verdict. A recent filter only looks at what is new."""
        key = to_json(where)
        verdicts = self._verdicts[key] = self._verdicts.pop(key, Column(np.bool_))
        if len(self._verdicts) > _MAX_FILTERS_KEPT:
            del self._verdicts[next(iter(self._verdicts))]
        unseen = self._metadata.values[len(verdicts.values) :]
        verdicts.extend([matches_where(json.loads(metadata), where) for metadata in unseen])
        return verdicts.values

    @property
    def _passages(self) -> Vectors:
        return Vectors(self._vectors.values, self._inverse_lengths.values)

    def vectors(self, slots: NDArray[np.intp]) -> Vectors:
        """Of each slot's first passage. Only for an index with vectors."""
        return self._passages.take(self["first_passage"].take(slots))

    def products(self, probes: NDArray[np.float32]) -> tuple[Products, Products]:
        """A row for each probe: its product with each slot's first passage, and with its best."""
        products = self._passages.products(probes)
        if products.shape[1] == len(self):
            return products, products
        starts = self["first_passage"]
        return products.take(starts, axis=1), np.maximum.reduceat(products, starts, axis=1)


def _sizes(values: Sequence[bytes]) -> NDArray[np.intp]:
    return np.fromiter(map(len, values), np.intp, len(values))

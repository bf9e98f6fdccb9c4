"""One namespace in memory, as arrays with a slot for each version. It follows the database."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import simsimd
from numpy.typing import NDArray

from memory_adapters.checks import to_json
from memory_adapters.engine.clock import NEVER, now_micros, to_micros
from memory_adapters.engine.columns import Codes, Column
from memory_adapters.engine.entries import TERM
from memory_adapters.engine.postings import Postings
from memory_adapters.engine.rows import WITH_BODIES
from memory_adapters.engine.spaces import Space
from memory_adapters.engine.storage import Transaction
from memory_adapters.engine.traits import TRAITS, is_instruction
from memory_adapters.records import Query
from memory_adapters.where import matches_where

_ROWS_AT_ONCE = 5_000
_MOST_FILTERS_KEPT = 8
_BYTES_FOR_A_DISTINCT_VALUE = 150


class _Row(NamedTuple):
    number: int
    at: int
    ended: int
    expires: int
    deleted: int
    importance: float
    action_scope: str | None
    details: bytes
    terms: bytes
    traits: bytes
    vectors: bytes


_SELECT = f"SELECT {', '.join(_Row._fields)} FROM {WITH_BODIES}"
# What may change in a slot after it is filled. Its text never does.
_CHANGEABLE = {
    "ended": np.int64,
    "expires": np.int64,
    "gone": np.bool_,
    "importance": np.float64,
    "authorised": np.bool_,
    "speaker": np.int32,
    "session": np.int32,
    "metadata": np.int32,
}
_FIXED = {
    "number": np.int64,
    "at": np.int64,
    "length": np.float32,
    "first_passage": np.int64,
    "traits": TRAITS,
    "instructs": np.bool_,
}


class Index:
    """Not thread-safe: `IndexCache` lends it to one thread at a time."""

    def __init__(self, space: Space, width: int) -> None:
        self.epoch = space.epoch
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

    def __len__(self) -> int:
        return len(self["number"])

    def __getitem__(self, column: str) -> NDArray[Any]:
        return self._columns[column].values

    @property
    def nbytes(self) -> int:
        parts = (*self._columns.values(), self._vectors, self._inverse_lengths)
        return self._details_bytes + self.postings.nbytes + sum(part.nbytes for part in parts)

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
            self._revise([_Row(*row) for row in changed])
            if space.erased > self.clock:
                self._drop_erased(transaction, space)
        while True:
            rows = transaction.execute(
                f"{_SELECT} WHERE number > ? AND number <= ? ORDER BY number LIMIT {_ROWS_AT_ONCE}",
                (newest, space.clock),
            )
            self._append([_Row(*row) for row in rows])
            if len(rows) < _ROWS_AT_ONCE:
                break
            newest = rows[-1][0]
        self.postings.settle()
        self.clock = space.clock

    def _changeable(self, row: _Row) -> tuple[Any, ...]:
        codes = self._details.get(row.details)
        if codes is None:
            details = json.loads(row.details)
            codes = self._details[row.details] = (
                self.speakers.code(details.get("speaker")),
                self.sessions.code(details.get("session")),
                self._metadata.code(to_json(details.get("metadata", {}))),
            )
            self._details_bytes += 2 * (len(row.details) + _BYTES_FOR_A_DISTINCT_VALUE)
        return row.ended, row.expires, row.deleted, row.importance, bool(row.action_scope), *codes

    def _revise(self, rows: Sequence[_Row]) -> None:
        for row in rows:
            slot = self["number"].searchsorted(row.number)
            for name, value in zip(_CHANGEABLE, self._changeable(row), strict=True):
                self[name][slot] = value

    def _drop_erased(self, transaction: Transaction, space: Space) -> None:
        rows = transaction.execute(
            "SELECT number FROM memories WHERE number BETWEEN ? AND ?", space.numbers
        )
        erased = ~np.isin(self["number"], [number for (number,) in rows])
        self["gone"][erased] = True
        self._erased_slots = int(erased.sum())

    def _append(self, rows: Sequence[_Row]) -> None:
        if not rows:
            return
        terms = np.frombuffer(b"".join(row.terms for row in rows), TERM)
        owners = np.repeat(np.arange(len(rows)), [len(row.terms) // TERM.itemsize for row in rows])
        self.postings.extend(terms, owners + len(self))
        passages = np.array([len(row.vectors) // (self.width or 1) for row in rows])
        traits = np.frombuffer(b"".join(row.traits for row in rows), TRAITS)
        lengths = np.bincount(owners, terms["count"], len(rows))
        columns = {
            "number": [row.number for row in rows],
            "at": [row.at for row in rows],
            "traits": traits,
            "instructs": is_instruction(traits, lengths),
            "length": lengths,
            "first_passage": len(self._vectors.values) + passages.cumsum() - passages,
            **dict(zip(_CHANGEABLE, zip(*map(self._changeable, rows), strict=True), strict=True)),
        }
        for name, values in columns.items():
            self._columns[name].extend(values)
        if self.width:
            joined = b"".join(row.vectors for row in rows)
            vectors = np.frombuffer(joined, np.int8).reshape(-1, self.width)
            self._vectors.extend(vectors)
            self._inverse_lengths.extend(_inverse_lengths(vectors))

    def holding(self, query: Query) -> NDArray[np.bool_]:
        """The slots whose version holds now, or held at `as_of`."""
        live: NDArray[np.bool_] = ~self["gone"] & (self["expires"] > now_micros())
        if query.as_of is None:
            live &= self["ended"] == NEVER
        else:
            moment = to_micros(query.as_of)
            live &= (self["at"] <= moment) & (self["ended"] > moment)
        return live

    def admitted(self, query: Query) -> NDArray[np.bool_]:
        """The slots that the query may return: `Filter.admits`, on arrays."""
        return self.narrow(self.holding(query), query)

    def narrow(self, admitted: NDArray[np.bool_], query: Query) -> NDArray[np.bool_]:
        """Clear the slots that the query's filters refuse, in place."""
        if query.speaker is not None:
            admitted &= self["speaker"] == self.speakers.find(query.speaker)
        if query.session is not None:
            admitted &= self["session"] == self.sessions.find(query.session)
        if query.since is not None:
            admitted &= self["at"] >= to_micros(query.since)
        if query.until is not None:
            admitted &= self["at"] <= to_micros(query.until)
        if query.where:
            admitted &= self._judge_metadata(query.where)[self["metadata"]]
        return admitted

    def _judge_metadata(self, where: dict[str, Any]) -> NDArray[np.bool_]:
        """Each distinct metadata's verdict. A recent filter only looks at what is new."""
        key = to_json(where)
        verdicts = self._verdicts[key] = self._verdicts.pop(key, Column(np.bool_))
        if len(self._verdicts) > _MOST_FILTERS_KEPT:
            del self._verdicts[next(iter(self._verdicts))]
        unseen = self._metadata.values[len(verdicts.values) :]
        verdicts.extend([matches_where(json.loads(metadata), where) for metadata in unseen])
        return verdicts.values

    def directions(self, slots: NDArray[np.intp]) -> NDArray[np.float32]:
        """The unit vector of each slot's first passage."""
        if not self.width:
            return np.empty((len(slots), 0), np.float32)
        passages = self["first_passage"][slots]
        directions: NDArray[np.float32] = self._vectors.values[passages].astype(np.float32)
        directions *= self._inverse_lengths.values[passages, None]
        return directions

    def cosines(self, vector: NDArray[np.int8]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """For each slot, the cosine with its first passage and with its closest."""
        if not (self.width and len(self)):
            return np.zeros(len(self), np.float32), np.zeros(len(self), np.float32)
        dots = simsimd.cdist(vector[None], self._vectors.values, "dot", out_dtype="float32")
        cosines = np.asarray(dots)[0]
        cosines *= self._inverse_lengths.values
        cosines *= _inverse_lengths(vector[None])
        if len(cosines) == len(self):
            return cosines, cosines
        return cosines[self["first_passage"]], np.maximum.reduceat(cosines, self["first_passage"])


def _inverse_lengths(vectors: NDArray[np.int8]) -> NDArray[np.float32]:
    squares = np.asarray(simsimd.dot(vectors, vectors), np.float32).reshape(-1)
    return np.reciprocal(np.sqrt(np.maximum(squares, np.float32(1))))

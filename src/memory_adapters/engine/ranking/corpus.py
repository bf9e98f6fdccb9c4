"""The memories that hold, from the indexes that one query searches, laid end to end.

A position is a place in that row. Statistics count these memories alone, so what was deleted leaves
no trace in a score.
"""

import weakref
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memory_adapters.core.clock import NEVER, now_micros
from memory_adapters.core.records import PINNED_IMPORTANCE, Filter
from memory_adapters.core.speakers import ASSISTANT, USER, role_of
from memory_adapters.engine.index.columns import Column
from memory_adapters.engine.index.index import Index
from memory_adapters.engine.index.postings import counts_of, hashes_of, slots_of
from memory_adapters.engine.index.vectors import Products, Vectors
from memory_adapters.engine.ranking.acts import ACTS, form_features
from memory_adapters.engine.ranking.geometry import Geometry
from memory_adapters.engine.ranking.model import DEFAULT, Model
from memory_adapters.language.languages import ENGLISH, LANGUAGES
from memory_adapters.language.traits import COUNTED
from memory_adapters.language.words import terms

Positions = NDArray[np.intp]
Flags = NDArray[np.bool_]

PROFILE = (*COUNTED, "length", *(f"is_{act}" for act in ACTS))
"""The columns of `Corpus.profiles`: all that is known of a memory without a question."""
REACH = 2
"""How many turns before and after a memory count as its neighbours."""

_SAMPLE_SIZE = 192
_MAX_PAUSE_MICROS = 3_600_000_000
_BYTES_FOR_A_POSITION = 80


def _join(parts: Sequence[NDArray[Any]], axis: int = 0) -> NDArray[Any]:
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis)


def corpus_of(indexes: Sequence[Index], as_of: datetime | None, model: Model) -> "Corpus":
    """A lone index keeps its corpus until a write or an expiry changes it."""
    if len(indexes) > 1 or as_of is not None:
        return Corpus(indexes, as_of, model)
    derived, name = indexes[0].derived, f"corpus of {model.kind}"
    if name not in derived or not derived[name].is_current(model):
        derived[name] = Corpus(
            [weakref.proxy(indexes[0])], None, model
        )  # No cycle delays its freeing.
    corpus: Corpus = derived[name]
    return corpus


class Corpus:
    def __init__(self, indexes: Sequence[Index], as_of: datetime | None, model: Model) -> None:
        now = now_micros()
        self.model, self._indexes = model, indexes
        self._live = [index.holding(as_of, now).nonzero()[0] for index in indexes]
        self._starts = [0, *accumulate(map(len, self._live))]
        self._columns: dict[str, NDArray[Any]] = {}
        self._clock = indexes[0].clock
        self._next_expiry = int(self["expires"].min(initial=NEVER))
        self.speaker_names = [name for index in indexes for name in index.speakers.values]
        self.sample = np.arange(0, len(self), len(self) // _SAMPLE_SIZE + 1)
        self.nbytes = len(self) * _BYTES_FOR_A_POSITION

    def is_current(self, model: Model) -> bool:
        is_unchanged = self._clock == self._indexes[0].clock and now_micros() < self._next_expiry
        return is_unchanged and model is self.model

    def __len__(self) -> int:
        return self._starts[-1]

    def _for_all(self, by_index: Iterable[NDArray[Any]]) -> NDArray[Any]:
        """From a value for each slot to one for each position, along the last axis."""
        pairs = zip(by_index, self._live, strict=True)
        return _join([v if v.shape[-1] == len(live) else v.take(live, -1) for v, live in pairs], -1)

    def __getitem__(self, name: str) -> NDArray[Any]:
        """A column of the indexes or of PROFILE, for every position."""
        if name not in self._columns:
            self._columns[name] = self._for_all(
                self._column(source, name) for source in range(len(self._indexes))
            )
        return self._columns[name]

    def _column(self, source: int, name: str) -> NDArray[Any]:
        index = self._indexes[source]
        if name in PROFILE and name != "length":
            return np.ascontiguousarray(_profiles(index, self.model)[:, PROFILE.index(name)])
        if name == "speaker":  # Renumbered, so that they are places in `speaker_names`.
            before = self._indexes[:source]
            return np.asarray(index[name] + sum(len(each.speakers.values) for each in before))
        if name in ("has_session", "has_speaker"):
            codes = index.sessions if name == "has_session" else index.speakers
            return index[name.removeprefix("has_")] != codes.find(None)  # type: ignore[no-any-return]
        if name == "source":
            return np.full(len(index), source, np.int16)
        return index[name]

    def _slots(self, ascending: Positions) -> Iterator[tuple[Index, Positions]]:
        if len(self._indexes) == 1:
            yield self._indexes[0], self._live[0].take(ascending)
            return
        cuts = ascending.searchsorted(self._starts)
        for source, index in enumerate(self._indexes):
            own = ascending[cuts[source] : cuts[source + 1]] - self._starts[source]
            yield index, self._live[source].take(own)

    def rows(self, name: str, ascending: Positions) -> NDArray[Any]:
        """Of a column that has several values for a slot."""
        return _join([index[name].take(slots, axis=0) for index, slots in self._slots(ascending)])

    def profiles(self, ascending: Positions) -> NDArray[np.float32]:
        parts = self._slots(ascending)
        return _join([_profiles(index, self.model).take(slots, axis=0) for index, slots in parts])

    def vectors(self, ascending: Positions) -> Vectors:
        parts = [index.vectors(slots) for index, slots in self._slots(ascending)]
        return Vectors(*map(_join, zip(*parts, strict=True)))

    def products(self, probes: NDArray[np.float32]) -> tuple[Products, Products]:
        """As `Index.products`, for every position."""
        found = [index.products(probes) for index in self._indexes]
        best = self._for_all(closest for _, closest in found)
        if all(first is closest for first, closest in found):
            return best, best
        return self._for_all(first for first, _ in found), best

    def postings(self, hashes: Sequence[int]) -> tuple[Positions, Positions, NDArray[np.int64]]:
        """For each posting of these terms: its position, its term's place, and its count."""
        parts = []
        for source, index in enumerate(self._indexes):
            keys, places = index.postings.find(hashes)
            positions = slots_of(keys)
            if len(self) != len(index) or len(self._indexes) > 1:
                positions = self._positions_of_slots[source].take(positions)
                holds = positions >= 0
                keys, places, positions = keys[holds], places[holds], positions[holds]
            parts.append((positions, places, counts_of(keys)))
        positions, places, counts = map(_join, zip(*parts, strict=True))
        return positions, places, counts

    @cached_property
    def _positions_of_slots(self) -> list[Positions]:
        """It is -1 for a slot that does not hold."""
        tables = [np.full(len(index), -1) for index in self._indexes]
        for table, live, start in zip(tables, self._live, self._starts, strict=False):
            table[live] = np.arange(start, start + len(live))
        return tables

    def admitted(self, filter: Filter) -> Flags | None:
        """The positions that pass a filter; None if it has no conditions."""
        if not any(getattr(filter, name) for name in _CONDITIONS):
            return None
        return self._for_all(index.admitted(filter) for index in self._indexes)

    @cached_property
    def pinned(self) -> Positions:
        return (self["importance"] >= PINNED_IMPORTANCE).nonzero()[0]

    @cached_property
    def by_assistant(self) -> Flags:
        flags = np.array([role_of(name) == ASSISTANT for name in self.speaker_names], np.bool_)
        return flags.take(self["speaker"])

    @cached_property
    def voices(self) -> NDArray[np.intp]:
        """A number for who spoke, in which a role's names are one and no speaker is the user."""
        names = [role_of(name) or name or USER for name in self.speaker_names]
        numbers = {name: number for number, name in enumerate(names)}
        return np.array([numbers[name] for name in names], np.intp).take(self["speaker"])

    @cached_property
    def lacks_content(self) -> NDArray[np.float32]:
        """The chance that a memory is small talk, boilerplate or a bare question."""
        return sum((self[f"is_{act}"] for act in ACTS[1:5]), self["is_small_talk"])

    @cached_property
    def speakers_of_term(self) -> dict[str, list[int]]:
        """The speakers who have a name, by each of its terms."""
        found: dict[str, list[int]] = {}
        for code in np.bincount(self["speaker"]).nonzero()[0].tolist():
            if (name := self.speaker_names[code]) and not role_of(name):
                for term in terms(name):
                    found.setdefault(term, []).append(code)
        return found

    @cached_property
    def languages(self) -> list[str]:
        """English, and the commonest other languages here."""
        counts = np.bincount(self["language"]) if self["language"].any() else np.zeros(1)
        others = [LANGUAGES[code] for code in np.argsort(-counts)[:3] if code and counts[code]]
        return [ENGLISH, *others]

    @cached_property
    def unread(self) -> Positions:
        """The memories whose vectors mean nothing, since the model cannot read their language."""
        is_unread = self.model.kind == DEFAULT and len(self.languages) > 1
        return self["language"].nonzero()[0] if is_unread else np.empty(0, np.intp)

    @cached_property
    def usual_length(self) -> float:
        return max(float(self["length"].take(self.sample).mean()), 1)

    @cached_property
    def conversations(self) -> NDArray[np.int32]:
        """A number for each position, equal within a conversation, with REACH more at each end.

        A conversation is a run of one session's turns. Without a session, it is a run of turns
        that have speakers and no long pause.
        """
        sessions, has_session = self["session"], self["has_session"][1:]
        follows = sessions[1:] == sessions[:-1]
        if not has_session.all():
            spoken, pauses = self["has_speaker"], np.abs(np.diff(self["at"]))
            follows &= has_session | (spoken[1:] & spoken[:-1] & (pauses <= _MAX_PAUSE_MICROS))
        for start in self._starts[1:-1]:
            follows[start - 1 : start] = False
        numbers = np.full(len(self) + 2 * REACH, -1, np.int32)
        numbers[REACH] = 0
        np.cumsum(~follows, out=numbers[REACH + 1 : -REACH])
        return numbers

    @cached_property
    def geometry(self) -> Geometry:
        """Most writes leave the sample as it was, and so need not work this out again."""
        sampled = (
            self.model,
            [self[name].take(self.sample).tobytes() for name in ("source", "number")],
        )
        derived = self._indexes[0].derived if len(self._indexes) == 1 else {}
        if "geometry" not in derived or derived["geometry"].made_from != sampled:
            derived["geometry"] = Geometry(self.vectors(self.sample), self.model.centre, sampled)
        geometry: Geometry = derived["geometry"]
        return geometry


_CONDITIONS = tuple(Filter.model_fields)


def _profiles(index: Index, model: Model) -> NDArray[np.float32]:
    """A row for each slot. Each is worked out once, by the first search after its write."""
    name = f"profiles of {model.kind}"
    column: Column = index.derived.get(name) or Column(np.float32, len(PROFILE))
    if (start := len(column.values)) < len(index):
        keys = index.postings.since(start)
        forms = form_features(index["counts"][start:], index["length"][start:])
        by_vector: Products | float = 0.0
        if len(model.acts.by_vector):
            vectors = index.vectors(np.arange(start, len(index)))
            by_vector = vectors.products(np.ascontiguousarray(model.acts.by_vector.T)).T
            if model.kind == DEFAULT:
                by_vector = by_vector * (index["language"][start:, None] == 0)
        acts = model.acts(forms, slots_of(keys) - start, hashes_of(keys), by_vector)
        column.extend(np.hstack([forms, acts]))
    index.derived[name] = column
    return column.values

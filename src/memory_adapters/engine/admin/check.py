"""Verifies a database, and rebuilds what can be derived from the rest."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from memory_adapters.core.records import Memory
from memory_adapters.engine.embedding import encoders
from memory_adapters.engine.embedding.entries import make_entries
from memory_adapters.engine.embedding.interface import Encoder, WordsOnly
from memory_adapters.engine.storage import Database, Transaction, in_groups
from memory_adapters.engine.storage.guards import UNREADABLE, calling_back
from memory_adapters.engine.tables import rows, stamps
from memory_adapters.engine.tables.bodies import Progress, derive_again
from memory_adapters.engine.tables.namespaces import SPACE_COLUMNS, Space
from memory_adapters.engine.tables.rows import Stored, Version
from memory_adapters.engine.tables.versions import chain
from memory_adapters.language.passages import split_passages

_LOST_ROWS = {
    "versions belong to no namespace": (
        "memories WHERE NOT EXISTS (SELECT 1 FROM spaces WHERE spaces.id = memories.space) "
        "OR number >> 32 <> space"
    ),
    "items of state belong to no namespace": (
        "state WHERE NOT EXISTS (SELECT 1 FROM spaces WHERE spaces.id = state.space)"
    ),
    "items of state have lost their value": (
        "state WHERE NOT EXISTS (SELECT 1 FROM state_bodies WHERE state_bodies.id = state.body)"
    ),
}


@dataclass
class Report:
    """Findings name namespaces and ids, and never quote a memory."""

    namespaces: int = 0
    versions: int = 0
    damaged: list[str] = field(default_factory=list)
    """What cannot be derived. If there is any, nothing was written."""
    stale: list[str] = field(default_factory=list)
    """What could be rebuilt, and was not."""
    rebuilt: list[str] = field(default_factory=list)


def check(
    database: Database, encoder: Encoder, *, rebuild: bool = True, progress: Progress | None = None
) -> Report:
    """It reads one snapshot, and holds writers up only while it rebuilds."""
    report = Report(damaged=database.find_damage())
    if report.damaged:
        return report
    stale_spaces = set()
    with database.read(None) as transaction:
        for fault, lost in _LOST_ROWS.items():
            if count := transaction.execute(f"SELECT count(*) FROM {lost}")[0][0]:
                report.damaged.append(f"{count:,} {fault}")
        total = transaction.execute("SELECT count(*) FROM memories")[0][0]
        for space in _all_spaces(transaction):
            inspection = _Inspection(transaction, space)
            report.namespaces += 1
            report.versions += len(inspection.versions)
            report.damaged += inspection.damaged
            report.stale += inspection.stale
            if inspection.stale:
                stale_spaces.add(space.id)
            if progress:
                with calling_back():
                    progress(report.versions, total)
    if rebuild and stale_spaces and not report.damaged:
        with database.write(None, exclusive=True) as transaction:
            for space in _all_spaces(transaction):
                if space.id in stale_spaces:
                    _Inspection(transaction, space).rebuild(encoder)  # It may have changed since.
            stamps.disown_indexes(transaction)
        database.scrub()
        report.stale, report.rebuilt = [], report.stale
    return report


def _all_spaces(transaction: Transaction) -> list[Space]:
    found = transaction.execute(f"SELECT {SPACE_COLUMNS} FROM spaces ORDER BY id")
    return [Space(*row) for row in found]


class _Inspection:
    """What is wrong in one namespace."""

    def __init__(self, transaction: Transaction, space: Space) -> None:
        self._transaction, self._space = transaction, space
        built_with = encoders.read_built_with(transaction)
        self._width = built_with.width if built_with else None
        self.versions = rows.select_versions(transaction, "number BETWEEN ? AND ?", *space.numbers)
        self.damaged: list[str] = []
        self.stale: list[str] = []
        self._stale_entries: list[int] = []
        self._corrected: list[Version] = []

        readable = []
        for stored in self._each_readable():
            key_hash = rows.hash_key(stored.memory.key) if stored.memory.key else None
            readable.append(stored.row._replace(key_hash=key_hash))
            if not self._entry_fits(stored):
                self._stale_entries.append(stored.row.body)
                self.stale.append(f"the search entry of {self._name(stored.row)}")
        if self.damaged:
            return
        self._check_chains(readable)
        self._clock = max((max(row.number, row.changed) for row in self.versions), default=0)
        if self._clock > space.clock:
            self.stale.append(f"the count of changes in {space.namespace!r}")

    def _name(self, row: Version) -> str:
        return f"memory {row.id}, version {row.version}, in {self._space.namespace!r}"

    def _each_readable(self) -> Iterator[Stored]:
        for _, group in in_groups(self.versions):
            together = self._read(group)
            for row in group:
                if stored := together.get(row.number) or self._read([row]).get(row.number):
                    yield stored
                else:
                    self.damaged.append(f"{self._name(row)} cannot be read")

    def _read(self, versions: Sequence[Version]) -> dict[int, Stored]:
        """All of them, or none if one holds what could never have been stored."""
        numbers = [row.number for row in versions]
        try:
            found = rows.select_by_numbers(self._transaction, self._space, numbers)
            for stored in found.values():
                Memory(**dict(stored.memory))
        except UNREADABLE:
            return {}
        return found

    def _entry_fits(self, stored: Stored) -> bool:
        """Only the size of the vectors is checked, so that no model is needed."""
        text = stored.memory.content
        entry = rows.read_entry(self._transaction, stored.row)
        [expected], _ = make_entries([text], WordsOnly())
        return (
            (entry.terms, entry.traits) == (expected.terms, expected.traits)
            and self._width is not None
            and len(entry.vectors) == len(split_passages(text)) * self._width
        )

    def _check_chains(self, readable: Sequence[Version]) -> None:
        memories = defaultdict(list)
        for row in readable:
            memories[row.id].append(row)
        as_stored = set(self.versions)
        chained = (row for own in memories.values() for row in chain(own))
        self._corrected = [row for row in chained if row not in as_stored]
        self.stale += [f"the links of {self._name(row)}" for row in self._corrected]

    def rebuild(self, encoder: Encoder) -> None:
        if self.damaged:
            return
        transaction, space = self._transaction, self._space
        space.clock = max(space.clock, self._clock)
        rows.update_versions(transaction, space, self._corrected)
        derive_again(transaction, self._stale_entries, encoder)
        transaction.execute("UPDATE spaces SET clock = ? WHERE id = ?", (space.clock, space.id))

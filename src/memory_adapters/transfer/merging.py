"""Adds what a file holds and a store lacks, with the caller's own rights and no authority."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from memory_adapters.backends.connection import Connection
from memory_adapters.core.namespaces import Namespace
from memory_adapters.errors import BackendUnavailable
from memory_adapters.protocols.export import History, Line, MemoryLine, StateLine, ids_and_keys
from memory_adapters.protocols.messages import Span, StateBatch
from memory_adapters.transfer.duplicates import StoredVersions
from memory_adapters.transfer.exporting import each_history
from memory_adapters.transfer.placement import Placement
from memory_adapters.transfer.readers import Source
from memory_adapters.transfer.report import ImportReport, Notes, Progress

_LEFT_OUT = (
    "Aliases, keys and decisions left out, as only a restore into an empty database has them"
)
_NO_AUTHORITY = "Memories stored without their authority (action_scope), which no import gives"
_OTHER_STATE = (
    "Namespaces whose chat histories and checkpoints were left out, as they hold other data "
    "under the same names"
)


def merge(
    source: Source,
    connection_for: Callable[[str], Connection],
    place: Placement,
    dry_run: bool,
    progress: Progress | None,
) -> ImportReport:
    """Make a dry run first, so that any refusal comes before the first write."""
    clashes: set[tuple[str, Namespace]] = set()
    new_pass = partial(_Pass, source, connection_for, place, clashes)
    report = new_pass(writes=False).run(progress if dry_run else None)
    if dry_run:
        return report
    try:
        return new_pass(writes=True).run(progress)
    except BackendUnavailable as error:
        raise BackendUnavailable(
            f"{error} Part of the file may be stored; import it again to add the rest."
        ) from error


class _Pass:
    """One reading of the file, which either writes or only checks that it could."""

    def __init__(
        self,
        source: Source,
        connection_for: Callable[[str], Connection],
        place: Placement,
        clashes: set[tuple[str, Namespace]],
        *,
        writes: bool,
    ) -> None:
        self._source, self._connection_for, self._place = source, connection_for, place
        self._clashes, self._writes = clashes, writes
        self._stored: dict[tuple[str, Namespace], StoredVersions] = {}
        self._new_state: dict[tuple[str, Namespace], int] = {}
        self._added = self._already_there = 0
        self._notes = Notes()

    def run(self, progress: Progress | None) -> ImportReport:
        for batch in self._source.batches(progress):
            first = batch[0]
            if not isinstance(first, MemoryLine | StateLine):
                self._notes.add(_LEFT_OUT, len(batch))
            elif (namespace := self._place(first)) is None:
                self._notes.add("Records of other users left out", len(batch))
            elif isinstance(first, MemoryLine):
                self._add_memories(first.tenant, namespace, batch)
            else:
                self._add_state(first.tenant, namespace, batch)
        self._notes.add(_OTHER_STATE, len(self._clashes))
        return ImportReport(
            format=self._source.format,
            added=self._added,
            already_there=self._already_there,
            state_added=sum(n for at, n in self._new_state.items() if at not in self._clashes),
            restored=False,
            notes=self._source.notes + self._notes.sentences(),
        )

    def _add_memories(self, tenant: str, namespace: Namespace, batch: Sequence[Line]) -> None:
        connection = self._connection_for(tenant)
        if (tenant, namespace) not in self._stored:
            self._stored[tenant, namespace] = StoredVersions(each_history(connection, namespace))
        new = list(_missing(self._stored[tenant, namespace], batch))
        self._added += len(new)
        self._already_there += len(batch) - len(new)
        self._notes.add(_NO_AUTHORITY, sum(bool(it.versions[-1].action_scope) for it in new))
        if new and self._writes:
            connection.records("import").load(namespace, new)
        elif new:
            connection.records("import").check_load(namespace, *ids_and_keys(new))

    def _add_state(self, tenant: str, namespace: Namespace, batch: Sequence[Line]) -> None:
        """A namespace takes no state if any clashes: two threads under one name would mix."""
        connection, where = self._connection_for(tenant), (tenant, namespace)
        if where in self._clashes:
            return
        pairs = {line.key: line.value for line in batch if isinstance(line, StateLine)}
        found = connection.state("import").read_state(namespace, [Span.of(key) for key in pairs])
        for key, value in (pair for span in found for pair in span):
            if pairs.pop(key) != value:
                self._clashes.add(where)
                return
        self._new_state[where] = self._new_state.get(where, 0) + len(pairs)
        if pairs and self._writes:
            connection.state("import").write_state(
                namespace, StateBatch(put_if_absent=[*pairs.items()])
            )
        elif pairs:
            connection.records("import").check_load(namespace, [], [])


def _missing(stored: StoredVersions, batch: Sequence[Line]) -> Iterator[History]:
    for line in batch:
        if isinstance(line, MemoryLine) and (missing := stored.missing(line.memory)):
            yield missing

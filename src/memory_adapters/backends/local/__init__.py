"""The backend that runs the engine in this process, on SQLite or PostgreSQL."""

from collections.abc import Generator, Iterable, Sequence

from memory_adapters.backends.embedders import choose_encoder
from memory_adapters.backends.local.records import LocalRecords
from memory_adapters.core.derivation import is_derived_compartment
from memory_adapters.core.namespaces import Namespace
from memory_adapters.engine.admin import dumps
from memory_adapters.engine.embedding import encoders
from memory_adapters.engine.embedding.interface import WORDS_ONLY
from memory_adapters.engine.storage.guards import calling_back
from memory_adapters.engine.tables import state
from memory_adapters.engine.tables.access import Access
from memory_adapters.engine.tables.namespaces import Space, Spaces, encode_name
from memory_adapters.errors import InvalidInput
from memory_adapters.protocols.export import History, HistoryPage, Line, MemoryLine, StateLine
from memory_adapters.protocols.messages import StateBatch


class LocalBackend(LocalRecords):
    """Meets every protocol, and those say what its methods do. This part is `Transfer`."""

    def parts(self, namespace: Namespace | None) -> list[Namespace]:
        with self._reading() as spaces:
            return [name for name, _ in dumps.parts(spaces, namespace)]

    def dump(self, namespace: Namespace, after: int) -> HistoryPage:
        return self._read(namespace, dumps.page, after) or HistoryPage(memories=[], after=None)

    def check_load(self, namespace: Namespace, ids: Sequence[str], keys: Sequence[str]) -> None:
        self._require_loadable(namespace)
        with self._reading() as spaces:
            if space := spaces.find(namespace):
                dumps.residents(spaces, space, ids, keys)

    def load(self, namespace: Namespace, memories: Sequence[History]) -> None:
        self._require_loadable(namespace)
        items, width = self._prepare(dumps.plain_memories(memories))

        def work(spaces: Spaces, space: Space) -> None:
            self._make_ready(spaces.transaction, space, width if items else None)
            dumps.load(spaces, space, memories, items)

        self._write(namespace, work)

    def _require_loadable(self, namespace: Namespace) -> None:
        self.access.require_write()
        if is_derived_compartment(namespace):
            raise InvalidInput("Derived items cannot be imported; `distill` makes them again.")

    # The rest is in no protocol, so no server offers it.

    def namespace_snapshot(self, root: Namespace | None) -> Generator[Line, None, None]:
        with self._reading() as spaces:
            yield from dumps.namespace_lines(spaces, root)

    def database_snapshot(self) -> Generator[Line, None, None]:
        with self.engine.database.read(None) as transaction:
            yield from dumps.database_lines(transaction)

    def built_with(self) -> encoders.BuiltWith | None:
        with self._reading() as spaces:
            return encoders.read_built_with(spaces.transaction)

    def follow_export(self, exported_with: str | None, embedder: object) -> None:
        """An export made with embedder="none" is restored with it. No other name is followed."""
        if exported_with == WORDS_ONLY:
            exported = encoders.BuiltWith(WORDS_ONLY, 0, True)
            self.encoder = choose_encoder(embedder, self.built_with() or exported)

    def is_empty(self) -> bool:
        with self.engine.database.read(None) as transaction:
            return dumps.is_empty(transaction)

    def restore_database(self, batches: Iterable[Sequence[Line]]) -> None:
        """Fill an empty database, all or nothing. A batch has one type, tenant and namespace."""
        with self.engine.database.write(None, exclusive=True) as transaction:
            if not dumps.is_empty(transaction):
                raise InvalidInput("The database is no longer empty, so nothing was restored.")
            for batch in batches:
                transaction.write_for(batch[0].tenant)
                spaces = Spaces(transaction, Access(tenant=batch[0].tenant))
                self._restore(spaces, batch)
                spaces.save_clocks()

    def _restore(self, spaces: Spaces, batch: Sequence[Line]) -> None:
        transaction, memories, pairs = spaces.transaction, [], []
        for line in batch:
            if isinstance(line, MemoryLine):
                memories.append(line.memory)
            elif isinstance(line, StateLine):
                pairs.append((line.key, line.value))
            else:
                dumps.insert(transaction, line)
        if not isinstance(batch[0], MemoryLine | StateLine):
            return
        space = spaces.lock_name(encode_name(batch[0].namespace))
        if memories:
            with calling_back():
                items, width = self._prepare(dumps.plain_memories(memories))
            encoders.record_or_require(transaction, self.encoder, width)
            dumps.load(spaces, space, memories, items, as_operator=True)
        else:
            state.write(transaction, space, StateBatch(put_if_absent=pairs))

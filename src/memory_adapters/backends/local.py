"""The backend that runs the engine in this process, on SQLite or PostgreSQL."""

import weakref
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

from memory_adapters import limits
from memory_adapters.backends.messages import Change, NamespaceCount, Page, Span, StateBatch
from memory_adapters.checks import check_size
from memory_adapters.engine import (
    aliases,
    encoders,
    erasure,
    listing,
    ranking,
    receipts,
    registry,
    rows,
    search,
    state,
    versions,
)
from memory_adapters.engine.access import Access
from memory_adapters.engine.embedding import Encoder
from memory_adapters.engine.entries import Entry, make_entries
from memory_adapters.engine.spaces import Space, Spaces
from memory_adapters.engine.storage import Transaction
from memory_adapters.names import Namespace
from memory_adapters.records import Filter, Hit, Memory, Query


class LocalBackend:
    """One caller's view of a shared engine. The protocols say what each method does."""

    def __init__(self, engine: registry.Engine, encoder: Encoder, access: Access) -> None:
        self.engine = engine
        self.encoder = encoder
        self.access = access
        registry.share(engine)
        self.close = weakref.finalize(self, registry.release, engine)

    @classmethod
    def open(cls, location: registry.Location, embedder: object, access: Access) -> Self:
        engine = registry.acquire(location)
        try:
            with engine.database.read(access.tenant) as transaction:
                built_with = encoders.read_built_with(transaction)
            return cls(engine, encoders.choose_encoder(embedder, built_with), access)
        finally:
            registry.release(engine)

    def acting_as(self, access: Access) -> Self:
        """Another view of the same engine, which stays open until it is closed itself."""
        return type(self)(self.engine, self.encoder, access)

    def check_embedder(self) -> None:
        """Fail now, rather than at the first store or search, if the embedder does not fit."""
        with self._reading() as spaces:
            encoders.require_same(encoders.read_built_with(spaces.transaction), self.encoder.name)

    def __repr__(self) -> str:
        return f"LocalBackend(embedder={self.encoder.name!r})"

    @contextmanager
    def _reading(self) -> Iterator[Spaces]:
        with self.engine.database.read(self.access.tenant) as transaction:
            yield Spaces(transaction, self.access)

    @contextmanager
    def _writing(self, *, exclusive: bool = False) -> Iterator[Spaces]:
        self.access.require_write()
        with self.engine.database.write(self.access.tenant, exclusive=exclusive) as transaction:
            spaces = Spaces(transaction, self.access)
            yield spaces
            spaces.save_clocks()

    def _write(self, namespace: Namespace, work: Callable[[Transaction, Space], Any]) -> Any:
        with self._writing() as spaces:
            transaction, space = spaces.transaction, spaces.lock(namespace)
            return receipts.once(transaction, self.access, lambda: work(transaction, space))

    def _restructure(self, work: Callable[[Spaces], list[Space]]) -> None:
        """Run work that drops whole spaces and returns them."""
        with self._writing(exclusive=True) as spaces:
            receipts.once(
                spaces.transaction, self.access, lambda: self.engine.indexes.discard(work(spaces))
            )

    def _prepare(self, memories: Sequence[Memory]) -> tuple[list[tuple[Memory, Entry]], int]:
        """Check and embed before the transaction, so that no writer waits on the model."""
        self.access.require_write()
        check_size("A batch", len(memories), limits.MAX_BATCH_ITEMS, "items")
        signed = [versions.signed(memory, self.access) for memory in memories]
        entries, width = make_entries([memory.content for memory in signed], self.encoder)
        return list(zip(signed, entries, strict=True)), width

    def _add(
        self, transaction: Transaction, space: Space, items: list[tuple[Memory, Entry]], width: int
    ) -> list[tuple[str, int]]:
        if items:
            encoders.record_or_require(transaction, self.encoder, width)
        erasure.purge_expired(transaction, space)
        return versions.add(transaction, space, self.access, items)

    def add(self, memories: Sequence[Memory]) -> list[Memory]:
        items, width = self._prepare(memories)
        with self._writing() as spaces:
            names = {each: spaces.resolve(each) for each in {m.namespace for m in memories}}
            positions = defaultdict(list)
            for position, memory in enumerate(memories):
                positions[names[memory.namespace]].append(position)
            # Locked in one order, so that two batches cannot wait on each other.
            groups = [(spaces.lock_name(name), positions[name]) for name in sorted(positions)]
            added = receipts.once(
                spaces.transaction,
                self.access,
                lambda: [
                    self._add(spaces.transaction, space, [items[each] for each in own], width)
                    for space, own in groups
                ],
            )
        stored = [memory for memory, _ in items]
        for (space, own), identities in zip(groups, added, strict=True):
            for position, (id, version) in zip(own, identities, strict=True):
                assigned = {"id": id, "version": version, "namespace": space.namespace}
                stored[position] = stored[position].model_copy(update=assigned)
        return stored

    def search(self, query: Query) -> list[Hit]:
        question = ranking.analyse(query, self.encoder)
        with self._reading() as spaces:
            transaction, width = spaces.transaction, len(question.vector)
            found = spaces.find_all(query.namespaces)
            encoders.require_same(encoders.read_built_with(transaction), self.encoder.name, width)
            with self.engine.indexes.lend(transaction, found, width) as sources:
                return search.search(transaction, sources, question)

    def forget(self, namespace: Namespace) -> None:
        self._forget(namespace, children=False)

    def forget_tree(self, namespace: Namespace) -> None:
        self._forget(namespace, children=True)

    def _forget(self, namespace: Namespace, *, children: bool) -> None:
        self._restructure(
            lambda spaces: erasure.forget(spaces, spaces.resolve(namespace), children=children)
        )
        self.engine.database.scrub()

    def get(self, namespaces: Sequence[Namespace], ids: Sequence[str]) -> list[Memory]:
        with self._reading() as spaces:
            return [
                stored.memory
                for space in spaces.find_all(namespaces)
                for stored in rows.select_live(spaces.transaction, space, "id", ids)
            ]

    def get_by_keys(self, namespace: Namespace, keys: Sequence[str]) -> list[Memory]:
        hashes = [rows.hash_key(key) for key in keys]
        with self._reading() as spaces:
            space = spaces.find(namespace)
            found = rows.select_live(spaces.transaction, space, "key_hash", hashes) if space else []
        return [stored.memory for stored in found]

    def page(self, namespace: Namespace, filter: Filter, deleted: bool, after: int) -> Page:
        with self._reading() as spaces:
            if space := spaces.find(namespace):
                return listing.page(spaces.transaction, space, filter, deleted, after)
        return Page(memories=[], after=None)

    def count(self, namespace: Namespace) -> int:
        with self._reading() as spaces:
            space = spaces.find(namespace)
            return listing.count(spaces.transaction, space) if space else 0

    def history(self, namespace: Namespace, id: str) -> list[Memory]:
        with self._reading() as spaces:
            space = spaces.find(namespace)
            found = listing.history(spaces.transaction, space, id) if space else []
        if not found:
            raise rows.not_found(id)
        return found

    def update(self, namespace: Namespace, id: str, change: Change) -> Memory:
        self.access.require_write()
        entries, width = make_entries([change.content] if change.content else [], self.encoder)

        def apply(transaction: Transaction, space: Space) -> int:
            if entries:
                encoders.record_or_require(transaction, self.encoder, width)
            entry = entries[0] if entries else None
            return versions.update(transaction, space, self.access, id, change, entry)

        with self._writing() as spaces:
            transaction, space = spaces.transaction, spaces.lock(namespace)
            version = receipts.once(transaction, self.access, lambda: apply(transaction, space))
            found = rows.select_stored(
                transaction, space, "memories.id = ? AND version = ?", id, version
            )
        if not found:  # A retry, and the memory has been erased since.
            raise rows.not_found(id)
        return found[0].memory

    def set_deleted(self, namespace: Namespace, ids: Sequence[str], deleted: bool) -> None:
        self._write(
            namespace, lambda tx, space: versions.set_deleted(tx, space, self.access, ids, deleted)
        )

    def erase(self, namespace: Namespace, ids: Sequence[str]) -> None:
        self._write(namespace, lambda tx, space: erasure.erase(tx, space, self.access, ids))
        self.engine.database.scrub()

    def replace(
        self, namespace: Namespace, memories: Sequence[Memory], keys: Sequence[str]
    ) -> None:
        items, width = self._prepare(memories)
        outgoing = [*keys, *(memory.key for memory in memories if memory.key)]

        def swap(transaction: Transaction, space: Space) -> None:
            erasure.erase_keys(transaction, space, self.access, outgoing)
            self._add(transaction, space, items, width)

        self._write(namespace, swap)

    def renew(self, namespace: Namespace, memories: Sequence[Memory]) -> None:
        self._write(namespace, lambda tx, space: versions.renew(tx, space, self.access, memories))

    def purge(self, namespace: Namespace) -> None:
        with self._writing() as spaces:
            for space in spaces.with_compartments(spaces.resolve(namespace)):
                erasure.purge_expired(spaces.transaction, spaces.lock_name(space.name))
        self.engine.database.scrub()

    def alias(self, namespace: Namespace, user_id: str) -> None:
        self._restructure(lambda spaces: aliases.alias(spaces, namespace, user_id))

    def namespaces(self, prefix: Namespace) -> list[NamespaceCount]:
        with self._reading() as spaces:
            return listing.namespaces(spaces, prefix)

    def read_state(
        self, namespace: Namespace, spans: Sequence[Span]
    ) -> list[list[tuple[bytes, bytes]]]:
        with self._reading() as spaces:
            space = spaces.find(namespace)
            return state.read(spaces.transaction, space, spans) if space else [[] for _ in spans]

    def write_state(self, namespace: Namespace, batch: StateBatch) -> bool:
        return bool(self._write(namespace, lambda tx, space: state.write(tx, space, batch)))

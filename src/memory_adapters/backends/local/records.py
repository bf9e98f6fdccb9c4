"""The `Records` protocol on the local engine."""

from collections.abc import Callable, Iterable, Sequence

from memory_adapters.backends.local.basics import Basics
from memory_adapters.core.namespaces import Namespace
from memory_adapters.core.records import Decision, Filter, Hit, Memory
from memory_adapters.engine import store_search
from memory_adapters.engine.admin import aliases
from memory_adapters.engine.derived import lifecycle
from memory_adapters.engine.derived import search as derived_search
from memory_adapters.engine.derived.compartments import find_with_derived
from memory_adapters.engine.embedding import encoders
from memory_adapters.engine.embedding.entries import make_entries
from memory_adapters.engine.storage import Transaction
from memory_adapters.engine.tables import erasure, gate, listing, receipts, rows, state, versions
from memory_adapters.engine.tables.namespaces import Space, Spaces, decode_name
from memory_adapters.errors import NotFound
from memory_adapters.protocols.messages import (
    Change,
    Citation,
    DecisionPage,
    ItemSearch,
    NamespaceCount,
    Page,
    Span,
    StateBatch,
)


class LocalRecords(Basics):
    def get(self, namespaces: Sequence[Namespace], ids: Sequence[str]) -> list[Memory]:
        with self._reading() as spaces:
            return [
                derived_search.as_served(stored.memory)
                for space in find_with_derived(spaces, namespaces)
                for stored in rows.select_live(spaces.transaction, space, "id", ids)
            ]

    def get_by_keys(self, namespace: Namespace, keys: Sequence[str]) -> list[Memory]:
        hashes = [rows.hash_key(key) for key in keys]
        with self._reading() as spaces:
            space = spaces.find(namespace)
            found = rows.select_live(spaces.transaction, space, "key_hash", hashes) if space else []
        return [stored.memory for stored in found]

    def page(
        self,
        namespace: Namespace,
        filter: Filter,
        deleted: bool,
        after: int,
        newest_first: bool = False,
        end: int = 0,
    ) -> Page:
        with self._reading() as spaces:
            if space := spaces.find(namespace):
                return listing.page(
                    spaces.transaction, space, filter, deleted, after, newest_first, end
                )
        return Page(memories=[], after=None)

    def search_items(self, namespace: Namespace, search: ItemSearch) -> list[Hit]:
        vector = self.encoder.encode_queries([search.query])[0] if search.query else None
        with self._reading() as spaces:
            transaction, space = spaces.transaction, spaces.find(namespace)
            if vector is not None:
                built_with = encoders.read_built_with(transaction)
                encoders.require_same(built_with, self.encoder.name, len(vector))
            return store_search.search(transaction, space, search, vector) if space else []

    def item_namespaces(self, namespace: Namespace, prefix: Sequence[str]) -> list[tuple[str, ...]]:
        with self._reading() as spaces:
            space = spaces.find(namespace)
            return store_search.namespaces(spaces.transaction, space, prefix) if space else []

    def count(self, namespace: Namespace) -> int:
        with self._reading() as spaces:
            space = spaces.find(namespace)
            return listing.count(spaces.transaction, space) if space else 0

    def history(self, namespace: Namespace, id: str) -> list[Memory]:
        with self._reading() as spaces:
            found = [
                derived_search.as_served(memory)
                for space in find_with_derived(spaces, [namespace])
                for memory in listing.history(spaces.transaction, space, id)
            ]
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
            try:
                version = receipts.once(transaction, self.access, lambda: apply(transaction, space))
            except NotFound:
                lifecycle.refuse_named(spaces, space, id)
                raise
            found = rows.select_stored(
                transaction, space, "memories.id = ? AND version = ?", id, version
            )
        if not found:  # A retry, and the memory has been erased since.
            raise rows.not_found(id)
        return found[0].memory

    def set_deleted(self, namespace: Namespace, ids: Sequence[str], deleted: bool) -> None:
        def apply(spaces: Spaces, space: Space) -> None:
            stored = lifecycle.set_deleted_named(spaces, space, ids, deleted)
            versions.set_deleted(spaces.transaction, space, self.access, stored, deleted)

        self._write_spaces(namespace, apply)

    def erase(self, namespace: Namespace, ids: Sequence[str]) -> None:
        def apply(spaces: Spaces, space: Space) -> None:
            stored = lifecycle.erase_named(spaces, space, ids)
            erasure.erase(spaces.transaction, space, self.access, stored)

        self._write_spaces(namespace, apply)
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

    def forget_session(
        self, namespace: Namespace, sessions: Sequence[str], clear: Sequence[Span]
    ) -> None:
        self.access.require_write()
        # No index leads to a session's rows, so they are looked for before any writer is held up.
        with self._reading() as spaces:
            space = spaces.find(namespace)
            ids = erasure.ids_in_sessions(spaces.transaction, space, sessions) if space else None

        def apply(transaction: Transaction, space: Space) -> None:
            erasure.erase_sessions(transaction, space, self.access, ids or [], sessions)
            state.write(transaction, space, StateBatch(clear=[*clear]))

        if ids is not None:
            self._write(namespace, apply)
        self.engine.database.scrub()

    def purge(self, namespace: Namespace) -> None:
        self.purge_each([namespace])

    def purge_each(self, namespaces: Iterable[Namespace]) -> None:
        """One short transaction for each, and one pass over SQLite's log for all."""
        for namespace in namespaces:
            with self._writing() as spaces:
                for found in spaces.with_compartments(spaces.resolve(namespace)):
                    space = spaces.lock_name(found.name)
                    erasure.purge_expired(spaces.transaction, space)
                    erasure.purge_expired_transcripts(spaces.transaction, space)
        self.engine.database.scrub()

    def tenants(self) -> list[str]:
        with self.engine.database.read(None) as transaction:
            return [name for (name,) in transaction.execute("SELECT DISTINCT tenant FROM spaces")]

    def resolve(self, namespace: Namespace) -> Namespace:
        """The namespace that this one is an alias of, or itself."""
        with self._reading() as spaces:
            return decode_name(spaces.resolve(namespace))

    def scan(
        self,
        matches: Callable[[str, str], bool],
        first: Sequence[Namespace],
        limit: int,
        seconds: float,
    ) -> tuple[list[rows.Stored], bool]:
        with self._reading() as spaces:
            return listing.scan(spaces, matches, first, limit, seconds)

    def alias(self, namespace: Namespace, user_id: str) -> None:
        self._restructure(lambda spaces: aliases.alias(spaces, namespace, user_id))

    def namespaces(self, prefix: Namespace) -> list[NamespaceCount]:
        with self._reading() as spaces:
            return listing.namespaces(spaces, prefix)

    def forget_tree(self, namespace: Namespace) -> None:
        self._forget(namespace, children=True)

    def authorize(
        self, namespaces: Sequence[Namespace], action: str, cited: Sequence[Citation]
    ) -> Decision:
        # A read-only caller may ask too: the trace is ours to write, not theirs.
        with self.engine.database.write(self.access.tenant) as transaction:
            return gate.authorize(Spaces(transaction, self.access), namespaces, action, cited)

    def decisions(
        self, namespaces: Sequence[Namespace], after: int, newest_first: bool = False, end: int = 0
    ) -> DecisionPage:
        with self._reading() as spaces:
            return gate.trace(spaces, namespaces, after, newest_first, end)

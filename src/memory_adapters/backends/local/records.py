"""The protocols `Records`, `Derived` and `State` on the local engine."""

from collections.abc import Callable, Iterable, Sequence

from memory_adapters.backends.local.basics import Basics
from memory_adapters.core.derivation import derived_compartment
from memory_adapters.core.namespaces import Namespace, owner_of
from memory_adapters.core.records import Decision, Filter, Hit, Memory
from memory_adapters.engine import store_search
from memory_adapters.engine.admin import aliases
from memory_adapters.engine.derived import lifecycle
from memory_adapters.engine.derived import search as derived_search
from memory_adapters.engine.derived.compartments import find_with_derived, lock_beside, name_beside
from memory_adapters.engine.embedding import encoders
from memory_adapters.engine.embedding.entries import make_entries
from memory_adapters.engine.tables import erasure, gate, listing, rows, state, versions
from memory_adapters.engine.tables.access import once
from memory_adapters.engine.tables.namespaces import Space, Spaces, decode_name
from memory_adapters.errors import InvalidInput, NotFound
from memory_adapters.protocols.messages import (
    Change,
    Citation,
    DecisionPage,
    DerivedBatch,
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
        found = self._read(namespace, rows.select_live, "key_hash", [*map(rows.hash_key, keys)])
        return [stored.memory for stored in found or ()]

    def page(
        self,
        namespace: Namespace,
        filter: Filter,
        deleted: bool,
        after: int,
        newest_first: bool = False,
        end: int = 0,
    ) -> Page:
        found = self._read(namespace, listing.page, filter, deleted, after, newest_first, end)
        return found or Page(memories=[], after=None)

    def search_items(self, namespace: Namespace, search: ItemSearch) -> list[Hit]:
        vector = self.encoder.encode_queries([search.query])[0] if search.query else None
        with self._reading() as spaces:
            transaction, space = spaces.transaction, spaces.find(namespace)
            if vector is not None:
                built_with = encoders.read_built_with(transaction)
                encoders.require_same(built_with, self.encoder.name, len(vector))
            return store_search.search(transaction, space, search, vector) if space else []

    def item_namespaces(self, namespace: Namespace, prefix: Sequence[str]) -> list[tuple[str, ...]]:
        return self._read(namespace, store_search.namespaces, prefix) or []

    def count(self, namespace: Namespace) -> int:
        return self._read(namespace, listing.count) or 0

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

        def apply() -> int:
            if entries:
                encoders.record_or_require(transaction, self.encoder, width)
            return versions.update(spaces, space, id, change, entries[0] if entries else None)

        with self._writing() as spaces:
            transaction, space = spaces.transaction, spaces.lock(namespace)
            try:
                version = once(transaction, self.access, apply)
            except NotFound:
                lifecycle.refuse_named(spaces, space, id)
                raise
            found = rows.select_version(transaction, space, id, version)
        if not found:  # A retry, and the memory has been erased since.
            raise rows.not_found(id)
        return found[0].memory

    def set_deleted(self, namespace: Namespace, ids: Sequence[str], deleted: bool) -> None:
        def apply(spaces: Spaces, space: Space) -> None:
            stored = lifecycle.set_deleted_named(spaces, space, ids, deleted)
            versions.set_deleted(spaces, space, stored, deleted)

        self._write(namespace, apply)

    def erase(self, namespace: Namespace, ids: Sequence[str]) -> None:
        def apply(spaces: Spaces, space: Space) -> None:
            erasure.erase(spaces, space, lifecycle.erase_named(spaces, space, ids))

        self._write(namespace, apply)
        self.engine.database.scrub()

    def replace(
        self, namespace: Namespace, memories: Sequence[Memory], keys: Sequence[str]
    ) -> None:
        items, width = self._prepare(memories)
        outgoing = [*keys, *(memory.key for memory in memories if memory.key)]

        def swap(spaces: Spaces, space: Space) -> None:
            erasure.erase_keys(spaces, space, outgoing)
            self._add(spaces.transaction, space, items, width)

        self._write(namespace, swap)

    def renew(self, namespace: Namespace, memories: Sequence[Memory]) -> None:
        self._write(namespace, lambda spaces, space: versions.renew(spaces, space, memories))

    def forget_session(
        self, namespace: Namespace, sessions: Sequence[str], clear: Sequence[Span]
    ) -> None:
        self.access.require_write()
        # No index leads to a session's rows, so they are looked for before any writer is held up.
        ids = self._read(namespace, erasure.ids_in_sessions, sessions)

        def apply(spaces: Spaces, space: Space) -> None:
            erasure.erase_sessions(spaces, space, ids or [], sessions)
            state.write(spaces.transaction, space, StateBatch(clear=[*clear]))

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
        # A read-only key may ask too. The write to the trace is the engine's, and not the key's.
        with self.engine.database.write(self.access.tenant) as transaction:
            return gate.authorize(Spaces(transaction, self.access), namespaces, action, cited)

    def decisions(
        self, namespaces: Sequence[Namespace], after: int, newest_first: bool = False, end: int = 0
    ) -> DecisionPage:
        with self._reading() as spaces:
            return gate.trace(spaces, namespaces, after, newest_first, end)

    def hold_derived(self, namespace: Namespace, run: str, seconds: float, renew: bool) -> bool:
        if owner_of(namespace) != namespace:
            raise InvalidInput("A compartment has no derived items of its own.")

        def hold(spaces: Spaces, owner: Space) -> bool:
            name = name_beside(owner.name)
            derived = lock_beside(spaces, owner) if renew else spaces.lock_name(name)
            return bool(
                derived and lifecycle.hold(spaces.transaction, derived, run, seconds, renew)
            )

        return self._write(namespace, hold)

    def write_derived(self, namespace: Namespace, run: str, batch: DerivedBatch) -> bool:
        self.access.require_write()
        entries, width = make_entries([draft.content for draft in batch.add], self.encoder)

        def write(spaces: Spaces, owner: Space) -> bool:
            if not (derived := lock_beside(spaces, owner)):
                return False
            self._make_ready(spaces.transaction, derived, width if entries else None)
            return lifecycle.write(spaces, owner, derived, run, batch, entries)

        return self._write(namespace, write)

    def distilled(self, namespace: Namespace) -> list[str]:
        return self._read(derived_compartment(namespace), lifecycle.distilled) or []

    def drop_derived(self, namespace: Namespace) -> None:
        self._forget(derived_compartment(namespace), children=False)

    def read_state(
        self, namespace: Namespace, spans: Sequence[Span]
    ) -> list[list[tuple[bytes, bytes]]]:
        return self._read(namespace, state.read, spans) or [[] for _ in spans]

    def write_state(self, namespace: Namespace, batch: StateBatch) -> bool:
        return self._write(
            namespace, lambda spaces, own: state.write(spaces.transaction, own, batch)
        )

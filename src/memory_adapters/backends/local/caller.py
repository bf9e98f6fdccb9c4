"""What every part of the local backend needs: an engine, an encoder and transactions."""

import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, Self, TypeVar, cast

from memory_adapters.backends.embedders import choose_encoder
from memory_adapters.core import limits
from memory_adapters.core.namespaces import Namespace
from memory_adapters.core.records import Memory
from memory_adapters.core.validation import check_size
from memory_adapters.engine import registry
from memory_adapters.engine.derived import lifecycle
from memory_adapters.engine.embedding import encoders
from memory_adapters.engine.embedding.entries import Entry, make_entries
from memory_adapters.engine.embedding.interface import Encoder
from memory_adapters.engine.storage import Transaction
from memory_adapters.engine.tables import erasure, versions
from memory_adapters.engine.tables.access import Access, once
from memory_adapters.engine.tables.namespaces import Space, Spaces

_T = TypeVar("_T")


class Caller:
    """One caller's view of a shared engine."""

    def __init__(self, engine: registry.Engine, encoder: Encoder, access: Access) -> None:
        self.engine = engine
        self.encoder = encoder
        self.access = access
        registry.share(engine)
        self.close = weakref.finalize(self, registry.release, engine)

    @classmethod
    def open(
        cls, location: registry.Location, embedder: object, access: Access | None = None
    ) -> Self:
        """With no `access`, it works for the local tenant as the default principal."""
        access = access or Access()
        engine = registry.acquire(location, partial(choose_encoder, embedder))
        try:
            with engine.database.read(access.tenant) as transaction:
                built_with = encoders.read_built_with(transaction)
            return cls(engine, choose_encoder(embedder, built_with), access)
        finally:
            registry.release(engine)

    def acting_as(self, access: Access) -> Self:
        """Another view of the same engine, which stays open until it is closed itself."""
        return type(self)(self.engine, self.encoder, access)

    def for_tenant(self, tenant: str) -> Self:
        return self.acting_as(Access(tenant=tenant))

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
            lifecycle.follow(spaces)
            spaces.save_clocks()

    def _read(self, namespace: Namespace, read: Callable[..., _T], *arguments: Any) -> _T | None:
        """Call `read(transaction, space, *arguments)`, unless the namespace has no space yet."""
        with self._reading() as spaces:
            space = spaces.find(namespace)
            return read(spaces.transaction, space, *arguments) if space else None

    def _write(self, namespace: Namespace, work: Callable[[Spaces, Space], _T]) -> _T:
        with self._writing() as spaces:
            space = spaces.lock(namespace)
            return cast(_T, once(spaces.transaction, self.access, lambda: work(spaces, space)))

    def _restructure(self, work: Callable[[Spaces], list[Space]]) -> None:
        """Run work that drops whole spaces and returns them."""
        with self._writing(exclusive=True) as spaces:
            once(spaces.transaction, self.access, lambda: self.engine.indexes.discard(work(spaces)))

    def _prepare(self, memories: Sequence[Memory]) -> tuple[list[tuple[Memory, Entry]], int]:
        """Check and embed before the transaction, so that no writer waits on the model."""
        self.access.require_write()
        check_size("A batch", len(memories), limits.MAX_BATCH_ITEMS, "items")
        signed = [versions.signed(memory, self.access) for memory in memories]
        entries, width = make_entries([memory.content for memory in signed], self.encoder)
        return list(zip(signed, entries, strict=True)), width

    def _add(
        self, transaction: Transaction, space: Space, items: list[tuple[Memory, Entry]], width: int
    ) -> list[tuple[str, int, int]]:
        self._make_ready(transaction, space, width if items else None)
        return versions.add(transaction, space, self.access, items)

    def _make_ready(self, transaction: Transaction, space: Space, width: int | None) -> None:
        """Before adding vectors of this width, if any. Expired memories give up their keys."""
        if width is not None:
            encoders.record_or_require(transaction, self.encoder, width)
        erasure.purge_expired(transaction, space)

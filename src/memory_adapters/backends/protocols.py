"""What a backend does. `Backend` is public; the others are private until they have settled.

Backends are called from many threads at once. Each call is atomic.
"""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from memory_adapters.backends.messages import Change, NamespaceCount, Page, Span, StateBatch
from memory_adapters.names import Namespace
from memory_adapters.records import Filter, Hit, Memory, Query


@runtime_checkable
class Backend(Protocol):
    """The least that a store of memories does.

    One that keeps nothing of a memory but its text sets `text_only = True`, and the client then
    refuses what it would drop.
    """

    def add(self, memories: Sequence[Memory]) -> Sequence[Memory]:
        """Keep each memory in its namespace; return them as kept, in the same order."""

    def search(self, query: Query) -> Sequence[Hit]:
        """Return at most `top_k` hits, best first, from exactly the query's namespaces."""

    def forget(self, namespace: tuple[str, ...]) -> None:
        """Erase exactly this namespace."""


@runtime_checkable
class Records(Protocol):
    """Memories by id and by key. An id that is unknown, expired or elsewhere is `NotFound`."""

    def get(self, namespaces: Sequence[Namespace], ids: Sequence[str]) -> list[Memory]:
        """The current version of those that exist, are not deleted and have not expired."""

    def get_by_keys(self, namespace: Namespace, keys: Sequence[str]) -> list[Memory]:
        """As `get`, by key."""

    def page(self, namespace: Namespace, filter: Filter, deleted: bool, after: int) -> Page:
        """The next memories in the order in which they were first stored. Start at 0."""

    def count(self, namespace: Namespace) -> int: ...

    def history(self, namespace: Namespace, id: str) -> list[Memory]: ...

    def update(self, namespace: Namespace, id: str, change: Change) -> Memory: ...

    def set_deleted(self, namespace: Namespace, ids: Sequence[str], deleted: bool) -> None: ...

    def erase(self, namespace: Namespace, ids: Sequence[str]) -> None: ...

    def replace(
        self, namespace: Namespace, memories: Sequence[Memory], keys: Sequence[str]
    ) -> None:
        """Remove what is under `keys` and these memories' keys, history too; then add them."""

    def renew(self, namespace: Namespace, memories: Sequence[Memory]) -> None:
        """Give each memory that still exists the `expires_at` that it has here; no new version."""

    def forget_tree(self, namespace: Namespace) -> None:
        """Erase this namespace and those below it."""

    def purge(self, namespace: Namespace) -> None:
        """Erase what has expired."""

    def alias(self, namespace: Namespace, user_id: str) -> None: ...

    def namespaces(self, prefix: Namespace) -> list[NamespaceCount]:
        """The namespaces within reach that hold anything, sorted. An empty prefix means all."""


@runtime_checkable
class State(Protocol):
    """Ordered byte keys within a namespace, for checkpoints, chat history and counters."""

    def read_state(
        self, namespace: Namespace, spans: Sequence[Span]
    ) -> list[list[tuple[bytes, bytes]]]:
        """The keys and values of each span, all from one snapshot."""

    def write_state(self, namespace: Namespace, batch: StateBatch) -> bool:
        """Apply the whole batch; or nothing of it, and return False, if an expectation fails."""

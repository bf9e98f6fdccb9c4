"""What a backend does. `Backend` is public; the others are private until they have settled.

Backends are called from many threads at once. Each call is atomic. A new method
needs a row in the table in `backends/http/operations.py`.
"""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from memory_adapters.core.fields import Flag, Label, NamespaceField
from memory_adapters.core.namespaces import Namespace
from memory_adapters.core.records import Decision, Filter, Hit, Memory, Query
from memory_adapters.protocols.blocks import BlockQuery, Candidate
from memory_adapters.protocols.export import History, HistoryPage
from memory_adapters.protocols.messages import (
    Change,
    Citations,
    Cursor,
    DecisionPage,
    DerivedBatch,
    Id,
    ItemSearch,
    Labels,
    LeaseSeconds,
    Memories,
    NamespaceCount,
    Namespaces,
    Page,
    Spans,
    StateBatch,
)


class Transfer(Protocol):
    """Export and import."""

    def parts(self, namespace: NamespaceField | None) -> list[Namespace]:
        """This namespace, those below it and their compartments. None means all within reach."""

    def dump(self, namespace: NamespaceField, after: Cursor) -> HistoryPage:
        """The next memories with all their versions, the deleted ones too. Start at 0."""

    def check_load(self, namespace: NamespaceField, ids: Labels, keys: Labels) -> None:
        """Refuse as `load` would for memories with these ids and keys, and change nothing."""

    def load(self, namespace: NamespaceField, memories: Sequence[History]) -> None:
        """Add these versions as the caller's own, with no authority.

        They join the memory here that has their key or, with no key, their id.
        """


@runtime_checkable
class Backend(Protocol):
    """The three methods that your own storage needs, to be passed as `Client(backend=...)`.

    They are called from many threads at once. A backend that keeps nothing of a memory but its text
    sets `text_only = True`, and the client then refuses details that would be lost.
    `memory_adapters.testing.check_backend` tests an implementation.
    """

    def add(self, memories: Sequence[Memory]) -> Sequence[Memory]:
        """Store all of the memories, or none.

        Args:
            memories: Each goes into its own `namespace`.

        Returns:
            The memories as stored, with their ids, in the same order.
        """

    def search(self, query: Query) -> Sequence[Hit]:
        """Find the memories that bear on a text.

        Args:
            query: The text, the namespaces to search and the filters to apply.

        Returns:
            At most `top_k` hits, best first, from exactly the query's namespaces.
        """

    def forget(self, namespace: tuple[str, ...]) -> None:
        """Erase a namespace's memories for good.

        Args:
            namespace: Exactly this one. Those below it stay.
        """


class Derived(Protocol):
    """Derived items, which are read as the memories of a compartment."""

    def hold_derived(
        self, namespace: NamespaceField, run: Id, seconds: LeaseSeconds, renew: Flag
    ) -> bool:
        """Become the only run that may write, for so long; 0 lets go. False if another is.

        A renewal fails once the run has lost its hold, as it does to `forget`.
        """

    def write_derived(self, namespace: NamespaceField, run: Id, batch: DerivedBatch) -> bool:
        """Apply all of it; or nothing, if the run has lost its hold or a source has changed."""

    def distilled(self, namespace: NamespaceField) -> list[str]:
        """The ids of the turns that have been read, and need not be read again."""

    def drop_derived(self, namespace: NamespaceField) -> None:
        """Erase every derived item, and the record of what was read."""


@runtime_checkable
class Records(Transfer, Derived, Protocol):
    """Memories by id and by key. An id that is unknown, expired or elsewhere is `NotFound`."""

    def needs(self, query: BlockQuery) -> list[Candidate]:
        """The memories for a prompt's block, the most worthwhile first."""

    def standing_facts(self, namespaces: Namespaces) -> list[Hit]:
        """The constraints, preferences and rules that were stated, the surest first."""

    def get(self, namespaces: Namespaces, ids: Labels) -> list[Memory]:
        """The current version of those that exist, are not deleted and have not expired."""

    def get_by_keys(self, namespace: NamespaceField, keys: Labels) -> list[Memory]:
        """As `get`, by key."""

    def page(
        self,
        namespace: NamespaceField,
        filter: Filter,
        deleted: Flag,
        after: Cursor,
        newest_first: Flag = False,
        end: Cursor = 0,
    ) -> Page:
        """The next memories in the order first stored, or the reverse. Start at 0."""

    def search_items(self, namespace: NamespaceField, search: ItemSearch) -> list[Hit]:
        """Search the LangGraph store items that this compartment holds."""

    def item_namespaces(
        self, namespace: NamespaceField, prefix: Sequence[str]
    ) -> list[tuple[str, ...]]:
        """The namespaces of those items that lie under a prefix, in any order."""

    def count(self, namespace: NamespaceField) -> int: ...

    def history(self, namespace: NamespaceField, id: Label) -> list[Memory]: ...

    def update(self, namespace: NamespaceField, id: Label, change: Change) -> Memory: ...

    def set_deleted(self, namespace: NamespaceField, ids: Labels, deleted: Flag) -> None: ...

    def erase(self, namespace: NamespaceField, ids: Labels) -> None: ...

    def replace(self, namespace: NamespaceField, memories: Memories, keys: Labels) -> None:
        """Remove what is under `keys` and these memories' keys, history too; then add them."""

    def renew(self, namespace: NamespaceField, memories: Memories) -> None:
        """Give each memory that still exists the `expires_at` that it has here; no new version."""

    def forget_tree(self, namespace: NamespaceField) -> None:
        """Erase this namespace and those below it."""

    def forget_session(self, namespace: NamespaceField, sessions: Labels, clear: Spans) -> None:
        """Erase the versions that were stored with one of these sessions, and this state."""

    def purge(self, namespace: NamespaceField) -> None:
        """Erase what has expired."""

    def alias(self, namespace: NamespaceField, user_id: Label) -> None: ...

    def namespaces(self, prefix: NamespaceField) -> list[NamespaceCount]:
        """The namespaces within reach that hold anything, sorted. An empty prefix means all."""

    def authorize(self, namespaces: Namespaces, action: Label, cited: Citations) -> Decision:
        """Decide on memories from any of the namespaces, and record it in the first one's trace."""

    def decisions(
        self, namespaces: Namespaces, after: Cursor, newest_first: Flag = False, end: Cursor = 0
    ) -> DecisionPage:
        """The first namespace's trace, with the text that these namespaces hold. Start at 0."""


@runtime_checkable
class State(Protocol):
    """Ordered byte keys within a namespace, for checkpoints, chat history and counters."""

    def read_state(
        self, namespace: NamespaceField, spans: Spans
    ) -> list[list[tuple[bytes, bytes]]]:
        """The keys and values of each span, all from one snapshot."""

    def write_state(self, namespace: NamespaceField, batch: StateBatch) -> bool:
        """Apply the whole batch; or nothing of it, and return False, if an expectation fails."""

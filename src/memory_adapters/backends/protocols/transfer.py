"""The private protocol for export and import."""

from collections.abc import Sequence
from typing import Protocol

from memory_adapters.backends.exported import History, HistoryPage
from memory_adapters.backends.messages import Cursor, Labels
from memory_adapters.fields import NamespaceField
from memory_adapters.names import Namespace


class Transfer(Protocol):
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

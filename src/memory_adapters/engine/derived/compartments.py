"""Finds the compartment that holds a namespace's derived items, and keeps its lists of ids."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from memory_adapters.core.derivation import derived_compartment
from memory_adapters.core.namespaces import Namespace
from memory_adapters.engine.storage import Transaction
from memory_adapters.engine.tables import state
from memory_adapters.engine.tables.namespaces import Space, Spaces, decode_name, encode_name
from memory_adapters.protocols.messages import Span, StateBatch


def name_beside(name: bytes) -> bytes:
    return encode_name(derived_compartment(decode_name(name)))


def find_with_derived(spaces: Spaces, namespaces: Iterable[Namespace]) -> list[Space]:
    """The namespaces' spaces and then those of their derived items, in one statement."""
    names = list(map(spaces.resolve, namespaces))
    names = [*dict.fromkeys([*names, *map(name_beside, names)])]
    return sorted(spaces.select("name IN (...)", names), key=lambda space: names.index(space.name))


def lock_beside(spaces: Spaces, owner: Space) -> Space | None:
    """Lock the owner's compartment, if it has one. Every writer has locked the owner first."""
    name = name_beside(owner.name)
    return spaces.lock_name(name) if spaces.select("name = ?", name) else None


@dataclass(frozen=True)
class Marks:
    """Lists of ids in a compartment's state. They hold no text, and move with an alias."""

    prefix: bytes
    """Ends in the version of the encoding: words with spaces between."""

    def read(
        self, transaction: Transaction, space: Space, ids: Iterable[str] | None = None
    ) -> dict[str, list[str]]:
        """The marks that exist for these ids, or all."""
        if ids is None:
            spans = [Span.under(self.prefix)]
        else:
            spans = [Span.of(self.prefix + id.encode()) for id in ids]
        return {
            key.removeprefix(self.prefix).decode(): value.decode().split()
            for pairs in state.read(transaction, space, spans)
            for key, value in pairs
        }

    def write(
        self, transaction: Transaction, space: Space, marks: Mapping[str, Iterable[str] | None]
    ) -> None:
        """None removes a mark."""
        puts = [
            (self.prefix + id.encode(), None if words is None else " ".join(words).encode())
            for id, words in marks.items()
        ]
        state.write(transaction, space, StateBatch(put=puts))


CITED_BY = Marks(b"cited1/")
"""For a turn, the items that rest on it."""
READ_AS = Marks(b"read1/")
"""For a turn that was read, its version then and the items that stand for it."""
HELD_UNTIL = Marks(b"held1/")
"""For the run that may write, the end of its lease."""

"""What an import did."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

Progress = Callable[[int, int | None], None]
"""Gets the number of records done, and their total if that is known."""


@dataclass(frozen=True, kw_only=True)
class ImportReport:
    """After a dry run, what the import would have done."""

    format: str
    """What the file was read as."""
    added: int
    """The memories that are new or gained a version. A LangGraph store's items count too."""
    already_there: int
    state_added: int
    """The pieces of chat histories, checkpoints and counters."""
    restored: bool
    """Whether a whole database came back, with its authority, keys, aliases and trace."""
    notes: tuple[str, ...]
    """What was left out or assumed, and how often."""


class Notes(Counter[str]):
    def add(self, note: str, times: int = 1) -> None:
        if times:
            self[note] += times

    def sentences(self) -> tuple[str, ...]:
        return tuple(f"{note}: {times:,}." for note, times in self.items())

"""What an import tells its user: the report, its notes, and the place of a fault."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from memory_adapters.errors import InvalidInput

Progress = Callable[[int, int | None], None] | None
"""Gets the number of records done, and their total if that is known."""

NOT_SPEECH = "System, tool, hidden and textless messages left out"
PARTS_LEFT_OUT = "Messages stored without their images, files, tool calls, reasoning or markup"


@dataclass(frozen=True, kw_only=True)
class ImportReport:
    """What an import did or, after a dry run, would have done."""

    format: str
    """What the file was read as: "export", "json", "csv" or "text"."""
    added: int
    """The memories that are new or gained a version. A LangGraph store's items count too."""
    already_there: int
    """The memories that the namespace held before."""
    state_added: int
    """The new pieces of chat histories, checkpoints and counters."""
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


@contextmanager
def at_place(place: str) -> Iterator[None]:
    """Make an error say where in the file it arose."""
    try:
        yield
    except InvalidInput as error:
        raise InvalidInput(f"{place}: {error}") from None

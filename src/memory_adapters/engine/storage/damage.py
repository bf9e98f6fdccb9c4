"""Tells the errors of a caller's own code, run within a transaction, from a database's damage."""

from collections.abc import Iterator
from contextlib import contextmanager

from memory_adapters.engine.storage.forks import fork_gate
from memory_adapters.errors import BackendUnavailable, MemoryAdaptersError

UNREADABLE = (ValueError, TypeError, LookupError, AttributeError, OverflowError)
"""What decoding a damaged value raises. SQLite keeps no checksums, so it cannot tell by itself."""
_CALLBACK_NOTE = "The database was left as it was."


@contextmanager
def calling_back() -> Iterator[None]:
    """Enter it around an embedder or a `progress`, which may fork or raise anything."""
    try:
        with fork_gate.held_open():
            yield
    except Exception as error:
        error.add_note(_CALLBACK_NOTE)
        raise


def is_from_callback(error: Exception) -> bool:
    return _CALLBACK_NOTE in getattr(error, "__notes__", ())


@contextmanager
def reporting_damage(name: str) -> Iterator[None]:
    try:
        yield
    except UNREADABLE as error:
        if isinstance(error, MemoryAdaptersError) or is_from_callback(error):
            raise
        raise BackendUnavailable(
            f"Something in the database {name} could not be read ({type(error).__name__}), so it "
            "may be damaged. `memory-adapters check` will tell."
        ) from error

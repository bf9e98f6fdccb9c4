"""What happens when a database hands back values that the engine never wrote."""

from collections.abc import Iterator
from contextlib import contextmanager

from memory_adapters.errors import BackendUnavailable, MemoryAdaptersError

UNREADABLE = (ValueError, TypeError, LookupError, AttributeError, OverflowError)
"""What decoding such a value raises. SQLite keeps no checksums, so it cannot tell by itself."""


@contextmanager
def reporting_damage(name: str) -> Iterator[None]:
    try:
        yield
    except MemoryAdaptersError:
        raise
    except UNREADABLE as error:
        raise BackendUnavailable(
            f"Something in the database {name} could not be read ({type(error).__name__}), so it "
            "may be damaged. `memory-adapters check` will tell."
        ) from error

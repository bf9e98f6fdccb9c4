"""Makes an error say where in the file it arose."""

from collections.abc import Iterator
from contextlib import contextmanager

from memory_adapters.errors import InvalidInput


@contextmanager
def at_place(place: str) -> Iterator[None]:
    try:
        yield
    except InvalidInput as error:
        raise InvalidInput(f"{place}: {error}") from None

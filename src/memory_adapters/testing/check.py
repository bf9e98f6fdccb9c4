"""What a check is, and what it is written with."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Literal
from unittest import SkipTest
from uuid import uuid4

from memory_adapters.backends.connection import Connection
from memory_adapters.client.client import Client
from memory_adapters.protocols.backend import Backend

Need = Literal["text", "details", "records", "state"]


class Users:
    """Makes clients whose user ids start with a random text, so that they start empty."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self.made: list[Client] = []
        self._prefix = uuid4().hex

    def id(self, name: str) -> str:
        return self._prefix + name

    def __call__(self, name: str, *below: str, also: tuple[str, ...] = ()) -> Client:
        namespace, readable = (self.id(name), *below), [self.id(other) for other in also]
        self.made.append(Client(backend=self.backend, namespace=namespace, also=readable))
        return self.made[-1]


@dataclass(frozen=True)
class Check:
    """Call it with a backend. It raises `unittest.SkipTest` if the backend has no such part."""

    need: Need
    body: Callable[[Users], None]

    def __str__(self) -> str:
        return self.body.__name__

    def __call__(self, backend: Backend) -> None:
        link = Connection(backend, owned=False)
        has = {"details": not link.text_only, "records": link.has_records, "state": link.has_state}
        if not has.get(self.need, True):
            raise SkipTest(f"{link.name} keeps no {self.need}.")
        users = Users(backend)
        try:
            self.body(users)
        finally:
            for client in users.made:
                client.forget()


def check(need: Need) -> Callable[[Callable[[Users], None]], Check]:
    return partial(Check, need)


def expect(found: object, wanted: object) -> None:
    # Not an assert statement, which `python -O` would remove.
    if found != wanted:
        raise AssertionError(f"Expected {wanted!r:.300}, found {found!r:.300}")


@contextmanager
def expect_error(kind: type[Exception]) -> Iterator[None]:
    try:
        yield
    except kind:
        return
    raise AssertionError(f"Expected {kind.__name__}")

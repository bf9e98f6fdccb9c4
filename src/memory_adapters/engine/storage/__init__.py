"""The seam between the engine and a database.

The engine writes one portable SQL with `?` placeholders. A database supplies the schema,
transactions and locks, and turns its driver's errors into ours.
"""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol, TypeVar

from memory_adapters.errors import Unsupported

FORMAT_VERSION = 1

_Item = TypeVar("_Item")


class Transaction(Protocol):
    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        """Run one statement and return its rows as tuples, with binary columns as bytes."""

    def execute_many(self, sql: str, rows: Sequence[Sequence[Any]]) -> None: ...

    def insert_many(self, sql: str, rows: Sequence[Sequence[Any]]) -> list[int]:
        """Run an INSERT that ends in `RETURNING id` for each row, and return the ids in order."""

    def lock_rows(self, sql: str, parameters: Sequence[Any]) -> list[Any]:
        """Run a SELECT on one table, and keep other writers off its rows until the commit."""

    def write_for(self, tenant: str) -> None:
        """In the operator's transaction: the rows inserted from now on are this tenant's."""

    def renew(self) -> None:
        """Move a reading transaction on to a fresh snapshot."""


class Database(Protocol):
    """`tenant=None` is the operator, who works across tenants."""

    def read(self, tenant: str | None) -> AbstractContextManager[Transaction]:
        """A snapshot that holds every write committed before it."""

    def write(
        self, tenant: str | None, *, exclusive: bool = False
    ) -> AbstractContextManager[Transaction]:
        """A transaction that is on disk when it ends, or rolled back if it raises.

        Writers may run side by side; they queue on a namespace by locking its row in `spaces`.
        An exclusive one runs alone within its tenant, and the operator's within the database.
        """

    def scrub(self) -> None:
        """Remove the traces that committed deletions left in logs and free space."""

    def find_damage(self) -> list[str]:
        """What is wrong below the tables, in pages and indexes. Changes nothing."""

    def rest(self) -> None:
        """No client is open. Let go of what is cheap to take again on the next use."""

    def wake(self) -> bool:
        """A client opens. Return False if the data may have been swapped since `rest`."""

    def close(self) -> None: ...


def check_format(found: int, location: str) -> None:
    if found > FORMAT_VERSION:
        raise Unsupported(
            f"{location} has format version {found}, and this version of memory_adapters reads "
            f"up to {FORMAT_VERSION}. Upgrade memory_adapters; the database was left untouched."
        )


def in_groups(values: Sequence[_Item]) -> Iterator[tuple[str, Sequence[_Item]]]:
    """Yield the placeholders and the values for `IN (...)`, in groups that any driver takes."""
    for start in range(0, len(values), 500):
        group = values[start : start + 500]
        yield ",".join("?" * len(group)), group

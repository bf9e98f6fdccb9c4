"""The seam between the engine and a database.

The engine writes one portable SQL with `?` placeholders. A database supplies the schema,
transactions and locks, and turns its driver's errors into ours.
"""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Protocol, TypeVar

from memory_adapters.errors import BackendUnavailable, Unsupported

FORMAT_VERSION = 3
UPGRADE_WAIT_SECONDS = 6 * 3600
"""How long a worker waits for another's upgrade, which may have to embed every memory."""

_Item = TypeVar("_Item")


class Transaction(Protocol):
    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        """Run one statement and return its rows as tuples, with binary columns as bytes."""

    def execute_many(self, sql: str, rows: Sequence[Sequence[Any]]) -> None: ...

    def insert_many(self, sql: str, rows: Sequence[Sequence[Any]]) -> list[int]:
        """Run an INSERT for each row, and return the new rows' `id`s in order."""

    def lock_rows(self, sql: str, parameters: Sequence[Any]) -> list[Any]:
        """Run a SELECT on one table, and keep other writers off its rows until the commit."""

    def write_for(self, tenant: str) -> None:
        """In the operator's transaction: the rows inserted from now on are this tenant's."""

    def renew(self) -> None:
        """Move a reading transaction on to a fresh snapshot."""

    def require_compaction(self) -> None:
        """Bodies were rewritten, which leaves copies of their text for `scrub` to remove."""


class Database(Protocol):
    """`tenant=None` is the operator, who works across tenants."""

    name: str
    """For messages. It holds no password."""

    def read(self, tenant: str | None) -> AbstractContextManager[Transaction]:
        """A snapshot that holds every write committed before it."""

    def write(
        self, tenant: str | None, *, exclusive: bool = False
    ) -> AbstractContextManager[Transaction]:
        """A transaction that is on disk when it ends, or rolled back if it raises.

        Writers may run side by side; they queue on a namespace by locking its row in `spaces`.
        An exclusive one runs alone within its tenant, and the operator's within the database.
        """

    def upgrade(self) -> AbstractContextManager[tuple[Transaction, int]]:
        """An exclusive transaction in which the due scripts have run, and the format it found."""

    def scrub(self) -> None:
        """Remove the traces that committed deletions left in logs and free space."""

    def find_damage(self) -> list[str]:
        """What is wrong below the tables, in pages and indexes. Changes nothing."""

    def rest(self) -> None:
        """No client is open. Let go of what is cheap to take again on the next use."""

    def wake(self) -> int:
        """A client opens. Create the schema if there is none, and return its format."""

    def close(self) -> None: ...


def refuse_newer_format(found: int, location: str) -> None:
    if found > FORMAT_VERSION:
        raise Unsupported(
            f"{location} has format version {found}, and this version of memory_adapters reads "
            f"up to {FORMAT_VERSION}. Upgrade memory_adapters; the database was left untouched."
        )


def require_current_format(found: int, location: str) -> None:
    """Each transaction asks, since another process may upgrade or restore the database."""
    refuse_newer_format(found, location)
    if found < FORMAT_VERSION:
        raise BackendUnavailable(
            f"{location} has gone back to format version {found}, as a restore would do. "
            "Open a new client, which upgrades it."
        )


def due_scripts(found: int, dialect: str) -> Iterator[str]:
    for number in range(found + 1, FORMAT_VERSION + 1):
        yield (Path(__file__).parent / f"migrations/{number}.{dialect}.sql").read_text("utf-8")


def in_groups(values: Sequence[_Item]) -> Iterator[tuple[str, Sequence[_Item]]]:
    """Yield the placeholders and the values for `IN (...)`, in groups that any driver takes."""
    for start in range(0, len(values), 500):
        group = values[start : start + 500]
        yield ",".join("?" * len(group)), group


def execute(transaction: Transaction, sql: str, *parameters: Any) -> list[Any]:
    """Run a statement. If it has `IN (...)`, its last parameter is that list, of any length."""
    if "(...)" not in sql:
        return transaction.execute(sql, parameters)
    *single, values = parameters
    return [
        row
        for marks, group in in_groups(values)
        for row in transaction.execute(sql.replace("...", marks), (*single, *group))
    ]

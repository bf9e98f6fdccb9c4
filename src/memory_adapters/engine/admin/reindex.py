"""Derives every memory's entry again, with the same embedder or another."""

from collections.abc import Callable, Sequence

from memory_adapters.engine.embedding import encoders
from memory_adapters.engine.embedding.entries import make_entries
from memory_adapters.engine.embedding.interface import Encoder
from memory_adapters.engine.storage import Database, Transaction
from memory_adapters.engine.tables import rows
from memory_adapters.engine.tables.namespaces import SPACE_COLUMNS, Space, new_epoch

_VERSIONS_AT_ONCE = 200

Progress = Callable[[int, int], None]
"""Called with the number done and the total."""


def reindex(database: Database, encoder: Encoder, progress: Progress | None = None) -> int:
    """Return the number of versions. One transaction: readers go on, and writers wait."""
    done = 0
    with database.write(None, exclusive=True) as transaction:
        transaction.execute("DELETE FROM settings WHERE name = 'embedder'")
        total = transaction.execute("SELECT count(*) FROM memories")[0][0]
        for tenant, space in each_space(transaction):
            transaction.write_for(tenant)
            after, last = space.numbers
            next_ones = f"number > ? AND number <= ? ORDER BY number LIMIT {_VERSIONS_AT_ONCE}"
            while stored := rows.select_stored(transaction, space, next_ones, after, last):
                derive_again(transaction, space, stored, encoder)
                after, done = stored[-1].row.number, done + len(stored)
                if progress:
                    progress(done, total)
            start_epoch(transaction, space)
    database.scrub()
    return done


def each_space(transaction: Transaction) -> list[tuple[str, Space]]:
    """Every tenant's namespaces, each with its tenant, in the operator's transaction."""
    found = transaction.execute(f"SELECT tenant, {SPACE_COLUMNS} FROM spaces ORDER BY id")
    return [(tenant, Space(*columns)) for tenant, *columns in found]


def derive_again(
    transaction: Transaction, space: Space, stored: Sequence[rows.Stored], encoder: Encoder
) -> None:
    """Indexes do not notice this until `start_epoch`."""
    memories = [each.memory for each in stored]
    entries, width = make_entries([memory.content for memory in memories], encoder)
    encoders.record_or_require(transaction, encoder, width)
    # Bodies are never changed in place: each row is written again with a new one.
    rows.drop_rows(transaction, [each.row for each in stored])
    bodies = rows.insert_bodies(transaction, list(zip(memories, entries, strict=True)))
    rows.insert_versions(
        transaction,
        [each.row._replace(body=new) for each, new in zip(stored, bodies, strict=True)],
    )


def start_epoch(transaction: Transaction, space: Space) -> None:
    """Make every process build its index of this namespace anew."""
    transaction.execute("UPDATE spaces SET epoch = ? WHERE id = ?", (new_epoch(), space.id))

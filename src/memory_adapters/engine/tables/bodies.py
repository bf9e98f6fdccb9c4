"""Derives the stored search entries again from their texts."""

from collections.abc import Callable, Sequence

from memory_adapters.engine.embedding import encoders
from memory_adapters.engine.embedding.entries import Entry, make_entries
from memory_adapters.engine.embedding.interface import Encoder, WordsOnly
from memory_adapters.engine.storage import Transaction, execute
from memory_adapters.engine.storage.guards import calling_back
from memory_adapters.engine.tables import stamps

ROWS_AT_ONCE = 200

Progress = Callable[[int, int], None]
"""Called with the number done and the total."""


def derive_all_again(
    transaction: Transaction, encoder: Encoder | None, progress: Progress | None
) -> int:
    """Return the number of versions, of every tenant. With no encoder, the vectors are kept."""
    ids = [id for (id,) in transaction.execute("SELECT body FROM memories ORDER BY body")]
    derive_again(transaction, ids, encoder, progress)
    stamps.disown_indexes(transaction)
    return len(ids)


def derive_again(
    transaction: Transaction,
    ids: Sequence[int],
    encoder: Encoder | None,
    progress: Progress | None = None,
) -> None:
    """Rewrite these bodies. Indexes do not notice it until `stamps.disown_indexes`."""
    columns = [name for name in Entry._fields if encoder or name != "vectors"]
    update = f"UPDATE bodies SET {', '.join(f'{name} = ?' for name in columns)} WHERE id = ?"
    for start in range(0, len(ids), ROWS_AT_ONCE):
        group = ids[start : start + ROWS_AT_ONCE]
        found = execute(transaction, "SELECT id, content FROM bodies WHERE id IN (...)", group)
        # A damaged text stops a reindex. It must not stop an upgrade, or nothing would open.
        texts = [content.decode(errors="strict" if encoder else "replace") for _, content in found]
        with calling_back():
            entries, width = make_entries(texts, encoder or WordsOnly())
        if encoder and entries:
            encoders.record_or_require(transaction, encoder, width)
        values = ([getattr(entry, name) for name in columns] for entry in entries)
        transaction.execute_many(
            update, [(*own, id) for own, (id, _) in zip(values, found, strict=True)]
        )
        if progress:
            with calling_back():
                progress(start + len(group), len(ids))
    if ids:
        transaction.require_compaction()

"""Work on a whole database, for whoever operates it."""

import os
from collections.abc import Callable
from contextlib import closing


def reindex(
    backend: str | os.PathLike[str] | None = None,
    embedder: object = None,
    *,
    progress: Callable[[int, int], None] | None = None,
) -> int:
    """Embed every memory of every tenant again, all or nothing. Writers wait; readers go on.

    Args:
        backend: A SQLite file or a PostgreSQL URL. The default is that of `Client`.
        embedder: The new embedder, as `Client` takes it. With none, the database keeps its own.
        progress: Called with the number done and the total. If it raises, nothing is changed.

    Returns:
        The number of versions embedded.

    Raises:
        InvalidInput: The backend or the embedder cannot be used.
        BackendUnavailable: The database or the embedder failed.
    """
    from memory_adapters.backends.embedders import choose_encoder
    from memory_adapters.backends.local import LocalBackend
    from memory_adapters.backends.locations import database_location
    from memory_adapters.engine.tables.bodies import derive_all_again

    with closing(LocalBackend.open(database_location(backend), embedder)) as local:
        # A model that is named runs as its publisher says, even where 0.1.0 ran it otherwise.
        encoder = local.encoder if embedder is None else choose_encoder(embedder)
        with local.engine.database.write(None, exclusive=True) as transaction:
            transaction.execute("DELETE FROM settings WHERE name = 'embedder'")
            done = derive_all_again(transaction, encoder, progress)
        local.engine.database.scrub()
        return done

"""Work on a whole database, for whoever operates it."""

import os
from collections.abc import Callable


def reindex(
    backend: str | os.PathLike[str] | None = None,
    embedder: object = None,
    *,
    progress: Callable[[int, int], None] | None = None,
) -> int:
    """Embed every memory again, all or nothing, and return the number of versions embedded.

    With no `embedder`, the database keeps its own. `progress` gets the number done and the total.
    """
    from memory_adapters.backends.local import LocalBackend
    from memory_adapters.backends.locations import database_location
    from memory_adapters.engine.admin import reindex

    local = LocalBackend.open(database_location(backend), embedder)
    try:
        return reindex.reindex(local.engine.database, local.encoder, progress)
    finally:
        local.close()

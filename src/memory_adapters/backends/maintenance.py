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
    from memory_adapters.engine.embedding.encoders import open_encoder

    local = LocalBackend.open(database_location(backend), embedder)
    try:
        # A model that is named runs as its publisher says, even where 0.1.0 ran it otherwise.
        encoder = local.encoder if embedder is None else open_encoder(embedder)
        return reindex.reindex(local.engine.database, encoder, progress)
    finally:
        local.close()

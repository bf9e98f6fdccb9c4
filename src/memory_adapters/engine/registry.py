"""One engine for each database in a process, however many clients name it."""

import os
import threading
from collections import OrderedDict
from pathlib import Path

from memory_adapters.core.extras import require_extra
from memory_adapters.engine.embedding.encoders import ChooseEncoder, own_encoder
from memory_adapters.engine.index.cache import IndexCache
from memory_adapters.engine.storage import FORMAT_VERSION, Database
from memory_adapters.engine.storage.sqlite import ReadOnlyCopy, SqliteDatabase
from memory_adapters.engine.storage.sqlite_files import is_writable
from memory_adapters.engine.tables.migrations import migrate

Location = Path | str | None
"""A SQLite file, a PostgreSQL URL, or None for a new database in memory."""

_MAX_RESTING = 4


class Engine:
    """A database and the indexes built from it. Each `acquire` is matched by a `release`."""

    def __init__(self, location: Location, database: Database | None = None) -> None:
        self.location = location
        self.indexes = IndexCache()
        self.database = database or _open_database(location)
        self.users = 0
        self.has_advised_multilingual = False


def _open_database(location: Location) -> Database:
    if not isinstance(location, str):
        return SqliteDatabase(location)
    require_extra("postgres", "psycopg")
    from memory_adapters.engine.storage.postgres import PostgresDatabase

    return PostgresDatabase(location)


_engines: dict[Location, Engine] = {}
# Engines with no client keep their indexes for a while, so that a client per request is cheap.
_resting: OrderedDict[Location, Engine] = OrderedDict()
# Re-entrant, because the garbage collector may release an engine at any moment.
_lock = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_lock._at_fork_reinit)  # type: ignore[attr-defined]


def acquire(location: Location, choose_encoder: ChooseEncoder = own_encoder) -> Engine:
    """Open the database, and upgrade it if it has an earlier format."""
    with _lock:
        engine = _engines.get(location) or _resting.pop(location, None) or Engine(location)
        share(engine)
        if location is not None:
            _engines[location] = engine
    try:
        if engine.database.wake() < FORMAT_VERSION:
            if isinstance(location, Path) and not is_writable(location):
                original, engine = engine, Engine(location, ReadOnlyCopy(location))
                share(engine)
                release(original)
            migrate(engine.database, choose_encoder)
    except BaseException:
        release(engine)
        raise
    return engine


def share(engine: Engine) -> None:
    """Count one more user of an engine that already has one."""
    with _lock:
        engine.users += 1


def release(engine: Engine) -> None:
    with _lock:
        engine.users -= 1
        if engine.users:
            return
        if _engines.get(engine.location) is not engine:  # It lived in memory alone.
            engine.database.close()
            return
        engine.database.rest()
        _resting[engine.location] = _engines.pop(engine.location)
        if len(_resting) > _MAX_RESTING:
            _resting.popitem(last=False)[1].database.close()

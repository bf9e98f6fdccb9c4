"""One engine for each database in a process, however many clients name it."""

import os
import threading
from collections import OrderedDict
from pathlib import Path

from memory_adapters.core.extras import require_extra
from memory_adapters.engine.index.cache import IndexCache
from memory_adapters.engine.storage import Database
from memory_adapters.engine.storage.sqlite import SqliteDatabase

Location = Path | str | None
"""A SQLite file, a PostgreSQL URL, or None for a new database in memory."""

_MAX_RESTING = 4


class Engine:
    """A database and the indexes built from it. Each `acquire` is matched by a `release`."""

    def __init__(self, location: Location) -> None:
        self.location = location
        self.indexes = IndexCache()
        self.database = _open_database(location, self.indexes)
        self.users = 0


def _open_database(location: Location, indexes: IndexCache) -> Database:
    if not isinstance(location, str):
        return SqliteDatabase(location)
    require_extra("postgres", "psycopg")
    from memory_adapters.engine.storage.postgres import PostgresDatabase

    return PostgresDatabase(location, on_swap=indexes.clear)


_engines: dict[Location, Engine] = {}
# Engines with no client keep their indexes for a while, so that a client per request is cheap.
_resting: OrderedDict[Location, Engine] = OrderedDict()
# Re-entrant, because the garbage collector may release an engine at any moment.
_lock = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_lock._at_fork_reinit)  # type: ignore[attr-defined]


def acquire(location: Location) -> Engine:
    with _lock:
        engine = _engines.get(location) or _resting.pop(location, None) or Engine(location)
        share(engine)
        if location is not None:
            _engines[location] = engine
    try:
        if not engine.database.wake():
            engine.indexes.clear()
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
        if engine.location is None:
            engine.database.close()
            return
        engine.database.rest()
        _resting[engine.location] = _engines.pop(engine.location)
        if len(_resting) > _MAX_RESTING:
            _resting.popitem(last=False)[1].database.close()

"""Keeps one process's checkpoint from overlapping another's commit.

Before 3.51.3, SQLite can lose a commit that restarts the log just as a checkpoint begins: the
"WAL-reset bug", sqlite.org/wal.html#walresetbug. Its own write lock does not prevent that, since
the checkpoint after a commit runs without it, and so does any other that finds it taken.

The lock is on the log, which exists while a connection is open. SQLite locks the other two files
itself, and closing a descriptor of either would drop those locks.
"""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from memory_adapters.errors import BackendUnavailable

_descriptors: set[int] = set()

if sys.platform == "win32":
    import msvcrt

    def _try_lock(descriptor: int) -> None:
        os.lseek(descriptor, 2**40, os.SEEK_SET)  # A lock here bars access, so it is past the end.
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)

else:
    import fcntl

    def _try_lock(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)

    def _close_in_child() -> None:
        while _descriptors:  # Or the lock would last for as long as the child does.
            os.close(_descriptors.pop())

    os.register_at_fork(after_in_child=_close_in_child)


@contextmanager
def log_locked(path: Path, seconds: float) -> Iterator[None]:
    """Hold it around every statement that may commit or checkpoint."""
    started = time.monotonic()
    try:
        descriptor = os.open(f"{path}-wal", os.O_RDONLY)
    except OSError as error:
        raise BackendUnavailable(
            f"The log of the database {path} cannot be opened ({error.strerror}); it was deleted, "
            "or its folder is read-only."
        ) from error
    _descriptors.add(descriptor)
    try:
        while True:
            try:
                _try_lock(descriptor)
                break
            except OSError as error:
                waited = time.monotonic() - started
                if waited > seconds or not isinstance(error, BlockingIOError | PermissionError):
                    raise BackendUnavailable(
                        f"The database {path} is locked by another process ({error.strerror})."
                    ) from error
                time.sleep(min(0.001 + waited / 20, 0.02))
        yield
    finally:
        _descriptors.discard(descriptor)
        os.close(descriptor)

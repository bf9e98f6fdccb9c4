"""A SQLite database as the file system sees it: its files, and our own lock on its log.

Before 3.51.3, SQLite can lose a commit that restarts the log just as a checkpoint begins: the
"WAL-reset bug", sqlite.org/wal.html#walresetbug. Its own write lock does not prevent that, since
the checkpoint after a commit runs without it, and so does any other that finds it taken.

So our lock keeps checkpoints and commits apart. It is on the log, because SQLite locks the other
two files itself, and closing a descriptor of either would drop those locks.
"""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from memory_adapters.errors import BackendUnavailable, InvalidInput


def not_ours(name: Path | str) -> InvalidInput:
    return InvalidInput(
        f"{name} is not a memory_adapters database, or its header is damaged; it was left as it is."
    )


def inode_of(path: Path | None) -> int:
    """It is 0 where no file can be reached."""
    try:
        return os.stat(path).st_ino if path else 0
    except OSError:
        return 0


def prepare_file(path: Path) -> bool:
    """Make it ready for SQLite to open, and return whether it can be written."""
    if os.path.isdir(path):
        raise InvalidInput(f"{path} is a folder; name a database file, such as memory.db.")
    if not os.path.exists(path):
        _create(path)
    elif path.stat().st_size == 1:  # SQLite reads that as empty, and would overwrite it.
        raise not_ours(path)
    if not is_writable(path):
        return False
    # Reading a read-only file leaves these behind with its mode, and they would keep it read-only.
    for side in (f"{path}-wal", f"{path}-shm"):
        if not is_writable(side):
            with suppress(OSError):  # It is absent or another's; SQLite says so if that matters.
                os.chmod(side, path.stat().st_mode & 0o777)
    return True


def _create(path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):
            path.touch(mode=0o600, exist_ok=False)
    except OSError as error:
        raise BackendUnavailable(f"{path} cannot be created: {error.strerror}.") from error


def is_writable(path: Path | str) -> bool:
    return os.access(path, os.W_OK, effective_ids=os.access in os.supports_effective_ids)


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

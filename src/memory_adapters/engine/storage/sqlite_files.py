"""A SQLite database as the file system sees it."""

import os
from contextlib import suppress
from pathlib import Path

from memory_adapters.errors import BackendUnavailable, InvalidInput


def not_ours(name: Path | str) -> InvalidInput:
    return InvalidInput(
        f"{name} is not a memory_adapters database, or its header is damaged; it was left as it is."
    )


def inode_of(path: Path | None) -> int:
    return path.stat().st_ino if path and os.path.exists(path) else 0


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

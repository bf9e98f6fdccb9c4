"""A short log of the rows last removed from a space, so that an index need not look for them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from memory_adapters.engine.storage import Transaction

# Stored, oldest first. A removal that does not fit pushes the oldest out.
_REMOVAL = np.dtype([("clock", "<i8"), ("number", "<i8")])
MAX_LOGGED = 64


def _read(transaction: Transaction, space_id: int) -> bytes:
    return transaction.execute("SELECT removals FROM spaces WHERE id = ?", (space_id,))[0][0] or b""


def log_removals(
    transaction: Transaction, space_id: int, clock: int, numbers: Sequence[int]
) -> None:
    new = np.array([(clock, number) for number in numbers[-MAX_LOGGED:]], _REMOVAL).tobytes()
    log = (_read(transaction, space_id) + new)[-MAX_LOGGED * _REMOVAL.itemsize :]
    transaction.execute("UPDATE spaces SET removals = ? WHERE id = ?", (log, space_id))


def removed_since(transaction: Transaction, space_id: int, clock: int) -> NDArray[np.int64] | None:
    """The numbers of the rows removed after that moment, or None if the log may lack some."""
    log = np.frombuffer(_read(transaction, space_id), _REMOVAL)
    later = log["number"][log["clock"] > clock]
    return later if 0 < len(later) < MAX_LOGGED else None

"""Lets an index tell, from the database alone, whether it was built from this database's past.

After a restore or a failover, a namespace's clock goes through the same values again with other
memories. So each commit also gives the namespace a random stamp, and its earlier stamps are kept.
"""

import secrets

from memory_adapters.engine.storage import Transaction

CHANGES_KEPT = 20_000
"""An index that is further behind than this may have to be built anew."""
_ONE_IN_THIS_MANY_TIDIES = 256


def new_stamp() -> int:
    return secrets.randbits(62)


def keep(transaction: Transaction, first: int, clock: int, stamp: int) -> None:
    """Record the state that a commit leaves behind. `first` is the namespace's least clock."""
    transaction.execute(
        "INSERT INTO stamps (clock, stamp) VALUES (?, ?) ON CONFLICT DO NOTHING", (clock, stamp)
    )
    if stamp % _ONE_IN_THIS_MANY_TIDIES == 0:
        drop(transaction, first, clock - CHANGES_KEPT)


def drop(transaction: Transaction, first: int, last: int) -> None:
    transaction.execute("DELETE FROM stamps WHERE clock BETWEEN ? AND ?", (first, last))


def is_in_the_past(transaction: Transaction, clock: int, stamp: int) -> bool:
    return transaction.execute("SELECT stamp FROM stamps WHERE clock = ?", (clock,)) == [(stamp,)]


def disown_indexes(transaction: Transaction) -> None:
    """Make every process build all its indexes anew. Needs the operator's transaction."""
    transaction.execute("DELETE FROM stamps")
    transaction.execute("UPDATE spaces SET stamp = ?", (new_stamp(),))

"""Brings a database of an earlier format up to date, in one transaction.

Format N is reached by storage/migrations/N.sqlite.sql or N.postgres.sql, and by its line in STEPS.
"""

import json
import logging
from contextlib import suppress
from enum import IntEnum

from memory_adapters.core.store_items import labels_of
from memory_adapters.engine.embedding import encoders
from memory_adapters.engine.storage import FORMAT_VERSION, Database, Transaction, in_groups
from memory_adapters.engine.tables import bodies, rows

_log = logging.getLogger("memory_adapters")


class Derives(IntEnum):
    """What a step has to derive again from each text."""

    NOTHING = 0
    WORDS = 1
    WORDS_AND_VECTORS = 2


STEPS = {2: Derives.WORDS, 3: Derives.NOTHING}


def migrate(database: Database, choose_encoder: encoders.ChooseEncoder) -> None:
    """Run the steps that are due. Only a step that embeds again needs an encoder."""
    with database.upgrade() as (transaction, found):
        if found == FORMAT_VERSION:  # Another worker did it while this one waited.
            return
        _log.warning("Upgrading %s from format %d to %d.", database.name, found, FORMAT_VERSION)
        # The tables have their latest shape by now, so several steps share one pass.
        derives = max(STEPS[number + 1] for number in range(found, FORMAT_VERSION))
        encoder = None
        if derives == Derives.WORDS_AND_VECTORS:
            encoder = choose_encoder(encoders.read_built_with(transaction))
        if derives:
            bodies.derive_all_again(transaction, encoder, _show_progress)
        if found < 3:
            _index_store_items(transaction)
    database.scrub()


def _index_store_items(transaction: Transaction) -> None:
    select = f"SELECT number, details FROM {rows.WITH_BODIES} WHERE number IN "
    keyed = transaction.execute("SELECT number FROM memories WHERE key_hash IS NOT NULL")
    for marks, group in in_groups([number for (number,) in keyed]):
        paths = []
        for number, details in transaction.execute(f"{select}({marks})", group):
            with suppress(ValueError):  # A damaged row must not keep the rest from opening.
                if (labels := labels_of(json.loads(details).get("metadata", {}))) is not None:
                    paths.append((rows.item_path(labels), number))
        transaction.execute_many("UPDATE memories SET item_path = ? WHERE number = ?", paths)


def _show_progress(done: int, total: int) -> None:
    if done * 10 // total > (done - bodies.ROWS_AT_ONCE) * 10 // total or done == total:
        _log.warning("Upgraded %d of %d memories.", done, total)

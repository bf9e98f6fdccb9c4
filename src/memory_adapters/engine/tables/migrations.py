"""Brings a database of an earlier format up to date, in one transaction.

Format N is reached by storage/migrations/N.sqlite.sql or N.postgres.sql, and by its line in STEPS.
"""

import logging
from enum import IntEnum

from memory_adapters.engine.embedding import encoders
from memory_adapters.engine.storage import FORMAT_VERSION, Database
from memory_adapters.engine.tables import bodies

_log = logging.getLogger("memory_adapters")


class Derives(IntEnum):
    """What a step has to derive again from each text."""

    NOTHING = 0
    WORDS = 1
    WORDS_AND_VECTORS = 2


STEPS = {2: Derives.WORDS}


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
    database.scrub()


def _show_progress(done: int, total: int) -> None:
    if done * 10 // total > (done - bodies.ROWS_AT_ONCE) * 10 // total or done == total:
        _log.warning("Upgraded %d of %d memories.", done, total)

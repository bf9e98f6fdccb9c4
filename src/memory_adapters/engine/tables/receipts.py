"""Makes a retried request harmless, by keeping what it did in the transaction that did it."""

import hashlib
import json
from collections.abc import Callable
from typing import Any

from memory_adapters.core.clock import now_micros
from memory_adapters.engine.storage import Transaction
from memory_adapters.engine.tables.access import Access

KEPT_SECONDS = 24 * 3600
_ONE_IN_THIS_MANY_TIDIES = 256


def once(transaction: Transaction, access: Access, work: Callable[[], Any]) -> Any:
    """Do the work, unless this request already has. Its result must be JSON with no stored text."""
    if access.request_id is None:
        return work()
    identity = json.dumps([access.credential, access.request_id]).encode()
    receipt = access.tenant, hashlib.blake2b(identity, digest_size=16).digest()
    now, this_one = now_micros(), "WHERE tenant = ? AND request = ?"
    # A retry that overtakes the first attempt waits on this insert until that has ended.
    transaction.execute(
        "INSERT INTO receipts (tenant, request, at) VALUES (?, ?, ?) ON CONFLICT DO NOTHING",
        (*receipt, now),
    )
    for (earlier,) in transaction.execute(f"SELECT outcome FROM receipts {this_one}", receipt):
        if earlier is not None:
            return json.loads(earlier)
    outcome = work()
    transaction.execute(
        f"UPDATE receipts SET outcome = ? {this_one}", (json.dumps(outcome), *receipt)
    )
    if int.from_bytes(receipt[1]) % _ONE_IN_THIS_MANY_TIDIES == 0:
        transaction.execute(
            "DELETE FROM receipts WHERE tenant = ? AND at < ?",
            (access.tenant, now - KEPT_SECONDS * 1_000_000),
        )
    return outcome

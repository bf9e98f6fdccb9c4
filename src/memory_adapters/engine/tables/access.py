"""On whose behalf the engine works, and the receipts that make their retried request harmless."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

from memory_adapters.core.authority import Principal
from memory_adapters.core.clock import now_micros
from memory_adapters.core.namespaces import Namespace, check_segment, is_within, owner_of
from memory_adapters.core.validation import check_text
from memory_adapters.engine.storage import Transaction
from memory_adapters.errors import NotAuthorized

LOCAL_TENANT = ""
_RECEIPT_SECONDS = 24 * 3600
_TIDY_ONE_TIME_IN = 256


def check_tenant(value: object) -> str:
    return check_segment(check_text(value, "tenant", 128), "tenant")


@dataclass(frozen=True, kw_only=True)
class Access:
    tenant: str = LOCAL_TENANT
    principal: Principal | None = None
    namespaces: tuple[Namespace, ...] | None = None
    """The namespaces that may be used, each with those below it. None is all of the tenant's."""
    read_only: bool = False
    credential: str | None = None
    """The id of the key in use. Memories keep it, so that its authority can be withdrawn."""
    request_id: str | None = None
    """An idempotency key: a second write with it changes nothing and gives the first's result."""

    @classmethod
    def of_tenant(cls, tenant: str | None) -> Self:
        return cls() if tenant is None else cls(tenant=check_tenant(tenant))

    @property
    def name(self) -> str | None:
        return self.principal.name if self.principal else None

    def reaches(self, namespace: Namespace) -> bool:
        return self.namespaces is None or any(is_within(namespace, own) for own in self.namespaces)

    def require_reach(self, namespace: Namespace, asked_as: Namespace) -> None:
        if not self.reaches(namespace):
            raise NotAuthorized(f"This key may not use the namespace {owner_of(asked_as)!r}.")

    def require_write(self) -> None:
        if self.read_only:
            raise NotAuthorized("This key is read-only.")


def once(transaction: Transaction, access: Access, work: Callable[[], Any]) -> Any:
    """Do the work, unless this request was seen before. The receipt keeps its result.

    That result must be JSON, and hold no stored text.
    """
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
    if int.from_bytes(receipt[1]) % _TIDY_ONE_TIME_IN == 0:
        transaction.execute(
            "DELETE FROM receipts WHERE tenant = ? AND at < ?",
            (access.tenant, now - _RECEIPT_SECONDS * 1_000_000),
        )
    return outcome

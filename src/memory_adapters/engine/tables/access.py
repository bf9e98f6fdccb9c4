"""On whose behalf the engine works."""

from dataclasses import dataclass
from typing import Self

from memory_adapters.core.authority import Principal
from memory_adapters.core.namespaces import Namespace, check_segment, is_within, owner_of
from memory_adapters.core.validation import check_text
from memory_adapters.errors import NotAuthorized

LOCAL_TENANT = ""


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

"""The server's keys. A database holds only their hashes."""

import hashlib
import hmac
import json
import re
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from memory_adapters.backends.http.wire import KEY_PREFIX
from memory_adapters.backends.locations import database_location
from memory_adapters.core.authority import Principal
from memory_adapters.core.clock import from_micros, now_micros
from memory_adapters.core.namespaces import Namespace, check_namespace
from memory_adapters.engine import registry
from memory_adapters.engine.storage import Database
from memory_adapters.engine.tables.access import Access, check_tenant
from memory_adapters.errors import InvalidInput, NotFound

_ID = "[0-9a-f]{16}"
_KEY = re.compile(f"{KEY_PREFIX}({_ID})_[0-9a-f]{{64}}")
_COLUMNS = (
    "id, tenant, secret_hash, name, namespaces, read_only, grants, created, revoked, withdrawn"
)


@dataclass(frozen=True, kw_only=True)
class Key:
    """What is known of a key, which is all but the key itself."""

    id: str
    tenant: str
    principal: Principal
    namespaces: tuple[Namespace, ...] | None
    read_only: bool
    created: datetime | None
    revoked: datetime | None
    withdrawn: bool
    secret_hash: bytes = field(repr=False)

    def opens_with(self, secret: str) -> bool:
        return hmac.compare_digest(self.secret_hash, _hash(secret))

    def access(self, request_id: str | None = None) -> Access:
        return Access(
            tenant=self.tenant,
            principal=self.principal,
            namespaces=self.namespaces,
            read_only=self.read_only,
            credential=self.id,
            request_id=request_id,
        )


def id_in(secret: str) -> str | None:
    """The public id within a key; None if the text is not shaped like one."""
    match = _KEY.fullmatch(secret)
    return match[1] if match else None


def _hash(secret: str) -> bytes:
    # A key holds 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode()).digest()


def _key_from(row: Any) -> Key:
    id, tenant, secret_hash, name, namespaces, read_only, grants, created, revoked, withdrawn = row
    return Key(
        id=id,
        tenant=tenant,
        principal=Principal(name, json.loads(grants)),
        namespaces=None if namespaces is None else tuple(map(tuple, json.loads(namespaces))),
        read_only=bool(read_only),
        created=from_micros(created),
        revoked=None if revoked is None else from_micros(revoked),
        withdrawn=bool(withdrawn),
        secret_hash=secret_hash,
    )


class Keys:
    """The keys of all tenants in one database."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def create(
        self,
        tenant: str,
        *,
        name: str | None = None,
        namespaces: Iterable[str | Iterable[str]] | None = None,
        read_only: bool = False,
        grants: Iterable[str] = (),
    ) -> str:
        """Return a new key, which cannot be read again. With no `namespaces` it reaches all."""
        id, tenant = secrets.token_hex(8), check_tenant(tenant)
        secret = f"{KEY_PREFIX}{id}_{secrets.token_hex(32)}"
        principal = Principal(id if name is None else name, grants)
        if "\0" in principal.name:
            raise InvalidInput("A key's name holds a NUL character.")
        reach = None
        if namespaces is not None:
            reach = json.dumps([check_namespace(each, "A key's namespace") for each in namespaces])
        row = (
            *(id, tenant, _hash(secret), principal.name, reach, int(read_only)),
            *(json.dumps(sorted(principal.grants)), now_micros()),
        )
        with self._database.write(None) as transaction:
            transaction.write_for(tenant)
            transaction.execute(
                f"INSERT INTO api_keys ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, NULL, 0)", row
            )
        return secret

    def find(self, id: str) -> Key | None:
        found = self._select("WHERE id = ?", id)
        return found[0] if found else None

    def list(self, tenant: str | None = None) -> list[Key]:
        """Oldest first, with the revoked ones."""
        if tenant is None:
            return [*self._select("")]
        return [*self._select("WHERE tenant = ?", check_tenant(tenant))]

    def revoke(self, id_or_key: str, *, withdraw: bool = False) -> Key:
        """With `withdraw`, what the key wrote also stops carrying authority."""
        id = id_in(id_or_key.strip()) or id_or_key.strip()
        if not re.fullmatch(_ID, id):  # Not quoted, as it may be most of a key.
            raise InvalidInput("That is neither a key nor a key's id; `keys list` shows the ids.")
        with self._database.write(None) as transaction:
            rows = transaction.execute(
                "UPDATE api_keys SET revoked = coalesce(revoked, ?)"
                f"{', withdrawn = 1' if withdraw else ''} WHERE id = ? RETURNING {_COLUMNS}",
                (now_micros(), id),
            )
        if not rows:
            raise NotFound(f"This database has no key with the id {id}.")
        return _key_from(rows[0])

    def _select(self, condition: str, *parameters: str) -> tuple[Key, ...]:
        with self._database.read(None) as transaction:
            rows = transaction.execute(
                f"SELECT {_COLUMNS} FROM api_keys {condition} ORDER BY created, id", parameters
            )
        return tuple(map(_key_from, rows))


def lasting_location(backend: object) -> Path | str:
    location = database_location(backend)
    if location is None:
        raise InvalidInput("A server and its keys need a file or PostgreSQL, not :memory:.")
    return location


@contextmanager
def open_keys(backend: object) -> Iterator[Keys]:
    engine = registry.acquire(lasting_location(backend))
    try:
        yield Keys(engine.database)
    finally:
        registry.release(engine)

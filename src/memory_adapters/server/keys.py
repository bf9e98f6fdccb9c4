"""Creates, finds and revokes the server's keys. A database holds only their hashes."""

import hashlib
import hmac
import re
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from memory_adapters.backends.http.wire import KEY_PREFIX
from memory_adapters.backends.locations import database_location
from memory_adapters.core.authority import Principal
from memory_adapters.core.namespaces import check_namespace
from memory_adapters.engine import registry
from memory_adapters.engine.storage import Database
from memory_adapters.engine.tables import keys
from memory_adapters.engine.tables.access import Access, check_tenant
from memory_adapters.errors import InvalidInput, NotFound
from memory_adapters.protocols.export import KeyLine

_ID = "[0-9a-f]{16}"
_KEY = re.compile(f"{KEY_PREFIX}({_ID})_[0-9a-f]{{64}}")


class Key(KeyLine):
    """Everything about a key but its secret."""

    @property
    def principal(self) -> Principal:
        return Principal(self.name, self.grants)

    def matches(self, secret: str) -> bool:
        return hmac.compare_digest(self.secret_hash, _hash(secret))

    def access(self, request_id: str | None = None) -> Access:
        return Access(
            tenant=self.tenant,
            principal=self.principal,
            namespaces=None if self.namespaces is None else tuple(self.namespaces),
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
        id = secrets.token_hex(8)
        secret = f"{KEY_PREFIX}{id}_{secrets.token_hex(32)}"
        principal = Principal(id if name is None else name, grants)
        if "\0" in principal.name:
            raise InvalidInput("A key's name holds a NUL character.")
        if namespaces is not None:
            namespaces = [check_namespace(each, "A key's namespace") for each in namespaces]
        key = KeyLine(
            id=id,
            tenant=check_tenant(tenant),
            secret_hash=_hash(secret),
            name=principal.name,
            namespaces=namespaces,
            read_only=read_only,
            grants=principal.grants,
            created=datetime.now(UTC),
            revoked=None,
            withdrawn=False,
        )
        with self._database.write(None) as transaction:
            transaction.write_for(key.tenant)
            keys.insert(transaction, key)
        return secret

    def find(self, id: str) -> Key | None:
        return next(iter(self._select(id=id)), None)

    def revoke(self, id_or_key: str, *, withdraw: bool = False) -> Key:
        """With `withdraw`, what the key wrote also stops carrying authority."""
        id = id_in(id_or_key.strip()) or id_or_key.strip()
        if not re.fullmatch(_ID, id):  # The message does not quote it: it may be most of a key.
            raise InvalidInput("That is neither a key nor a key's id; `keys list` shows the ids.")
        with self._database.write(None) as transaction:
            keys.revoke(transaction, id, withdraw=withdraw)
        if (key := self.find(id)) is None:
            raise NotFound(f"This database has no key with the id {id}.")
        return key

    def _select(self, **equal: str) -> list[Key]:
        with self._database.read(None) as transaction:
            return [Key.model_construct(**dict(key)) for key in keys.select(transaction, **equal)]

    def list(self, tenant: str | None = None) -> list[Key]:
        """Oldest first, with the revoked ones."""
        return self._select() if tenant is None else self._select(tenant=check_tenant(tenant))


def durable_location(backend: object) -> Path | str:
    location = database_location(backend)
    if location is None:
        raise InvalidInput("A server and its keys need a file or PostgreSQL, not :memory:.")
    return location


@contextmanager
def open_keys(backend: object) -> Iterator[Keys]:
    engine = registry.acquire(durable_location(backend))
    try:
        yield Keys(engine.database)
    finally:
        registry.release(engine)

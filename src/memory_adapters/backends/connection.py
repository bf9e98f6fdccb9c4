"""Opens the backend that a client's arguments name, and says what it can do."""

import math
import os
import warnings
import weakref
from collections.abc import Hashable
from functools import partial
from pathlib import Path
from typing import Any, cast

from memory_adapters.backends.locations import configured_url, database_location, is_http
from memory_adapters.backends.plain import PlainBackend
from memory_adapters.core.authority import Principal
from memory_adapters.core.namespaces import Namespace
from memory_adapters.core.validation import check_label, wrong_type
from memory_adapters.errors import InvalidInput, Unsupported
from memory_adapters.protocols.backend import Backend, Records, State

# A server gives up on a lock after this long, so a write is settled by then one way or the other.
_SERVER_PATIENCE_SECONDS = 30.0


class Connection:
    """A backend, shared by a client and its copies. The last to let go closes it."""

    def __init__(self, backend: Backend, *, owned: bool) -> None:
        self.name = type(backend).__name__
        self.has_records = isinstance(backend, Records)
        self.has_state = isinstance(backend, State)
        self.text_only = bool(getattr(backend, "text_only", False))
        self.place: Hashable = id(backend)
        """The same for all connections to one database or server."""
        self._given = backend
        self._backend: Backend | None = backend if self.has_records else PlainBackend(backend)
        self._reopening: tuple[Any, ...] = partial(Connection, owned=False), (backend,)
        if owned and (close := getattr(backend, "close", None)):
            weakref.finalize(self, close)

    @property
    def is_open(self) -> bool:
        return self._backend is not None

    @property
    def backend(self) -> Backend:
        return cast(Backend, self._backend)

    def records(self, need: str) -> Records:
        self.require(self.has_records, need)
        return cast(Records, self.backend)

    def state(self, need: str) -> State:
        self.require(self.has_state, need)
        return cast(State, self.backend if self.has_records else self._given)

    def sync(self, namespace: Namespace) -> None:
        if isinstance(self.backend, PlainBackend):
            self.backend.sync(namespace)
        else:
            self.records("sync").purge(namespace)

    def require(self, has: bool, need: str) -> None:
        if not has:
            raise Unsupported(
                f"{need} needs the local engine or our server; {self.name} only adds, searches "
                "and forgets."
            )

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds where the backend is, with its key, and opens it afresh."""
        return self._reopening


class _LocalConnection(Connection):
    """Opens its database when first used, so that a program can start while that is down."""

    def __init__(
        self, location: Path | str | None, principal: Principal | None, embedder: object
    ) -> None:
        self.name = "LocalBackend"
        self.has_records = self.has_state = True
        self.text_only = False
        self.place = location or id(self)
        self._backend = None
        self._arguments = location, principal, embedder

    @property
    def backend(self) -> Backend:
        if self._backend is None:
            from memory_adapters.backends.local import LocalBackend
            from memory_adapters.engine.tables.access import Access

            location, principal, embedder = self._arguments
            local = LocalBackend.open(location, embedder, Access(principal=principal))
            local.check_embedder()
            weakref.finalize(self, local.close)
            self._backend = self._backend or local
        return self._backend

    def __reduce__(self) -> tuple[Any, ...]:
        if self._arguments[0] is None:
            raise Unsupported("A database in memory cannot be pickled. Give the backend a path.")
        return type(self), self._arguments


def open_connection(
    api_key: str | None,
    backend: object,
    base_url: str | None,
    principal: Principal | None,
    embedder: object,
    timeout: float | None = None,
) -> Connection:
    if api_key is not None:
        check_label(api_key, "api_key")
    if principal is not None and not isinstance(principal, Principal):
        raise wrong_type("principal", "a Principal", principal)
    if backend is not None and base_url is not None:
        raise InvalidInput("Pass backend or base_url, not both.")
    is_configured = backend is None and base_url is None and configured_url() is not None
    if is_configured:
        backend = configured_url()

    is_hosted = backend is None and (api_key is not None or base_url is not None)
    if not (is_hosted or is_http(backend) or isinstance(backend, Backend)):
        if api_key is not None and not is_configured:
            warnings.warn(
                "A local database takes no api_key. If that was a user's id, pass it as user_id=.",
                stacklevel=3,
            )
        return _LocalConnection(database_location(backend), principal, embedder)

    for name, value in (("principal", principal), ("embedder", embedder)):
        if value is not None:
            raise Unsupported(
                f"{name}= is for a local database. A server has its own embedder, and takes the "
                "principal from the key."
            )
    if isinstance(backend, Backend):
        return Connection(backend, owned=False)
    if is_hosted:
        return _open_http(base_url, api_key, True, timeout)
    api_key = api_key or (os.environ.get("MEMORY_ADAPTERS_API_KEY") if is_configured else None)
    return _open_http(str(backend), api_key, False, timeout)


def _open_http(
    url: str | None, api_key: str | None, hosted: bool, timeout: float | None
) -> Connection:
    from memory_adapters.backends.http.becomer import BecomerBackend
    from memory_adapters.backends.http.remote import RemoteBackend

    deadline = timeout + _SERVER_PATIENCE_SECONDS if timeout and timeout < math.inf else None
    backend: Backend = (
        BecomerBackend(api_key, url, deadline=deadline)
        if hosted
        else RemoteBackend(str(url), api_key, deadline=deadline)
    )
    connection = Connection(backend, owned=True)
    connection.place = url or "hosted"
    connection._reopening = _open_http, (url, api_key, hosted, timeout)
    return connection

"""Opens the backend that a client's arguments name, and says what it can do."""

import os
import warnings
import weakref
from typing import TYPE_CHECKING

from memory_adapters.backends.locations import configured_url, database_location, is_http
from memory_adapters.backends.plain import PlainBackend
from memory_adapters.core.authority import Principal
from memory_adapters.core.namespaces import Namespace
from memory_adapters.core.validation import check_label, wrong_type
from memory_adapters.errors import InvalidInput, Unsupported
from memory_adapters.protocols.backend import Backend, Records, State

if TYPE_CHECKING:
    from memory_adapters.backends.local import LocalBackend


class Connection:
    """An open backend, shared by a client and its copies. The last to let go closes it."""

    def __init__(self, backend: Backend, *, owned: bool) -> None:
        self.name = type(backend).__name__
        self._records = backend if isinstance(backend, Records) else None
        self._state = backend if isinstance(backend, State) else None
        self.backend: Backend = backend if self._records else PlainBackend(backend)
        self.text_only = bool(getattr(backend, "text_only", False))
        if owned and (close := getattr(backend, "close", None)):
            weakref.finalize(self, close)

    @property
    def has_records(self) -> bool:
        return self._records is not None

    @property
    def has_state(self) -> bool:
        return self._state is not None

    def records(self, need: str) -> Records:
        if self._records is None:
            raise self._lacks(need)
        return self._records

    def state(self, need: str) -> State:
        if self._state is None:
            raise self._lacks(need)
        return self._state

    def sync(self, namespace: Namespace) -> None:
        if self._records:
            self._records.purge(namespace)
        elif isinstance(self.backend, PlainBackend):
            self.backend.sync(namespace)

    def _lacks(self, need: str) -> Unsupported:
        return Unsupported(
            f"{need} needs the local engine or our server; {self.name} only adds, searches and "
            "forgets."
        )


def open_connection(
    api_key: str | None,
    backend: object,
    base_url: str | None,
    principal: Principal | None,
    embedder: object,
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
        return Connection(_open_local(backend, principal, embedder), owned=True)

    for name, value in (("principal", principal), ("embedder", embedder)):
        if value is not None:
            raise Unsupported(
                f"{name}= is for a local database. A server has its own embedder, and takes the "
                "principal from the key."
            )
    if isinstance(backend, Backend):
        return Connection(backend, owned=False)
    if is_hosted:
        return Connection(_open_hosted(api_key, base_url), owned=True)
    api_key = api_key or (os.environ.get("MEMORY_ADAPTERS_API_KEY") if is_configured else None)
    return Connection(_open_remote(str(backend), api_key), owned=True)


def _open_local(backend: object, principal: Principal | None, embedder: object) -> "LocalBackend":
    from memory_adapters.backends.local import LocalBackend
    from memory_adapters.engine.tables.access import Access

    local = LocalBackend.open(database_location(backend), embedder, Access(principal=principal))
    local.check_embedder()
    return local


def _open_hosted(api_key: str | None, base_url: str | None) -> Backend:
    from memory_adapters.backends.http.becomer import BecomerBackend

    return BecomerBackend(api_key, base_url)


def _open_remote(url: str, api_key: str | None) -> Backend:
    from memory_adapters.backends.http.remote import RemoteBackend

    return RemoteBackend(url, api_key)

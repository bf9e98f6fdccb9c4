"""Opens the backend that a client's arguments name, and says what it can do."""

import math
import os
import threading
import warnings
import weakref
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, cast

from memory_adapters.backends.locations import configured_url, database_location, is_http
from memory_adapters.core.authority import Principal
from memory_adapters.core.fields import Record
from memory_adapters.core.namespaces import Namespace
from memory_adapters.core.recent import Recent
from memory_adapters.core.records import Filter, Hit, Memory, Query, new_id
from memory_adapters.core.validation import check_label, wrong_type
from memory_adapters.errors import (
    BackendUnavailable,
    InvalidInput,
    MemoryAdaptersError,
    Unsupported,
)
from memory_adapters.protocols.backend import Backend, Records, State
from memory_adapters.protocols.messages import Span, StateBatch

_NEED_RECORDS = ("key", "expires_at", "action_scope", "as_of")
_BEYOND_TEXT = ("speaker", "at", "metadata", "importance", "now", "min_confidence")
_ARGUMENT_NAMES = {"expires_at": "ttl"}
_MAX_NAMESPACES_WITH_STATE = 10_000
_MAX_KEYS_KEPT = 1_000
# A server gives up on a lock after this long, so a write is settled by then one way or the other.
_SERVER_PATIENCE_SECONDS = 30.0
_state_lock = threading.Lock()


class PlainBackend:
    """Stands before a backend that has only the three public methods.

    It refuses what that backend would drop, and checks what it returns.
    """

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._name = type(backend).__name__
        self.text_only = bool(getattr(backend, "text_only", False))
        beyond_text = (*_BEYOND_TEXT, *Filter.model_fields) if self.text_only else ()
        self._refused = (*_NEED_RECORDS, *beyond_text)
        self._state: Recent[dict[bytes, bytes]] = Recent(_MAX_NAMESPACES_WITH_STATE)

    def add(self, memories: Sequence[Memory]) -> Sequence[Memory]:
        for memory in memories:
            self._refuse_what_it_lacks(memory)
        if not self.text_only:
            now = datetime.now(UTC)
            memories = [
                memory.model_copy(update={"id": new_id(), "at": memory.at or now})
                for memory in memories
            ]
        with self._our_errors():
            stored = list(self._backend.add(memories))
        if len(stored) != len(memories) or not all(isinstance(each, Memory) for each in stored):
            raise BackendUnavailable(f"{self._name}.add must return a Memory for each one given.")
        return stored

    def search(self, query: Query) -> Sequence[Hit]:
        self._refuse_what_it_lacks(query)
        if not query.text.strip():
            return []
        with self._our_errors():
            hits = list(self._backend.search(query))
        if not all(isinstance(hit, Hit) for hit in hits):
            raise BackendUnavailable(f"{self._name}.search must return Hit objects.")
        if any(hit.memory.namespace not in query.namespaces for hit in hits):
            raise BackendUnavailable(f"{self._name} returned a memory from another namespace.")
        if not all(query.admits(hit.memory) for hit in hits):
            raise Unsupported(f"{self._name} does not apply this search's filters.")
        least = query.min_confidence or 0
        confident = [hit for hit in hits if hit.confidence is None or hit.confidence >= least]
        return confident if query.include_pinned else confident[: query.top_k]

    def forget(self, namespace: Namespace) -> None:
        with self._our_errors():
            self._backend.forget(namespace)
        self._state[namespace] = {}

    def read_state(
        self, namespace: Namespace, spans: Sequence[Span]
    ) -> list[list[tuple[bytes, bytes]]]:
        """Just enough of `State`, kept in this process, to note which turns are saved."""
        pairs = (self._state.get(namespace) or {}).items()
        return [[pair for pair in pairs if pair[0].startswith(span.start)] for span in spans]

    def write_state(self, namespace: Namespace, batch: StateBatch) -> bool:
        with _state_lock:
            state = self._state.get(namespace) or {}
            if any(state.get(key) != value for key, value in batch.expect):
                return False
            new = {key: value for key, value in batch.put if value}
            old = [pair for pair in state.items() if pair[0] not in new][-_MAX_KEYS_KEPT:]
            self._state[namespace] = dict(old) | new
            return True

    def sync(self, namespace: Namespace) -> None:
        """Nothing expires here, but the hosted service has a route of this name."""
        if self.text_only and (sync := getattr(self._backend, "sync", None)):
            with self._our_errors():
                sync(namespace)

    def _refuse_what_it_lacks(self, record: Record) -> None:
        for name in self._refused:
            field, value = type(record).model_fields.get(name), getattr(record, name, None)
            drops_nothing = name == "min_confidence" and not value  # Any backend can do that.
            if (
                field
                and value != field.get_default(call_default_factory=True)
                and not drops_nothing
            ):
                raise Unsupported(f"{self._name} cannot honour {_ARGUMENT_NAMES.get(name, name)}=.")

    @contextmanager
    def _our_errors(self) -> Iterator[None]:
        try:
            yield
        except MemoryAdaptersError:
            raise
        except Exception as error:
            raise BackendUnavailable(f"{self._name} failed: {error!r}") from error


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
    if is_configured := backend is None and base_url is None and configured_url() is not None:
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

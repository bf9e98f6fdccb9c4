"""A client's scope: the one internal interface between a client and the rest of this package.

Adapters, pipelines and tools get it from `scope_of(client)`. It says which namespaces the client
uses and what its backend can do, and gives the private protocols bound to that namespace.
"""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Self, TypeVar, cast

from memory_adapters.backends.connection import Connection
from memory_adapters.core import limits
from memory_adapters.core.namespaces import (
    Namespace,
    check_full_namespace,
    compartment,
    task_segment,
    user_namespace,
)
from memory_adapters.core.records import Decision, Filter, Hit, Memory, Query
from memory_adapters.core.validation import without_surrogates
from memory_adapters.core.workers import wait_for_abandoned_writes, within
from memory_adapters.errors import InvalidInput
from memory_adapters.protocols.backend import Backend, Records, State
from memory_adapters.protocols.messages import DecisionPage, ItemSearch, Page, Span, StateBatch
from memory_adapters.protocols.transcripts import transcript_prefix

_Page = TypeVar("_Page", Page, DecisionPage)
_Found = TypeVar("_Found")
_READS = (
    "search", "get", "get_by_keys", "page", "count", "history", "namespaces", "decisions",
    "read_state", "dump", "parts", "search_items", "item_namespaces", "distilled", "check_load",
    "needs", "standing_facts",
)  # fmt: skip


class Task(NamedTuple):
    id: str
    role: str | None
    """None stands for the namespace that the task's roles share."""
    reads_shared: bool = False
    """Whether a role also reads the shared namespace."""


@dataclass(frozen=True)
class Scope:
    """A method's `need` names the feature that asks, for the error if the backend lacks it."""

    open_connection: Connection | None
    """None once the client is closed."""
    owner: Namespace
    """The user's namespace. A task's namespaces lie below it, and so change with it."""
    also: tuple[Namespace, ...] = ()
    task: Task | None = None
    timeout: float | None = None
    """Seconds that one call of the backend may take."""

    def __post_init__(self) -> None:
        _ = self.readable  # Refuses a bad task or role now, rather than at the first call.

    @cached_property
    def namespace(self) -> Namespace:
        """Where the client writes."""
        return self.owner if self.task is None else self._of_role(self.task, self.task.role)

    @cached_property
    def readable(self) -> tuple[Namespace, ...]:
        """Where the client searches, its own namespace first."""
        shared = [self._of_role(self.task, None)] if self.task and self.task.reads_shared else []
        return tuple(dict.fromkeys((self.namespace, *shared, *self.also)))

    def _of_role(self, task: Task, role: str | None) -> Namespace:
        segments = (*self.owner, task_segment(task.id, role))
        return check_full_namespace(segments, "The task's namespace")

    def for_user(self, user_id: str) -> Self:
        return replace(self, owner=user_namespace(user_id))

    def for_call(self, user_id: str | None) -> Self:
        """The scope of one call that may name a user, as BECOMER's methods do."""
        if user_id is None:
            return self
        if self.task is not None:
            raise InvalidInput(
                f"{self.namespace[-1]!r} has one fixed scope, and takes no user_id. "
                "Use for_user(id) for another user."
            )
        return self.for_user(user_id)

    def alone(self) -> Self:
        """The same namespace, reading no other."""
        return replace(self, owner=self.namespace, also=(), task=None)

    @property
    def connection(self) -> Connection:
        if self.open_connection is None:
            raise InvalidInput("This client is closed.")
        return self.open_connection

    @property
    def backend(self) -> Backend:
        return self._timed(lambda: self.connection.backend)

    def records(self, need: str) -> Records:
        self.connection.require(self.connection.has_records, need)
        return self._timed(lambda: self.connection.records(need))

    def _timed(self, find: Callable[[], _Found]) -> _Found:
        if self.timeout is None and self.connection.is_open:
            return find()
        return cast(_Found, _Timed(self, find))

    def within_timeout(self, work: Callable[[], _Found], *, writes: bool) -> _Found:
        return within(self.timeout, work, self.connection.place, writes=writes)

    def settle_writes(self) -> None:
        """Call this before erasing, so that no cancelled or timed-out write lands afterwards."""
        self.within_timeout(partial(wait_for_abandoned_writes, self.connection.place), writes=False)

    def state(self, need: str) -> "StateView":
        self.connection.require(self.connection.has_state, need)
        return StateView(self, self._timed(lambda: self.connection.state(need)))

    def bookkeeping(self) -> "StateView":
        """The namespace's state; or, for a backend with none, a stand-in kept in this process."""
        return StateView(self, cast(State, self.backend))

    def compartment(self, label: str, need: str) -> "CompartmentView":
        hidden = Scope(self.connection, compartment(self.namespace, label), timeout=self.timeout)
        return CompartmentView(hidden, need)

    def memories(self, filter: Filter, deleted: bool = False) -> Iterator[Memory]:
        read = partial(self.records("list").page, self.namespace, filter, deleted)
        return (memory for page in self._pages(read) for memory in page.memories)

    def decisions(self) -> Iterator[Decision]:
        read = partial(self.records("decisions").decisions, self.readable)
        return (each for page in self._pages(read) for each in page.decisions)

    def _pages(self, read: Callable[..., _Page]) -> Iterator[_Page]:
        """It is a method so that a listing holds the scope, which keeps the backend open."""
        yield (page := read(0))
        while page.after is not None:
            yield (page := read(page.after, end=page.end))


class _Timed:
    """Stands in for a backend: opens it if need be, and bounds each call by the scope's timeout."""

    def __init__(self, scope: Scope, find: Callable[[], object]) -> None:
        self._scope, self._find = scope, find

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name.startswith("_"):
            raise AttributeError(name)
        return lambda *args, **kwargs: self._scope.within_timeout(
            lambda: getattr(self._find(), name)(*args, **kwargs), writes=name not in _READS
        )


def state_key(*parts: str) -> bytes:
    """A key whose prefixes are whole parts. Each feature starts its keys with a part of its own."""
    return b"".join(part.encode(errors="surrogatepass") + b"\xff" for part in parts)


THREAD_NAMES = state_key("lg", "n")


def thread_prefixes(thread_id: str) -> tuple[bytes, bytes]:
    """The two prefixes of a LangGraph thread's keys: those of its names, and of its contents."""
    thread = hashlib.blake2b(thread_id.encode(errors="surrogatepass"), digest_size=16).digest()
    return THREAD_NAMES + thread, state_key("lg", "t") + thread


def thread_spans(thread_id: str) -> list[Span]:
    """All the keys of a LangGraph thread. Clearing them erases it, subgraphs and writes too."""
    return [Span.under(prefix) for prefix in thread_prefixes(thread_id)]


def session_label(session: object) -> str | None:
    """The `session` under which adapters save the turns of the conversation with this id."""
    text = "" if session is None else without_surrogates(str(session))
    return text.strip()[: limits.MAX_LABEL_CHARS] or None


LEDGERS = state_key("turns")


def ledger_prefix(label: str | None) -> bytes:
    """Where adapters record which turns of a session they have saved."""
    return LEDGERS + state_key(hashlib.blake2b(ascii(label).encode(), digest_size=16).hexdigest())


def session_spans(session: str) -> list[Span]:
    """All the state that any feature keeps for the conversation with this id."""
    prefixes = transcript_prefix(session), ledger_prefix(session_label(session))
    return [*map(Span.under, prefixes), *thread_spans(session)]


class StateView:
    """The ordered byte keys of one namespace."""

    def __init__(self, scope: Scope, state: State) -> None:
        self._scope = scope
        self._state = state

    def read(self, spans: Sequence[Span]) -> list[list[tuple[bytes, bytes]]]:
        return self._state.read_state(self._scope.namespace, spans)

    def get(self, key: bytes) -> bytes | None:
        return dict(self.read([Span.of(key)])[0]).get(key)

    def write(self, batch: StateBatch) -> bool:
        return self._state.write_state(self._scope.namespace, batch)


class CompartmentView:
    """Searchable, keyed items that belong to a namespace and that its `recall` never returns."""

    def __init__(self, scope: Scope, need: str) -> None:
        self._scope = scope
        self._records = scope.records(need)
        self.namespace = scope.namespace

    def get(self, keys: Sequence[str]) -> list[Memory]:
        return self._records.get_by_keys(self.namespace, keys)

    def each(self, filter: Filter, deleted: bool = False) -> Iterator[Memory]:
        return self._scope.memories(filter, deleted)

    def search(self, text: str, **options: Any) -> Sequence[Hit]:
        return self._scope.backend.search(Query(text=text, namespaces=(self.namespace,), **options))

    def search_items(self, search: ItemSearch) -> list[Hit]:
        return self._records.search_items(self.namespace, search)

    def item_namespaces(self, prefix: Sequence[str]) -> list[tuple[str, ...]]:
        return self._records.item_namespaces(self.namespace, prefix)

    def replace(self, memories: Sequence[Memory], remove_keys: Sequence[str] = ()) -> None:
        self._records.replace(self.namespace, memories, remove_keys)

    def renew(self, memories: Sequence[Memory]) -> None:
        self._records.renew(self.namespace, memories)

"""Stands between a client and a backend that has only the three public methods."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime

from memory_adapters.core.fields import Record
from memory_adapters.core.namespaces import Namespace
from memory_adapters.core.recent import Recent
from memory_adapters.core.records import Filter, Hit, Memory, Query, new_id
from memory_adapters.errors import BackendUnavailable, MemoryAdaptersError, Unsupported
from memory_adapters.protocols.backend import Backend
from memory_adapters.protocols.messages import Span, StateBatch

_NEED_RECORDS = ("key", "expires_at", "action_scope", "as_of")
_BEYOND_TEXT = ("speaker", "at", "metadata", "importance", "now", "min_confidence")
_ARGUMENT_NAMES = {"expires_at": "ttl"}
_MAX_NAMESPACES_WITH_STATE = 10_000
_MAX_KEYS_KEPT = 1_000
_state_lock = threading.Lock()


class PlainBackend:
    """Refuses what the backend would drop, and checks what it returns."""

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
            field = type(record).model_fields.get(name)
            if field is None or getattr(record, name) == field.get_default(
                call_default_factory=True
            ):
                continue
            if name == "min_confidence" and not getattr(record, name):
                continue  # Dropping nothing is within any backend's power.
            raise Unsupported(f"{self._name} cannot honour {_ARGUMENT_NAMES.get(name, name)}=.")

    @contextmanager
    def _our_errors(self) -> Iterator[None]:
        try:
            yield
        except MemoryAdaptersError:
            raise
        except Exception as error:
            raise BackendUnavailable(f"{self._name} failed: {error!r}") from error

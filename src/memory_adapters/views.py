"""The private protocols, bound to one client's namespace. Adapters and pipelines use these."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from memory_adapters.backends.link import Link
from memory_adapters.backends.messages import Span, StateBatch
from memory_adapters.backends.protocols import Records
from memory_adapters.names import Namespace
from memory_adapters.records import Decision, Filter, Hit, Memory, Query

_Item = TypeVar("_Item")


def state_key(*parts: str) -> bytes:
    """A key whose prefixes are whole parts. Each feature starts its keys with a part of its own."""
    return b"".join(part.encode(errors="surrogatepass") + b"\xff" for part in parts)


def _paged(
    link: Link, need: str, read: Callable[[Records, int], tuple[Sequence[_Item], int | None]]
) -> Iterator[_Item]:
    def items() -> Iterator[_Item]:
        after: int | None = 0
        while after is not None:
            page, after = read(link.records(need), after)
            yield from page

    link.records(need)  # Refuse now, and not at the first item.
    return items()


def each_memory(
    link: Link, namespace: Namespace, filter: Filter, deleted: bool = False
) -> Iterator[Memory]:
    def read(records: Records, after: int) -> tuple[list[Memory], int | None]:
        page = records.page(namespace, filter, deleted, after)
        return page.memories, page.after

    return _paged(link, "list", read)


def each_decision(link: Link, namespaces: Sequence[Namespace]) -> Iterator[Decision]:
    def read(records: Records, after: int) -> tuple[list[Decision], int | None]:
        page = records.decisions(namespaces, after)
        return page.decisions, page.after

    return _paged(link, "decisions", read)


class StateView:
    def __init__(self, link: Link, namespace: Namespace, need: str) -> None:
        self._link = link  # Keeps the backend open.
        self._state = link.state(need)
        self._namespace = namespace

    def read(self, spans: Sequence[Span]) -> list[list[tuple[bytes, bytes]]]:
        return self._state.read_state(self._namespace, spans)

    def get(self, key: bytes) -> bytes | None:
        return dict(self.read([Span.of(key)])[0]).get(key)

    def write(self, batch: StateBatch) -> bool:
        return self._state.write_state(self._namespace, batch)


class CompartmentView:
    """Searchable, keyed items that belong to a namespace and that its `recall` never returns."""

    def __init__(self, link: Link, compartment: Namespace, need: str) -> None:
        self._link = link
        self._records = link.records(need)
        self.namespace = compartment

    def get(self, keys: Sequence[str]) -> list[Memory]:
        return self._records.get_by_keys(self.namespace, keys)

    def each(self, filter: Filter) -> Iterator[Memory]:
        return each_memory(self._link, self.namespace, filter)

    def search(self, text: str, **options: Any) -> Sequence[Hit]:
        return self._link.backend.search(Query(text=text, namespaces=(self.namespace,), **options))

    def replace(self, memories: Sequence[Memory], remove_keys: Sequence[str] = ()) -> None:
        self._records.replace(self.namespace, memories, remove_keys)

    def renew(self, memories: Sequence[Memory]) -> None:
        self._records.renew(self.namespace, memories)

"""The private protocols, bound to one client's namespace. Adapters and pipelines use these."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from memory_adapters.backends.link import Link
from memory_adapters.backends.messages import DecisionPage, Page, Span, StateBatch
from memory_adapters.backends.protocols import Records
from memory_adapters.names import Namespace
from memory_adapters.records import Decision, Filter, Hit, Memory, Query

_Page = TypeVar("_Page", Page, DecisionPage)


def state_key(*parts: str) -> bytes:
    """A key whose prefixes are whole parts. Each feature starts its keys with a part of its own."""
    return b"".join(part.encode(errors="surrogatepass") + b"\xff" for part in parts)


def _pages(link: Link, need: str, read: Callable[[Records, int, int], _Page]) -> Iterator[_Page]:
    def pages() -> Iterator[_Page]:
        page = read(link.records(need), 0, 0)
        yield page
        while page.after is not None:
            page = read(link.records(need), page.after, page.end)
            yield page

    link.records(need)  # Refuse now, and not at the first item.
    return pages()


def each_memory(
    link: Link, namespace: Namespace, filter: Filter, deleted: bool = False
) -> Iterator[Memory]:
    def read(records: Records, after: int, end: int) -> Page:
        return records.page(namespace, filter, deleted, after, end=end)

    return (memory for page in _pages(link, "list", read) for memory in page.memories)


def each_decision(link: Link, namespaces: Sequence[Namespace]) -> Iterator[Decision]:
    def read(records: Records, after: int, end: int) -> DecisionPage:
        return records.decisions(namespaces, after, end=end)

    return (each for page in _pages(link, "decisions", read) for each in page.decisions)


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

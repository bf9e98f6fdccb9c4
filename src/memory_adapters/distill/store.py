"""One namespace's turns and derived items, as a run reads and writes them."""

from collections.abc import Iterable

from memory_adapters.backends.protocols.derived import DerivedBatch
from memory_adapters.checks import wrong_type
from memory_adapters.client import Client
from memory_adapters.derivation import derived_compartment
from memory_adapters.derived_items import Items
from memory_adapters.records import Filter, Memory, Query
from memory_adapters.views import each_memory

_SIMILAR_SEARCHED = 30


class Store:
    """It never reads the client's `also`, so nothing derived crosses a namespace."""

    def __init__(self, client: Client) -> None:
        if not isinstance(client, Client):
            raise wrong_type("client", "a Client", client)
        self._link = client._link
        self._records = self._link.records("distill")
        self.namespace = client._namespace
        self._compartment = derived_compartment(self.namespace)

    def turns(self) -> list[Memory]:
        return list(each_memory(self._link, self.namespace, Filter()))

    def items(self, *, hidden: bool = False) -> list[Memory]:
        return list(each_memory(self._link, self._compartment, Filter(), hidden))

    def distilled(self) -> set[str]:
        return set(self._records.distilled(self.namespace))

    def current(self, ids: Iterable[str]) -> dict[str, Memory]:
        """Turns and items as they are now. What was deleted meanwhile must not reach a model."""
        return {each.id: each for each in self._records.get([self.namespace], list(set(ids)))}

    def similar(self, text: str, speaker: str | None) -> list[str]:
        query = Query(
            text=text,
            namespaces=(self._compartment,),
            speaker=speaker,
            top_k=_SIMILAR_SEARCHED,
            min_confidence=0,
        )
        return [hit.memory.id for hit in self._link.backend.search(query)]

    def hold(self, run: str, seconds: float, *, renew: bool) -> bool:
        return self._records.hold_derived(self.namespace, run, seconds, renew)

    def write(self, run: str, batch: DerivedBatch) -> bool:
        return self._records.write_derived(self.namespace, run, batch)

    def drop(self) -> None:
        self._records.drop_derived(self.namespace)


def derived_items(client: Client) -> list[Memory]:
    """All that was derived in the client's namespace, with what has ended or was not stated."""
    store = Store(client)
    items, owner = Items(store.items()), {"namespace": store.namespace}
    return [items.marked(item).model_copy(update=owner) for item in items.by_id.values()]


def drop_derived(client: Client) -> None:
    """Erase all that was derived in the client's namespace. The next run starts afresh."""
    Store(client).drop()

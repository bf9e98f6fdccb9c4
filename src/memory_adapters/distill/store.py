"""One namespace's turns and derived items, as a run reads and writes them."""

from collections.abc import Iterable

from memory_adapters.client.client import Client, scope_of
from memory_adapters.core.derivation import DERIVED_LABEL
from memory_adapters.core.derived_items import Items
from memory_adapters.core.records import Filter, Memory
from memory_adapters.core.validation import wrong_type
from memory_adapters.protocols.messages import DerivedBatch

_SIMILAR_SEARCHED = 30


class Store:
    """It never reads the client's `also`, so nothing derived crosses a namespace."""

    def __init__(self, client: Client) -> None:
        if not isinstance(client, Client):
            raise wrong_type("client", "a Client", client)
        self._scope = scope_of(client)
        self._records = self._scope.records("distill")
        self.namespace = self._scope.namespace
        self._compartment = self._scope.compartment(DERIVED_LABEL, "distill")

    def turns(self) -> list[Memory]:
        return list(self._scope.memories(Filter()))

    def items(self, *, hidden: bool = False) -> list[Memory]:
        return list(self._compartment.each(Filter(), hidden))

    def distilled(self) -> set[str]:
        return set(self._records.distilled(self.namespace))

    def current(self, ids: Iterable[str]) -> dict[str, Memory]:
        """Turns and items as they are now. What was deleted meanwhile must not reach a model."""
        return {each.id: each for each in self._records.get([self.namespace], list(set(ids)))}

    def similar(self, text: str, speaker: str | None) -> list[str]:
        hits = self._compartment.search(
            text, speaker=speaker, top_k=_SIMILAR_SEARCHED, min_confidence=0
        )
        return [hit.memory.id for hit in hits]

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

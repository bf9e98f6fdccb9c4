"""One namespace's turns and derived items, as a run reads and writes them."""

import logging
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from memory_adapters.client.client import Client, scope_of
from memory_adapters.core.derivation import DERIVED_LABEL
from memory_adapters.core.derived_items import Items
from memory_adapters.core.records import Filter, Memory, new_id
from memory_adapters.core.validation import wrong_type
from memory_adapters.errors import MemoryAdaptersError
from memory_adapters.protocols.messages import DerivedBatch

LEASE_SECONDS = 15.0
"""Only the run that holds the lease may write. After a crash, the next waits up to this long."""
_POLL_SECONDS = 0.25


class Store:
    """For one run. It never reads the client's `also`, so nothing derived crosses a namespace."""

    def __init__(self, client: Client) -> None:
        if not isinstance(client, Client):
            raise wrong_type("client", "a Client", client)
        self._scope, self._run = scope_of(client), new_id()
        self.records, self.namespace = self._scope.records("distill"), self._scope.namespace
        self._compartment = self._scope.compartment(DERIVED_LABEL, "distill")

    def turns(self) -> Iterable[Memory]:
        return self._scope.memories(Filter())

    def items(self, *, hidden: bool = False) -> Iterable[Memory]:
        return self._compartment.each(Filter(), hidden)

    def current(self, ids: Iterable[str]) -> dict[str, Memory]:
        """Turns and items as they are now. What was deleted meanwhile must not reach a model."""
        return {each.id: each for each in self.records.get([self.namespace], list(set(ids)))}

    def similar(self, text: str, speaker: str | None) -> list[str]:
        hits = self._compartment.search(text, speaker=speaker, top_k=30, min_confidence=0)
        return [hit.memory.id for hit in hits]

    def write(self, batch: DerivedBatch) -> bool:
        return self.records.write_derived(self.namespace, self._run, batch)

    def renew_lease(self) -> bool:
        """False once it is lost: to another run, or to `forget`."""
        return self.records.hold_derived(self.namespace, self._run, LEASE_SECONDS, True)

    @contextmanager
    def lease(self) -> Iterator[bool]:
        """Yield False if another run is still at work after a lease's length."""
        deadline, done = time.monotonic() + LEASE_SECONDS + 2 * _POLL_SECONDS, threading.Event()
        while not self.records.hold_derived(self.namespace, self._run, LEASE_SECONDS, False):
            if time.monotonic() > deadline:
                yield False
                return
            time.sleep(_POLL_SECONDS)
        keeper = threading.Thread(target=self._keep_lease, args=(done,), daemon=True)
        keeper.start()
        try:
            yield True
        finally:
            done.set()
            keeper.join()
            self.records.hold_derived(self.namespace, self._run, 0, True)

    def _keep_lease(self, done: threading.Event) -> None:
        """A call to a model may take longer than a lease."""
        while not done.wait(LEASE_SECONDS / 4):
            try:
                self.renew_lease()
            except MemoryAdaptersError as error:  # Every write checks the lease for itself.
                logging.getLogger(__name__).warning("Could not renew the run's lease: %s", error)


def derived_items(client: Client) -> list[Memory]:
    """List all that was derived in a namespace, with what has ended or was not stated.

    Args:
        client: Names the namespace.

    Returns:
        Memories whose `derived` says where each came from, and whether it has ended.
    """
    store = Store(client)
    items, owner = Items(store.items()), {"namespace": store.namespace}
    return [items.marked(item).model_copy(update=owner) for item in items.by_id.values()]


def drop_derived(client: Client) -> None:
    """Erase all that was derived in a namespace. Its turns stay, and the next run starts afresh.

    Args:
        client: Names the namespace.
    """
    store = Store(client)
    store.records.drop_derived(store.namespace)

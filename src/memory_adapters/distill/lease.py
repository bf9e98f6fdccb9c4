"""Keeps two runs from working on one namespace at once."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from memory_adapters.core.records import new_id
from memory_adapters.distill.store import Store
from memory_adapters.errors import MemoryAdaptersError

LEASE_SECONDS = 15.0
"""After a crash, the next run waits up to this long."""
_RENEWALS_IN_A_LEASE = 4
_POLL_SECONDS = 0.25

_log = logging.getLogger(__name__)


class Lease:
    def __init__(self, store: Store) -> None:
        self.run = new_id()
        self._store = store

    def renew(self) -> bool:
        """False once it is lost: to another run, or to `forget`."""
        return self._store.hold(self.run, LEASE_SECONDS, renew=True)

    @contextmanager
    def held(self) -> Iterator[bool]:
        """Yield False if another run is still at work after a lease's length."""
        deadline = time.monotonic() + LEASE_SECONDS + 2 * _POLL_SECONDS
        while not self._store.hold(self.run, LEASE_SECONDS, renew=False):
            if time.monotonic() > deadline:
                yield False
                return
            time.sleep(_POLL_SECONDS)
        done = threading.Event()
        keeper = threading.Thread(target=self._keep, args=(done,), daemon=True)
        keeper.start()
        try:
            yield True
        finally:
            done.set()
            keeper.join()
            self._store.hold(self.run, 0, renew=True)

    def _keep(self, done: threading.Event) -> None:
        """A call to a model may take longer than a lease."""
        while not done.wait(LEASE_SECONDS / _RENEWALS_IN_A_LEASE):
            try:
                self.renew()
            except MemoryAdaptersError as error:  # Every write checks the lease for itself.
                _log.warning("Could not renew the run's lease: %s", error)

"""Decides whether a request may run, and when: by its key, its rate and its tenant's share."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from weakref import WeakValueDictionary

from cachetools import TTLCache
from starlette.requests import Request

from memory_adapters.errors import AuthError, InvalidInput, RateLimited
from memory_adapters.server.bodies import Reply
from memory_adapters.server.keys import Key, Keys, id_in

KEY_TRUSTED_SECONDS = 1.0
"""How long a worker goes without reading a key again, and so how soon revoking it takes hold."""
SHARES = {"read": 8, "write": 4, "bulk": 2, "large": 2}
"""How many requests of each kind one tenant may have running. The rest wait without a thread."""
_SHARES_IN_A_POOL = 8
_MAX_KEYS = 100_000
_Lookup = asyncio.Future[Key | None]


class Admission:
    """Used from the event loop alone."""

    def __init__(self, keys: Keys, rate_limit: int) -> None:
        self._keys, self._rate = keys, rate_limit
        self._lookups: TTLCache[str, _Lookup] = TTLCache(_MAX_KEYS, KEY_TRUSTED_SECONDS)
        self._buckets: TTLCache[str, tuple[float, float]] = TTLCache(_MAX_KEYS, ttl=1)
        self._queues = WeakValueDictionary[tuple[str, str], asyncio.Semaphore]()
        # Each kind has its own threads, so writers that wait for a lock take none from readers.
        self._pools = {
            kind: ThreadPoolExecutor(share * _SHARES_IN_A_POOL) for kind, share in SHARES.items()
        }

    async def admit(self, request: Request) -> Key:
        scheme, _, secret = request.headers.get("authorization", "").strip().partition(" ")
        if scheme.lower() != "bearer" or not (secret := secret.strip()):
            raise AuthError(
                "This server needs a key: pass api_key=, or send 'Authorization: Bearer KEY'."
            )
        id = id_in(secret)
        key = await self._look_up(id) if id else None
        if key is None or not key.matches(secret):
            raise AuthError("This server does not know that key.")
        if key.revoked:
            raise AuthError("This key was revoked.")
        if self._rate:
            self._spend_token(key.id)
        return key

    async def run(
        self, request: Request, tenant: str, kind: str, work: Callable[[], Reply]
    ) -> Reply:
        """Do the work on a thread, once the tenant has room for another request of this kind."""
        queue = self._queues.setdefault((tenant, kind), asyncio.Semaphore(SHARES[kind]))
        must_wait = queue.locked()
        async with queue:
            # A write that its sender gave up on must not land after the sender's next request.
            if must_wait and await request.is_disconnected():
                raise InvalidInput("The client left while its request was waiting.")
            return await asyncio.wrap_future(self._pools[kind].submit(work))

    def close(self) -> None:
        """Waits for the work that has begun."""
        for pool in self._pools.values():
            pool.shutdown(cancel_futures=True)

    def _look_up(self, id: str) -> _Lookup:
        """Requests that come together share one read of the database, unless that has failed."""
        lookup = self._lookups.get(id)
        if lookup is None or (lookup.done() and lookup.exception()):
            lookup = self._lookups[id] = asyncio.create_task(asyncio.to_thread(self._keys.find, id))
        return asyncio.shield(lookup)

    def _spend_token(self, id: str) -> None:
        """Each key has a token bucket that holds one second's requests."""
        now = time.monotonic()
        left, then = self._buckets.get(id, (self._rate, now))
        left = min(self._rate, left + (now - then) * self._rate)
        if left < 1:
            raise RateLimited(f"This key is over the limit of {self._rate:,} requests a second.", 1)
        self._buckets[id] = left - 1, now

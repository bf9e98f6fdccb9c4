"""Decides whether a request may go on: its key, and how often that key asks."""

import asyncio
import math
import time

from memory_adapters.errors import AuthError, RateLimited
from memory_adapters.server.keys import Key, Keys, id_in

KEY_TRUSTED_SECONDS = 1.0
"""How long a worker goes without reading a key again, and so how soon revoking it takes hold."""


class Admission:
    """Used from the event loop alone. It keeps an entry only for keys that exist."""

    def __init__(self, keys: Keys, rate_limit: int) -> None:
        self._keys = keys
        self._rate = rate_limit
        self._lookups: dict[str, tuple[float, asyncio.Future[Key | None]]] = {}
        self._allowances: dict[str, tuple[float, float]] = {}

    async def admit(self, authorization: str) -> Key:
        scheme, _, secret = authorization.strip().partition(" ")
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
            self._spend(key.id)
        return key

    async def _look_up(self, id: str) -> Key | None:
        """Requests that come together share one read of the database."""
        now = time.monotonic()
        if id not in self._lookups or now - self._lookups[id][0] >= KEY_TRUSTED_SECONDS:
            loop = asyncio.get_running_loop()
            self._lookups[id] = now, loop.run_in_executor(None, self._keys.find, id)
        key = None
        try:
            key = await asyncio.shield(self._lookups[id][1])
        finally:
            if key is None:
                self._lookups.pop(id, None)
        return key

    def _spend(self, id: str) -> None:
        """A bucket that holds one second's requests."""
        now = time.monotonic()
        left, then = self._allowances.get(id, (self._rate, now))
        left = min(self._rate, left + (now - then) * self._rate)
        if left < 1:
            raise RateLimited(
                f"This key is over the limit of {self._rate:,} requests a second.",
                retry_after=math.ceil((1 - left) / self._rate),
            )
        self._allowances[id] = left - 1, now

"""Answers a request that failed."""

import asyncio
import logging
import math
import traceback
from contextlib import suppress

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from memory_adapters.backends.http.wire import encode_error
from memory_adapters.errors import AuthError, BackendUnavailable, MemoryAdaptersError, RateLimited
from memory_adapters.server.bodies import BODY_IS_READ, TooLarge

logger = logging.getLogger("memory_adapters.server")

_MAX_DRAIN_SECONDS = 10


class Refusal(Response):
    def __init__(self, error: MemoryAdaptersError, status: int | None = None) -> None:
        usual, body = encode_error(error)
        usual = 413 if isinstance(error, TooLarge) else usual
        super().__init__(body, status or usual, media_type="application/json")
        if isinstance(error, RateLimited):
            self.headers["Retry-After"] = str(math.ceil(error.retry_after or 1))
        if isinstance(error, AuthError):
            self.headers["WWW-Authenticate"] = "Bearer"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get(BODY_IS_READ):
            return await super().__call__(scope, receive, send)
        start = {"status": self.status_code, "headers": self.raw_headers}
        await send({"type": "http.response.start", **start})
        await send({"type": "http.response.body", "body": self.body, "more_body": True})
        # Most clients read nothing until they have sent everything. Ending now could close the
        # connection under them, and they would see a broken pipe in place of the reason.
        with suppress(TimeoutError):
            async with asyncio.timeout(_MAX_DRAIN_SECONDS):
                while (await receive()).get("more_body"):
                    pass
        await send({"type": "http.response.body"})


def refusal_for(error: Exception, path: str) -> Refusal:
    """Logs the faults that are the server's. A message may quote a memory, so none is logged."""
    if isinstance(error, MemoryAdaptersError):
        if isinstance(error, BackendUnavailable):
            cause = type(error.__cause__ or error.__context__ or error).__name__
            logger.warning("%s: the database or the embedder failed with %s", path, cause)
        return Refusal(error)
    kind, frames = type(error).__name__, "".join(traceback.format_tb(error.__traceback__))
    logger.error("%s: unexpected %s\n%s", path, kind, frames)
    failure = BackendUnavailable(f"The server failed with {kind}; its log has the trace.")
    return Refusal(failure, 500)

"""Reads and parses the bodies of requests within limits, and sends those of replies."""

import asyncio
import codecs
import json
import logging
import math
import traceback
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import numpy as np
from pydantic import ValidationError
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from memory_adapters import errors
from memory_adapters.backends.http.wire import encode_error
from memory_adapters.core import limits
from memory_adapters.core.fields import Record, invalid_input
from memory_adapters.core.validation import check_size
from memory_adapters.errors import InvalidInput

MAX_VALUES = 10_000_000
"""A parsed value takes many times the memory of its text."""
MAX_SMALL_BYTES = 1_000_000
_MAX_PAUSE_SECONDS = 60
_MAX_DRAIN_SECONDS = 10
_MAX_FAULTS_TO_READ = 100_000
_CHUNK_BYTES = 65_536
_BODY_IS_READ = "memory_adapters.body_is_read"

logger = logging.getLogger("memory_adapters.server")


class TooLarge(InvalidInput):
    def __init__(self, limit: int) -> None:
        super().__init__(f"The request's body is over the limit of {limit:,} bytes.")


class BodyReader:
    """Bounds the bytes of all the requests in progress. Used from the event loop alone."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes, self._held = max_bytes, 0

    @asynccontextmanager
    async def hold(self, request: Request, route_limit: int | None) -> AsyncIterator[bytearray]:
        limit = min(self._max_bytes, route_limit or self._max_bytes)
        if int(request.headers.get("content-length", 0)) > limit:
            raise TooLarge(limit)
        body = bytearray()
        try:
            while not request.scope.get(_BODY_IS_READ):
                body += (chunk := await _next_chunk(request))
                self._held += len(chunk)
                if len(body) > limit:
                    raise TooLarge(limit)
                if len(body) > MAX_SMALL_BYTES and self._held > 2 * self._max_bytes:
                    fault = f"over the limit of {2 * self._max_bytes:,} bytes in all"
                    raise errors.RateLimited(f"The requests in progress are {fault}.", 4)
            yield body
        finally:
            self._held -= len(body)


async def _next_chunk(request: Request) -> bytes:
    try:
        async with asyncio.timeout(_MAX_PAUSE_SECONDS):
            message = await request.receive()
    except TimeoutError:
        fault = f"The request's body paused past the limit of {_MAX_PAUSE_SECONDS} seconds."
        raise InvalidInput(fault) from None
    if message["type"] == "http.disconnect":
        raise InvalidInput("The request ended before its body did.")
    request.scope[_BODY_IS_READ] = not message.get("more_body")
    return bytes(message.get("body", b""))


def parse(model: type[Record], body: bytearray) -> Record:
    _check_values(body, MAX_VALUES)
    try:
        return model.model_validate_json(body[3:] if body.startswith(codecs.BOM_UTF8) else body)
    except ValidationError as error:
        if error.error_count() > _MAX_FAULTS_TO_READ:
            raise InvalidInput(f"The request has {error.error_count():,} faults.") from None
        fault = invalid_input(error)
        if "recursion limit" in str(fault):
            depth = limits.MAX_METADATA_DEPTH
            fault = InvalidInput(f"The request is over the limit of {depth} levels of nesting.")
        raise fault from None


def parse_flat(model: type[Record], body: bytearray) -> Record:
    """For a few plain fields. Unlike `parse`, it lets a lone surrogate reach the field's check."""
    _check_values(body, 100)
    try:
        fields = json.loads(body)
    except ValueError as error:
        reason = error.msg if isinstance(error, json.JSONDecodeError) else "it cannot be decoded"
        raise InvalidInput(f"Invalid JSON: {reason}.") from None
    if not isinstance(fields, dict):
        raise InvalidInput("The request's body must be a JSON object.")
    return model(**fields)


def _check_values(body: bytearray, limit: int) -> None:
    """Counts without parsing: each value follows a comma or a bracket outside any string."""
    if len(body) <= limit or sum(map(body.count, b",[{")) <= limit:
        return
    text = np.frombuffer(body.replace(b"\\\\", b"").replace(b'\\"', b""), np.uint8)
    outside = text[~np.logical_xor.accumulate(text == ord('"'))].tobytes()
    check_size("The request", sum(map(outside.count, b",[{")), limit, "JSON values, nested or not")


class Reply(Response):
    """Goes out in chunks, so that a long one neither holds up the loop nor fills its buffers."""

    media_type = "application/json"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        head = {"status": self.status_code, "headers": self.raw_headers}
        await send({"type": "http.response.start", **head})
        for start in range(0, len(self.body), _CHUNK_BYTES):
            chunk = self.body[start : start + _CHUNK_BYTES]
            await send({"type": "http.response.body", "body": chunk, "more_body": True})
        # Most clients read nothing until they have sent everything. Ending a refusal now could
        # close the connection under them, and they would see a broken pipe and not the reason.
        with suppress(TimeoutError):
            async with asyncio.timeout(_MAX_DRAIN_SECONDS):
                while not scope.get(_BODY_IS_READ) and (await receive()).get("more_body"):
                    pass
        await send({"type": "http.response.body"})


def refusal_for(error: Exception, path: str, status: int | None = None) -> Reply:
    """Logs the faults that are the server's. A message may quote a memory, so none is logged."""
    if not isinstance(error, errors.MemoryAdaptersError):
        kind, frames = type(error).__name__, "".join(traceback.format_tb(error.__traceback__))
        logger.error("%s: unexpected %s\n%s", path, kind, frames)
        error = errors.BackendUnavailable(f"The server failed with {kind}; its log has the trace.")
        status = 500
    elif isinstance(error, errors.BackendUnavailable):
        cause = type(error.__cause__ or error.__context__ or error).__name__
        logger.warning("%s: the database or the embedder failed with %s", path, cause)
    usual, body = encode_error(error)
    refusal = Reply(body, 413 if isinstance(error, TooLarge) else status or usual)
    if isinstance(error, errors.RateLimited):
        refusal.headers["Retry-After"] = str(math.ceil(error.retry_after or 1))
    if isinstance(error, errors.AuthError):
        refusal.headers["WWW-Authenticate"] = "Bearer"
    return refusal

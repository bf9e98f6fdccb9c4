"""Reads and parses the bodies of requests, within limits."""

import asyncio
import codecs
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import numpy as np
from pydantic import ValidationError
from starlette.requests import Request

from memory_adapters.core import limits
from memory_adapters.core.fields import Record, invalid_input
from memory_adapters.core.validation import check_size
from memory_adapters.errors import InvalidInput, RateLimited

MAX_VALUES = 10_000_000
"""Parsed, a value takes many times the memory of its text."""
MAX_PAUSE_SECONDS = 60
BODY_IS_READ = "memory_adapters.body_is_read"
"""In a request's scope: nothing more of it will come."""

_MAX_FAULTS_TO_READ = 100_000
_ALWAYS_ROOM_BYTES = 1_000_000


class TooLarge(InvalidInput):
    def __init__(self, limit: int) -> None:
        super().__init__(f"The request's body is over the limit of {limit:,} bytes.")


class BodyReader:
    """Bounds the bytes of all the requests in progress. Used from the event loop alone."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._held = 0

    @asynccontextmanager
    async def hold(self, request: Request, route_limit: int | None) -> AsyncIterator[bytes]:
        limit = min(self._max_bytes, route_limit or self._max_bytes)
        if int(request.headers.get("content-length", 0)) > limit:
            raise TooLarge(limit)
        chunks, size, has_more = [], 0, True
        try:
            while has_more:
                chunk, has_more = await _next_chunk(request)
                request.scope[BODY_IS_READ] = not has_more
                chunks.append(chunk)
                size += len(chunk)
                self._held += len(chunk)
                if size > limit:
                    raise TooLarge(limit)
                if size > _ALWAYS_ROOM_BYTES and self._held > 2 * self._max_bytes:
                    raise RateLimited(
                        "The requests in progress are over the limit of "
                        f"{2 * self._max_bytes:,} bytes in all.",
                        retry_after=4,
                    )
            body = b"".join(chunks)
            chunks.clear()
            yield body
        finally:
            self._held -= size


async def _next_chunk(request: Request) -> tuple[bytes, bool]:
    try:
        async with asyncio.timeout(MAX_PAUSE_SECONDS):
            message = await request.receive()
    except TimeoutError:
        raise InvalidInput(
            f"The request's body paused past the limit of {MAX_PAUSE_SECONDS} seconds."
        ) from None
    if message["type"] == "http.disconnect":
        raise InvalidInput("The request ended before its body did.")
    return message.get("body", b""), message.get("more_body", False)


def parse(model: type[Record], body: bytes) -> Record:
    _check_values(body, MAX_VALUES)
    try:
        return model.model_validate_json(body.removeprefix(codecs.BOM_UTF8))
    except ValidationError as error:
        if error.error_count() > _MAX_FAULTS_TO_READ:
            raise InvalidInput(f"The request has {error.error_count():,} faults.") from None
        fault = invalid_input(error)
        raise (_too_deep() if "recursion limit" in str(fault) else fault) from None


def parse_flat(model: type[Record], body: bytes) -> Record:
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


def _too_deep() -> InvalidInput:
    return InvalidInput(
        f"The request is over the limit of {limits.MAX_METADATA_DEPTH} levels of nesting."
    )


def _check_values(body: bytes, limit: int) -> None:
    """Counts without parsing: each value follows a comma or a bracket outside any string."""
    if len(body) <= limit or sum(map(body.count, b",[{")) <= limit:
        return
    text = np.frombuffer(body.replace(b"\\\\", b"").replace(b'\\"', b""), np.uint8)
    outside = text[~np.logical_xor.accumulate(text == ord('"'))].tobytes()
    check_size("The request", sum(map(outside.count, b",[{")), limit, "JSON values, nested or not")

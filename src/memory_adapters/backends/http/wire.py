"""How our errors and keys look in HTTP, for both ends of it."""

import json
from collections.abc import Mapping

from memory_adapters.core.escaping import one_line
from memory_adapters.errors import (
    AuthError,
    BackendUnavailable,
    InvalidInput,
    MemoryAdaptersError,
    NotAuthorized,
    NotFound,
    QuotaExceeded,
    RateLimited,
    Unsupported,
)

KEY_PREFIX = "mak1_"
"""Starts every key of our own server."""

_STATUSES: Mapping[type[MemoryAdaptersError], int] = {
    InvalidInput: 400,
    AuthError: 401,
    QuotaExceeded: 402,
    NotAuthorized: 403,
    NotFound: 404,
    Unsupported: 422,
    RateLimited: 429,
    BackendUnavailable: 503,
}
ERROR_KINDS = {kind.__name__: kind for kind in _STATUSES}

# Another service's 404 says that the address is wrong, not that a memory is missing.
_FOREIGN_KINDS: Mapping[int, type[MemoryAdaptersError]] = {
    **{status: kind for kind, status in _STATUSES.items() if kind is not NotFound},
    413: InvalidInput,
    422: InvalidInput,
}


def encode_error(error: MemoryAdaptersError) -> tuple[int, bytes]:
    """The status and the body of a reply."""
    kind = next((each for each in _STATUSES if isinstance(error, each)), BackendUnavailable)
    return _STATUSES[kind], json.dumps({"error": kind.__name__, "message": str(error)}).encode()


def decode_error(status: int, body: str, sender: str) -> MemoryAdaptersError:
    """The error that our server raised; from anything else, the one that the status suggests."""
    try:
        said = json.loads(body)
        return ERROR_KINDS[said["error"]](str(said["message"]))
    except (ValueError, LookupError, TypeError, RecursionError):
        kind = _FOREIGN_KINDS.get(status, BackendUnavailable)
        return kind(f"{sender} answered with HTTP {status}: {one_line(body, 200) or '(no text)'}")

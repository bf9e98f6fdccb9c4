"""How errors and keys look in HTTP, for both ends of it."""

import json
from collections.abc import Mapping

from pydantic import BaseModel

from memory_adapters import errors
from memory_adapters.core.escaping import one_line
from memory_adapters.errors import BackendUnavailable, InvalidInput, MemoryAdaptersError

KEY_PREFIX = "mak1_"
"""Starts every key of our own server."""

ErrorsByStatus = Mapping[int, type[MemoryAdaptersError]]


class Failure(BaseModel):
    """The body of a refusal: the name of an error's class, and its message."""

    error: str
    message: str


class Rejected(InvalidInput):
    """A model refused this one request, as a content filter does. It may take the next."""


OUR_ERRORS: ErrorsByStatus = {
    400: InvalidInput,
    401: errors.AuthError,
    402: errors.QuotaExceeded,
    403: errors.NotAuthorized,
    404: errors.NotFound,
    422: errors.Unsupported,
    429: errors.RateLimited,
    503: BackendUnavailable,
}
# Another service's 404 says that the address is wrong, not that a memory is missing.
SERVICE_ERRORS: ErrorsByStatus = {
    **OUR_ERRORS,
    404: BackendUnavailable,
    **dict.fromkeys((413, 422), InvalidInput),
}
MODEL_ERRORS: ErrorsByStatus = {
    **dict.fromkeys(range(300, 408), InvalidInput),
    **{status: OUR_ERRORS[status] for status in (401, 402, 429)},
    **dict.fromkeys((400, 413, 422), Rejected),
    403: errors.AuthError,
}


def encode_error(error: MemoryAdaptersError) -> tuple[int, str]:
    """The status and the body of a reply."""
    status = next((status for status, kind in OUR_ERRORS.items() if isinstance(error, kind)), 503)
    return status, json.dumps({"error": OUR_ERRORS[status].__name__, "message": str(error)})


def decode_error(status: int, body: str, sender: str, kinds: ErrorsByStatus) -> MemoryAdaptersError:
    """The error that our server raised; from anything else, the one that the status suggests."""
    try:
        said = Failure.model_validate_json(body)
        return {kind.__name__: kind for kind in OUR_ERRORS.values()}[said.error](said.message)
    except (ValueError, KeyError):
        # OpenAI reports a spent quota as a 429, and quotes a part of the key that it refuses.
        kind = kinds.get(402 if "insufficient_quota" in body else status, BackendUnavailable)
        reason = "it wants another key." if kind is errors.AuthError else one_line(body, 300)
        return kind(f"{sender} answered with HTTP {status}: {reason or '(no text)'}")

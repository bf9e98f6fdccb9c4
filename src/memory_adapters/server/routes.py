"""What a route is, and those of our own API: one for each method of the protocols."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from memory_adapters.backends.http.operations import OPERATIONS, Operation
from memory_adapters.backends.local import LocalBackend
from memory_adapters.core.fields import Record
from memory_adapters.server import bodies


@dataclass(frozen=True, kw_only=True)
class Route:
    """A POST that needs a key."""

    path: str
    description: str
    request: type[Record]
    reply: type[Record]
    answer: Callable[[LocalBackend, Any], Record]
    """Takes the backend as the key may use it, and the parsed request. Runs in a thread."""
    parse: Callable[[type[Record], bytes], Record] = bodies.parse
    max_bytes: int | None = None
    """For a route that needs less than the server's limit."""


def _route_for(operation: Operation) -> Route:
    def answer(backend: LocalBackend, request: Record) -> Record:
        result = getattr(backend, operation.method.__name__)(*vars(request).values())
        return operation.reply.model_construct(result=result)  # type: ignore[call-arg]

    return Route(
        path=operation.path,
        description=operation.description,
        request=operation.request,
        reply=operation.reply,
        answer=answer,
    )


API_ROUTES = [_route_for(operation) for operation in OPERATIONS]

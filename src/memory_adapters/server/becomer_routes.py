"""BECOMER's four routes, so that its clients work against this server."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, get_type_hints

from pydantic import Field

from memory_adapters.backends.http.becomer import USER_ID
from memory_adapters.backends.local import LocalBackend
from memory_adapters.core import limits
from memory_adapters.core.fields import QueryText, Record, Text, TopK, checked_by
from memory_adapters.core.namespaces import Namespace, user_namespace
from memory_adapters.core.records import Memory, Query
from memory_adapters.core.validation import check_flag
from memory_adapters.server import bodies
from memory_adapters.server.routes import Route

# The longest text, all in characters that JSON spells as two escapes.
_MAX_BYTES = 12 * limits.MAX_TEXT_CHARS + 1_000


class BecomerRequest(Record):
    """Unknown fields are refused, or a misspelt `user_id` would mean the default namespace."""

    user_id: Annotated[str, Field(pattern=f"^{USER_ID.pattern}$")] | None = None

    @property
    def namespace(self) -> Namespace:
        return user_namespace(self.user_id)


class BecomerStore(BecomerRequest):
    content: Text


class BecomerRecall(BecomerRequest):
    query: QueryText
    top_k: TopK = 5


class BecomerForget(BecomerRequest):
    forget_all: Annotated[Literal[True], checked_by(check_flag)]


class BecomerDone(Record):
    ok: Literal[True] = True


class BecomerMemories(Record):
    memories: list[str]


def store(backend: LocalBackend, request: BecomerStore) -> BecomerDone:
    """Keep a text."""
    backend.add([Memory(content=request.content, namespace=request.namespace)])
    return BecomerDone()


def recall(backend: LocalBackend, request: BecomerRecall) -> BecomerMemories:
    """The texts that bear on the query, best first."""
    query = Query(text=request.query, namespaces=(request.namespace,), top_k=request.top_k)
    return BecomerMemories(memories=[hit.memory.content for hit in backend.search(query)])


def forget(backend: LocalBackend, request: BecomerForget) -> BecomerDone:
    """Erase this `user_id` alone; with none, the default namespace alone."""
    backend.forget(request.namespace)
    return BecomerDone()


def sync(backend: LocalBackend, request: BecomerRequest) -> BecomerDone:
    """Erase what has expired."""
    backend.purge(request.namespace)
    return BecomerDone()


def _route_for(answer: Callable[[LocalBackend, Any], Record]) -> Route:
    hints = get_type_hints(answer)
    return Route(
        path=f"/v1/{answer.__name__}",
        description=answer.__doc__ or "",
        request=hints["request"],
        reply=hints["return"],
        answer=answer,
        parse=bodies.parse_flat,
        max_bytes=_MAX_BYTES,
    )


BECOMER_ROUTES = [_route_for(store), _route_for(recall), _route_for(forget), _route_for(sync)]

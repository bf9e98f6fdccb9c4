"""The routes that need a key, and their description in OpenAPI.

They are our own API and BECOMER's four, so that its clients work here.
"""

from collections.abc import Callable
from functools import cache, partial
from importlib.metadata import version
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field
from pydantic.json_schema import GenerateJsonSchema, models_json_schema
from pydantic_core.core_schema import TupleSchema

from memory_adapters.backends.http.becomer import USER_ID
from memory_adapters.backends.http.operations import (
    IDEMPOTENCY_HEADER,
    MAX_IDEMPOTENCY_CHARS,
    OPERATIONS,
    Kind,
    Operation,
)
from memory_adapters.backends.http.wire import OUR_ERRORS, Failure
from memory_adapters.backends.local import LocalBackend
from memory_adapters.core import limits
from memory_adapters.core.fields import QueryText, Record, Text, TopK, checked_by
from memory_adapters.core.namespaces import user_namespace
from memory_adapters.core.records import Memory, Query
from memory_adapters.core.validation import check_flag
from memory_adapters.server import bodies


class Route(NamedTuple):
    path: str
    request: type[Record]
    reply: type[Record]
    answer: Callable[[LocalBackend, Any], Record]
    """Takes the backend as the key may use it, and the parsed request. Runs in a thread."""
    kind: Kind = "read"
    description: str = ""
    parse: Callable[[type[Record], bytearray], Record] = bodies.parse
    max_bytes: int | None = None
    """For a route that needs less than the server's limit."""


def _call(operation: Operation, backend: LocalBackend, request: Record) -> Record:
    result = getattr(backend, operation.method.__name__)(*vars(request).values())
    return operation.reply.model_construct(result=result)  # type: ignore[call-arg]


class BecomerRequest(Record):
    """Unknown fields are refused, or a misspelt `user_id` would mean the default namespace."""

    user_id: Annotated[str, Field(pattern=f"^{USER_ID.pattern}$")] | None = None


class BecomerStore(BecomerRequest):
    content: Text


class BecomerRecall(BecomerRequest):
    query: QueryText
    top_k: TopK = 5


class BecomerForget(BecomerRequest):
    """Erases this `user_id` alone; with none, the default namespace alone."""

    forget_all: Annotated[Literal[True], checked_by(check_flag)]


class BecomerDone(Record):
    ok: Literal[True] = True


class BecomerMemories(Record):
    memories: list[str]


def _store(backend: LocalBackend, request: BecomerStore) -> BecomerDone:
    backend.add([Memory(content=request.content, namespace=user_namespace(request.user_id))])
    return BecomerDone()


def _recall(backend: LocalBackend, request: BecomerRecall) -> BecomerMemories:
    namespaces = (user_namespace(request.user_id),)
    hits = backend.search(Query(text=request.query, namespaces=namespaces, top_k=request.top_k))
    return BecomerMemories(memories=[hit.memory.content for hit in hits])


def _forget(backend: LocalBackend, request: BecomerForget) -> BecomerDone:
    backend.forget(user_namespace(request.user_id))
    return BecomerDone()


def _sync(backend: LocalBackend, request: BecomerRequest) -> BecomerDone:
    backend.purge(user_namespace(request.user_id))
    return BecomerDone()


# The limit admits the longest text, all in characters that JSON spells as two escapes.
_becomer = partial(Route, parse=bodies.parse_flat, max_bytes=12 * limits.MAX_TEXT_CHARS + 1_000)

ROUTES = [
    *(
        Route(
            each.path, each.request, each.reply, partial(_call, each), each.kind, each.description
        )
        for each in OPERATIONS
    ),
    _becomer("/v1/store", BecomerStore, BecomerDone, _store, "write", "Keep a text."),
    _becomer("/v1/recall", BecomerRecall, BecomerMemories, _recall, "read", "Find texts."),
    _becomer("/v1/forget", BecomerForget, BecomerDone, _forget, "bulk", "Erase a user's texts."),
    _becomer("/v1/sync", BecomerRequest, BecomerDone, _sync, "bulk", "Erase what has expired."),
]


_IDEMPOTENCY = {
    "name": IDEMPOTENCY_HEADER,
    "in": "header",
    "description": "The same write, sent again with the same value, takes effect once.",
    "schema": {"type": "string", "maxLength": MAX_IDEMPOTENCY_CHARS},
}


class _PortableSchemas(GenerateJsonSchema):
    def tuple_schema(self, schema: TupleSchema) -> dict[str, Any]:
        """Pairs as arrays of a fixed length, since some OpenAPI tools misread `prefixItems`."""
        described = super().tuple_schema(schema)
        if items := described.pop("prefixItems", None):
            described["items"] = self.get_union_of_schemas(items)
        return described


@cache
def describe() -> dict[str, Any]:
    models: list[Any] = [Failure, *(r.request for r in ROUTES), *(r.reply for r in ROUTES)]
    references, definitions = models_json_schema(
        [(model, "validation") for model in models],
        ref_template="#/components/schemas/{model}",
        schema_generator=_PortableSchemas,
    )

    def body(model: Any, description: str | None) -> dict[str, Any]:
        content = {"application/json": {"schema": references[model, "validation"]}}
        return {"description": description or "", "content": content}

    failures = {str(status): body(Failure, kind.__doc__) for status, kind in OUR_ERRORS.items()}
    failures["413"] = body(Failure, "The body is too large.")
    paths: dict[str, Any] = {
        f"/{name}": {"get": {"operationId": name, "responses": {"200": {"description": meaning}}}}
        for name, meaning in (("healthz", "It can serve."), ("metrics", "Prometheus metrics."))
    }
    for route in ROUTES:
        operation = {
            "operationId": route.path.strip("/").replace("/", "_"),
            "description": route.description,
            "security": [{"key": []}],
            "parameters": [_IDEMPOTENCY],
            "requestBody": {"required": True, **body(route.request, None)},
            "responses": {"200": body(route.reply, "Done."), **failures},
        }
        paths[route.path] = {"post": operation}
    security = {"key": {"type": "http", "scheme": "bearer"}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "memory_adapters", "version": version("memory_adapters")},
        "paths": paths,
        "components": {"schemas": definitions["$defs"], "securitySchemes": security},
    }

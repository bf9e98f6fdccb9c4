"""Describes the routes in OpenAPI."""

from functools import cache
from importlib.metadata import version
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, models_json_schema
from pydantic_core.core_schema import TupleSchema

from memory_adapters.backends.http.operations import IDEMPOTENCY_HEADER, MAX_IDEMPOTENCY_CHARS
from memory_adapters.backends.http.wire import OUR_ERRORS, Failure
from memory_adapters.server.routes import ROUTES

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

"""Describes the routes in OpenAPI."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode, models_json_schema
from pydantic_core.core_schema import TupleSchema

from memory_adapters.backends.http.operations import IDEMPOTENCY_HEADER
from memory_adapters.backends.http.wire import ERROR_KINDS
from memory_adapters.core.fields import Record
from memory_adapters.server.gateway import MAX_IDEMPOTENCY_KEY_CHARS
from memory_adapters.server.routes import Route

_SCHEMAS = "#/components/schemas/"
_ERROR = {
    "type": "object",
    "properties": {"error": {"enum": list(ERROR_KINDS)}, "message": {"type": "string"}},
    "required": ["error", "message"],
}
_FAILURES = {
    "400": "The request is malformed or past a limit.",
    "401": "The key is missing, unknown or revoked.",
    "403": "The key may not do this.",
    "404": "No memory with that id is within reach.",
    "413": "The body is too large.",
    "422": "This server cannot do what was asked.",
    "429": "Too many requests; wait for Retry-After seconds.",
    "503": "The database or the embedder failed; a retry may succeed.",
}
_IDEMPOTENCY = {
    "name": IDEMPOTENCY_HEADER,
    "in": "header",
    "description": "The same write, sent again with the same value, takes effect once.",
    "schema": {"type": "string", "maxLength": MAX_IDEMPOTENCY_KEY_CHARS},
}


class _PortableSchemas(GenerateJsonSchema):
    def tuple_schema(self, schema: TupleSchema) -> dict[str, Any]:
        """Pairs as arrays of a fixed length, since some OpenAPI tools misread `prefixItems`."""
        described = super().tuple_schema(schema)
        if items := described.pop("prefixItems", None):
            described["items"] = self.get_union_of_schemas(items)
        return described


def _json(schema: object) -> dict[str, Any]:
    return {"content": {"application/json": {"schema": schema}}}


def describe(routes: Sequence[Route]) -> dict[str, Any]:
    models: list[tuple[type[Record], JsonSchemaMode]] = [
        (model, "validation") for route in routes for model in (route.request, route.reply)
    ]
    references, definitions = models_json_schema(
        models, ref_template=_SCHEMAS + "{model}", schema_generator=_PortableSchemas
    )
    failures = {
        status: {"description": meaning, **_json({"$ref": _SCHEMAS + "Error"})}
        for status, meaning in _FAILURES.items()
    }

    def operation(route: Route) -> dict[str, Any]:
        reply = {"description": "Done.", **_json(references[route.reply, "validation"])}
        return {
            "operationId": route.path.strip("/").replace("/", "_"),
            "description": route.description,
            "security": [{"key": []}],
            "parameters": [_IDEMPOTENCY],
            "requestBody": {"required": True, **_json(references[route.request, "validation"])},
            "responses": {"200": reply, **failures},
        }

    health = {"200": {"description": "It can serve."}, "503": failures["503"]}
    metrics = {"200": {"description": "Prometheus metrics, summed over the workers."}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "memory_adapters", "version": version("memory_adapters")},
        "paths": {
            **{route.path: {"post": operation(route)} for route in routes},
            "/healthz": {"get": {"operationId": "healthz", "responses": health}},
            "/metrics": {"get": {"operationId": "metrics", "responses": metrics}},
        },
        "components": {
            "schemas": {**definitions["$defs"], "Error": _ERROR},
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
        },
    }

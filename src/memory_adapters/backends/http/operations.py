"""The protocols' methods as messages, from which both the server and its client are built.

A method's request is a JSON object of its arguments, and its reply is `{"result": ...}`.
"""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Protocol, get_args, get_origin, get_type_hints

from pydantic import FailFast, Field, create_model

from memory_adapters.core import limits
from memory_adapters.core.fields import NamespaceField, Record
from memory_adapters.core.namespaces import Namespace
from memory_adapters.protocols import backend as protocols

API_ROOT = "/api/v1/"
IDEMPOTENCY_HEADER = "Idempotency-Key"


@dataclass(frozen=True)
class Operation:
    method: Callable[..., Any]
    """As its protocol declares it."""
    request: type[Record]
    reply: type[Record]

    @property
    def name(self) -> str:
        return self.method.__name__

    @property
    def path(self) -> str:
        return API_ROOT + self.name


def _checked(annotation: Any) -> Any:
    """The type to validate an argument by. The public protocol's annotations carry no checks."""
    if annotation == Namespace:
        return NamespaceField
    is_annotated = get_origin(annotation) is Annotated
    kind, *checks = get_args(annotation) if is_annotated else (annotation,)
    if get_origin(kind) is not Sequence:
        return annotation
    # A list stops at its limit or its first fault, where a Sequence would go through every item.
    items = list[get_args(kind)[0]]  # type: ignore[misc, valid-type]
    return Annotated[items, FailFast(), *(checks or [Field(max_length=limits.MAX_BATCH_ITEMS)])]


def _operation(method: Callable[..., Any]) -> Operation:
    hints = get_type_hints(method, include_extras=True)
    _, *parameters = inspect.signature(method).parameters.values()
    arguments: dict[str, Any] = {
        each.name: (_checked(hints[each.name]), ... if each.default is each.empty else each.default)
        for each in parameters
    }
    result = hints["return"]
    if get_origin(result) is Sequence:
        result = list[get_args(result)[0]]  # type: ignore[misc]
    title = method.__name__.title().replace("_", "")
    return Operation(
        method,
        request=create_model(f"{title}Request", __base__=Record, **arguments),
        reply=create_model(f"{title}Reply", __base__=Record, result=(result, ...)),
    )


OPERATIONS = [
    _operation(method)
    for protocol in vars(protocols).values()
    if isinstance(protocol, type) and Protocol in protocol.__bases__
    for name, method in vars(protocol).items()
    if inspect.isfunction(method) and not name.startswith("_")
]

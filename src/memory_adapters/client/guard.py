"""Lets a tool run only on memories that pass the authority gate."""

import functools
import inspect
import sys
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from memory_adapters.client.async_client import AsyncClient, sync_client
from memory_adapters.client.client import Client, scope_of
from memory_adapters.core import limits
from memory_adapters.core.records import Hit, Memory, is_id
from memory_adapters.core.validation import check_label
from memory_adapters.core.workers import in_worker
from memory_adapters.errors import InvalidInput, NotAuthorized

_Result = TypeVar("_Result")
_CITED, _HANDED = "memory_ids", "memories"


def guard(
    client: Client | AsyncClient | Callable[[], Client | AsyncClient], action: str
) -> Callable[[Callable[..., _Result]], Callable[..., _Result]]:
    """Decorate a function, sync or async, below any framework's own tool decorator.

    The function gains the argument `memory_ids` and runs only if those memories may justify
    `action`; otherwise the call raises `NotAuthorized`. If it has a parameter `memories`, that is
    hidden from callers and receives the cited memories as they are stored.

    Args:
        client: The client, or a function that gives it for each call.
        action: The kind of action that the function takes.

    Returns:
        The decorator.

    Raises:
        Unsupported: The backend has no authority gate.
    """
    check_label(action, "action")
    if not callable(client):
        scope_of(sync_client(client)).records("guard")

    def passed(cited: object) -> list[Memory]:
        asking = sync_client(client() if callable(client) else client)
        decision = asking.authorize(action, _references(cited))
        if not decision.allowed:
            raise _refusal_type()(f"Refused. {decision.reason} {_advice(action)}")
        return list(decision.memories)

    def decorate(function: Callable[..., _Result]) -> Callable[..., _Result]:
        own = _own_signature(function)
        shown = _shown_signature(own, action)

        def bind(args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[dict[str, Any], object]:
            if _HANDED in kwargs:  # A function with **keywords would take it for the gate's.
                raise TypeError(f"{_HANDED} comes from the gate; cite memories in {_CITED}.")
            bound = shown.bind(*args, **{_CITED: (), **kwargs})
            bound.apply_defaults()
            return bound.arguments, bound.arguments.pop(_CITED)

        def call(arguments: dict[str, Any], memories: list[Memory]) -> Any:
            bound = own.bind_partial()
            bound.arguments.update(arguments | {_HANDED: memories})
            return function(*bound.args, **bound.kwargs)

        def guarded(*args: Any, **kwargs: Any) -> Any:
            arguments, cited = bind(args, kwargs)
            return call(arguments, passed(cited))

        async def guarded_async(*args: Any, **kwargs: Any) -> Any:
            arguments, cited = bind(args, kwargs)
            return await call(arguments, await in_worker(lambda: passed(cited), None, writes=True))

        wrapper: Any = guarded_async if inspect.iscoroutinefunction(function) else guarded
        _pose_as(wrapper, function, shown, _advice(action))
        return wrapper  # type: ignore[no-any-return]

    return decorate


def _advice(action: str) -> str:
    return f"In {_CITED}, cite only the ids of memories marked 'may justify: {action}'."


def _references(cited: object) -> list[str | Memory | Hit]:
    """Whatever a model fills in reaches the gate, so that it is refused there and traced."""
    items = list(cited) if isinstance(cited, list | tuple | set) else [cited] if cited else []
    if len(items) > limits.MAX_CITATIONS:
        return ["too many"]
    return [
        item if isinstance(item, Memory | Hit) or (isinstance(item, str) and is_id(item)) else "?"
        for item in items
    ]


def _own_signature(function: Callable[..., Any]) -> inspect.Signature:
    if not inspect.isroutine(function):
        raise InvalidInput("guard decorates a function: put it below the framework's decorator.")
    # Frameworks would look text annotations up in this module, where they mean nothing.
    try:
        signature = inspect.signature(function, eval_str=True, locals={"Memory": Memory})
    except NameError as error:
        raise InvalidInput(f"guard cannot read the function's annotations: {error}.") from error
    if _CITED in signature.parameters:
        raise InvalidInput(f"guard adds {_CITED} itself; take the parameter {_HANDED} instead.")
    return signature


def _shown_signature(own: inspect.Signature, action: str) -> inspect.Signature:
    description = f"The ids of the memories that justify this {action}."
    cited = inspect.Parameter(
        _CITED, inspect.Parameter.KEYWORD_ONLY, annotation=Annotated[list[str], description]
    )
    kept = [each for each in own.parameters.values() if each.name != _HANDED]
    return own.replace(parameters=sorted([*kept, cited], key=lambda each: each.kind))


def _pose_as(
    wrapper: Any, function: Callable[..., Any], signature: inspect.Signature, advice: str
) -> None:
    """Frameworks build a tool's schema from the signature, the annotations and the docstring."""
    functools.update_wrapper(wrapper, function)
    del wrapper.__wrapped__  # Nothing may unwrap its way past the gate.
    wrapper.__signature__ = signature
    annotations = {name: each.annotation for name, each in signature.parameters.items()}
    annotations["return"] = signature.return_annotation
    wrapper.__annotations__ = {
        name: kind for name, kind in annotations.items() if kind is not signature.empty
    }
    summary, gap, rest = (inspect.getdoc(function) or "").partition("\n\n")
    wrapper.__doc__ = f"{summary} {advice}{gap}{rest}".strip()


def _refusal_type() -> type[NotAuthorized]:
    """LangGraph ends a run on a tool's error, unless it is also a `ToolInvocationError`."""
    tool_node = sys.modules.get("langgraph.prebuilt.tool_node")
    shown = getattr(tool_node, "ToolInvocationError", None)
    return NotAuthorized if shown is None else _also_a(shown)


@functools.cache
def _also_a(shown: type[Exception]) -> type[NotAuthorized]:
    def construct(self: Any, message: str) -> None:
        Exception.__init__(self, message)
        self.message = message

    return type("NotAuthorized", (NotAuthorized, shown), {"__init__": construct})

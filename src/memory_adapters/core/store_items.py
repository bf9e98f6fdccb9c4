"""LangGraph's store items, as the engine and exports see them, and the filters on their values.

An item is a memory in the compartment `STORE_LABEL`. Its text is what a query searches. Its
metadata holds the item's `namespace` and `key`, and each field of its value with a dot in front.
"""

from collections.abc import Callable, Mapping
from functools import partial
from operator import call
from typing import Any

from memory_adapters.core import limits
from memory_adapters.core.filters import OPERATORS, check_where, has_operators, json_equal
from memory_adapters.core.validation import check_json_object
from memory_adapters.errors import InvalidInput, Unsupported

STORE_LABEL = "store"
ITEM_FORMAT = 1
FIELD_MARK = "."
_SYMBOLS = ("$eq", "$ne", "$gt", "$gte", "$lt", "$lte")


def labels_of(metadata: Mapping[str, Any]) -> tuple[str, ...] | None:
    """The item's namespace in the store, or None if this is not the metadata of an item."""
    labels = metadata.get("namespace")
    is_item = "searchable" in metadata and isinstance(labels, list | tuple)
    return tuple(map(str, labels or ())) if is_item else None


def value_of(metadata: Mapping[str, Any]) -> dict[str, Any]:
    if metadata.get("format") != ITEM_FORMAT:
        raise Unsupported("This item was written by a newer memory_adapters; upgrade to read it.")
    return {name[1:]: each for name, each in metadata.items() if name.startswith(FIELD_MARK)}


def check_metadata(value: object, name: str) -> dict[str, Any]:
    """An item's metadata may be larger than a memory's, because agents keep whole files there."""
    is_item = isinstance(value, Mapping) and labels_of(value) is not None
    limit = limits.MAX_ITEM_BYTES if is_item else limits.MAX_METADATA_BYTES
    return check_json_object(value, name, limit)


def check_filter(filter: object, name: str) -> dict[str, Any]:
    checked = check_json_object({} if filter is None else filter, name)
    if has_operators(checked):
        raise InvalidInput("A filter's operators go under a field, as in {'stars': {'$gte': 4}}.")
    _check_condition(checked)
    return checked


def _check_condition(condition: Any) -> None:
    if has_operators(condition):
        for symbol in condition:
            if symbol not in _SYMBOLS:
                raise InvalidInput(
                    f"Unsupported operator {symbol!r:.60} in filter. Use {' '.join(_SYMBOLS)}."
                )
        check_where({"field": condition}, "filter")
    elif isinstance(condition, dict | list):
        for each in condition.values() if isinstance(condition, dict) else condition:
            _check_condition(each)


def compile_filter(condition: Any, mark: str = "") -> Callable[[Any], bool]:
    """A test of values. A dict matches if the fields that it names do; an absent one is None.

    `mark` stands in front of the value's top-level names, as it does in an item's metadata.
    """
    if has_operators(condition):
        operations = [(OPERATORS[symbol], operand) for symbol, operand in condition.items()]
        return lambda value: all(holds(value, operand) for holds, operand in operations)
    if isinstance(condition, dict):
        fields = [
            (mark + name, [mark + first, *rest], compile_filter(each))
            for name, each in condition.items()
            for first, *rest in [name.split(".")]
        ]
        return lambda value: (
            isinstance(value, dict)
            and all(test(_field(value, name, path)) for name, path, test in fields)
        )
    if isinstance(condition, list):
        tests = [*map(compile_filter, condition)]
        return lambda value: (
            isinstance(value, list) and len(value) == len(tests) and all(map(call, tests, value))
        )
    return partial(json_equal, condition)


def _field(value: dict[str, Any], name: str, path: list[str]) -> Any:
    """The field with this very name, or else the one at its dotted path."""
    if name in value:
        return value[name]
    found: Any = value
    for step in path:
        found = found.get(step) if isinstance(found, dict) else None
    return found

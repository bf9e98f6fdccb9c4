"""LangGraph's store items, as the engine and exports see them, and the filters on their values.

An item is a memory in the compartment `STORE_LABEL`. Its text is what a query searches. Its
metadata holds the item's `namespace` and `key`, and each field of its value with a dot in front.
"""

from collections.abc import Mapping
from typing import Any

from memory_adapters.core import limits
from memory_adapters.core.filters import OPERATORS, check_where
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


def _has_operators(condition: Any) -> bool:
    return isinstance(condition, dict) and any(name.startswith("$") for name in condition)


def check_filter(filter: object, name: str) -> dict[str, Any]:
    checked = check_json_object({} if filter is None else filter, name)
    if _has_operators(checked):
        raise InvalidInput("A filter's operators go under a field, as in {'stars': {'$gte': 4}}.")
    _check_condition(checked)
    return checked


def _check_condition(condition: Any) -> None:
    if _has_operators(condition):
        for symbol in condition:
            if symbol not in _SYMBOLS:
                raise InvalidInput(
                    f"Unsupported operator {symbol!r:.60} in filter. Use {' '.join(_SYMBOLS)}."
                )
        check_where({"field": condition}, "filter")
    elif isinstance(condition, dict | list):
        for each in condition.values() if isinstance(condition, dict) else condition:
            _check_condition(each)


def matches(value: Any, condition: Any) -> bool:
    """A dict matches if the fields that it names do. An absent field reads as None."""
    if _has_operators(condition):
        return all(OPERATORS[symbol](value, operand) for symbol, operand in condition.items())
    if isinstance(condition, dict):
        return isinstance(value, dict) and all(
            matches(_field(value, name), each) for name, each in condition.items()
        )
    if isinstance(condition, list):
        same_size = isinstance(value, list) and len(value) == len(condition)
        return same_size and all(map(matches, value, condition))
    return OPERATORS["$eq"](value, condition)


def _field(value: dict[str, Any], name: str) -> Any:
    """The field with this very name, or else the one at this dotted path."""
    if name in value:
        return value[name]
    found: Any = value
    for step in name.split("."):
        found = found.get(step) if isinstance(found, dict) else None
    return found

"""The store's filters: equality and comparisons, on nested values too."""

from collections.abc import Mapping
from typing import Any

from memory_adapters.core.filters import OPERATORS, check_where
from memory_adapters.core.validation import check_json_object
from memory_adapters.errors import InvalidInput

_SYMBOLS = ("$eq", "$ne", "$gt", "$gte", "$lt", "$lte")


def _has_operators(condition: Any) -> bool:
    return isinstance(condition, dict) and any(name.startswith("$") for name in condition)


def check_filter(filter: Mapping[str, Any] | None) -> dict[str, Any]:
    checked = check_json_object({} if filter is None else filter, "filter")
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


def is_flat(name: str, condition: Any) -> bool:
    """Whether a backend's `where` on the top-level field means the same as `matches`."""
    return "." not in name and (_has_operators(condition) or not isinstance(condition, dict | list))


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

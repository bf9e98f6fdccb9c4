"""Metadata filters: `{"topic": "x", "stars": {"$gte": 4}}`."""

import operator
from collections.abc import Callable, Hashable, Mapping
from functools import cached_property
from typing import Any

from memory_adapters.core.validation import check_json_object, wrong_type
from memory_adapters.errors import InvalidInput


def json_equal(left: Any, right: Any) -> bool:
    """Equality as JSON has it, where true is not 1."""
    if left != right:
        return False
    if isinstance(left, dict):
        return all(json_equal(value, right[name]) for name, value in left.items())
    if isinstance(left, list):
        return all(map(json_equal, left, right))
    return isinstance(left, bool) == isinstance(right, bool)


def _order_kind(value: object) -> type | None:
    if isinstance(value, str):
        return str
    return float if isinstance(value, int | float) and not isinstance(value, bool) else None


def _ordering(compare: Callable[[Any, Any], bool]) -> Callable[[Any, Any], bool]:
    return lambda value, bound: _order_kind(value) is _order_kind(bound) and compare(value, bound)


def _hashable(value: Any) -> Hashable:
    """Two of these are equal where `json_equal` says that their values are."""
    if isinstance(value, dict):
        return frozenset((name, _hashable(each)) for name, each in value.items())
    if isinstance(value, list):
        return tuple(map(_hashable, value))
    return (bool, value) if isinstance(value, bool) else value


class _Choices(list[Any]):
    """The checked operand of `$in` or `$nin`, which is looked up by hash."""

    @cached_property
    def members(self) -> frozenset[Hashable]:
        return frozenset(map(_hashable, self))


def _among(value: Any, choices: list[Any]) -> bool:
    checked = choices if isinstance(choices, _Choices) else _Choices(choices)
    return _hashable(value) in checked.members


_ORDERINGS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}
OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    "$eq": json_equal,
    "$ne": lambda value, other: not json_equal(value, other),
    **{name: _ordering(compare) for name, compare in _ORDERINGS.items()},
    "$in": _among,
    "$nin": lambda value, choices: not _among(value, choices),
}


def has_operators(condition: Any) -> bool:
    return isinstance(condition, dict) and any(name.startswith("$") for name in condition)


def _tests(condition: Any) -> Mapping[str, Any]:
    return condition if has_operators(condition) else {"$eq": condition}


def _unknown_operator(name: str) -> InvalidInput:
    return InvalidInput(
        f"Unknown operator {name!r:.60} in where. "
        f"Use one of {' '.join(OPERATORS)}, as in {{'stars': {{'$gte': 4}}}}."
    )


def check_where(value: object, name: str) -> dict[str, Any]:
    where = check_json_object(value, name)
    for field, condition in where.items():
        if field.startswith("$"):
            raise _unknown_operator(field)
        for symbol, operand in _tests(condition).items():
            if symbol not in OPERATORS:
                raise _unknown_operator(symbol)
            if symbol in ("$in", "$nin"):
                if not isinstance(operand, list):
                    raise wrong_type(f"The value of {symbol}", "a list", operand)
                condition[symbol] = _Choices(operand)
            if symbol in _ORDERINGS and _order_kind(operand) is None:
                raise wrong_type(f"The value of {symbol}", "a number or text", operand)
    return where


def matches_where(metadata: Mapping[str, Any], where: Mapping[str, Any]) -> bool:
    """Whether every condition holds. An absent name reads as None."""
    return all(
        OPERATORS[symbol](metadata.get(field), operand)
        for field, condition in where.items()
        for symbol, operand in _tests(condition).items()
    )

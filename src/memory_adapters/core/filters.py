"""Metadata filters: `{"topic": "x", "stars": {"$gte": 4}}`."""

import operator
from collections.abc import Callable, Mapping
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


def _among(value: Any, choices: list[Any]) -> bool:
    return value in choices and any(json_equal(value, choice) for choice in choices)


_ORDERINGS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}
OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    "$eq": json_equal,
    "$ne": lambda value, other: not json_equal(value, other),
    **{name: _ordering(compare) for name, compare in _ORDERINGS.items()},
    "$in": _among,
    "$nin": lambda value, choices: not _among(value, choices),
}


def _tests(condition: Any) -> Mapping[str, Any]:
    has_operator = isinstance(condition, dict) and any(name.startswith("$") for name in condition)
    return condition if has_operator else {"$eq": condition}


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
            if symbol in ("$in", "$nin") and not isinstance(operand, list):
                raise wrong_type(f"The value of {symbol}", "a list", operand)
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

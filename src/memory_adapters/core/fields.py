"""The base of our records, and field types that apply the rules in `validation`."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, ValidationInfo

from memory_adapters.core import limits, validation
from memory_adapters.core.filters import check_where
from memory_adapters.core.namespaces import Namespace, check_full_namespace
from memory_adapters.core.store_items import check_metadata
from memory_adapters.errors import InvalidInput


class Record(BaseModel):
    """A frozen model whose constructor raises `InvalidInput`."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        defer_build=True,
        ser_json_bytes="base64",
        val_json_bytes="base64",
    )

    def __init__(self, /, **fields: Any) -> None:
        try:
            super().__init__(**fields)
        except ValidationError as error:
            raise invalid_input(error) from None

    # Without this mark pydantic would send nested and JSON validation through `__init__` too.
    __init__.__pydantic_base_init__ = True  # type: ignore[attr-defined]


def invalid_input(error: ValidationError) -> InvalidInput:
    """Name the first fault, without repeating the input."""
    fault = error.errors(include_input=False, include_url=False)[0]
    cause = fault.get("ctx", {}).get("error")
    if isinstance(cause, InvalidInput):
        return cause
    place = ".".join(map(str, fault["loc"]))
    if fault["type"] == "extra_forbidden":
        return InvalidInput(f"Unknown argument {place!r:.80}.")
    return InvalidInput(f"{place:.80}: {fault['msg']}." if place else f"{fault['msg']}.")


def checked_by(check: Callable[[Any, str], Any]) -> BeforeValidator:
    def validate(value: Any, info: ValidationInfo) -> Any:
        return check(value, info.field_name or "The value")

    return BeforeValidator(validate)


Text = Annotated[str, checked_by(validation.check_text)]
Label = Annotated[str, checked_by(validation.check_label)]
Time = Annotated[datetime, checked_by(validation.check_time)]
LocalTime = Annotated[datetime, checked_by(validation.check_local_time)]
UpperBound = Annotated[datetime, checked_by(validation.check_upper_bound)]
Fraction = Annotated[float, checked_by(validation.check_fraction)]
Flag = Annotated[bool, checked_by(validation.check_flag)]
TopK = Annotated[int, checked_by(partial(validation.check_count, limit=limits.MAX_TOP_K))]
Kinds = Annotated[frozenset[str], checked_by(validation.check_kinds)]
Metadata = Annotated[dict[str, Any], checked_by(check_metadata)]
Where = Annotated[dict[str, Any], checked_by(check_where)]
NamespaceField = Annotated[Namespace, checked_by(check_full_namespace)]
QueryText = Annotated[str, checked_by(lambda value, _: validation.check_query(value, "query"))]

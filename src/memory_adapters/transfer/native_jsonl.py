"""The JSON Lines export: a header, a line for each record, and an end that counts them."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter, ValidationError

from memory_adapters.core.derivation import is_derived_compartment
from memory_adapters.core.fields import Label, NamespaceField, Record, invalid_input
from memory_adapters.core.namespaces import is_within
from memory_adapters.errors import InvalidInput, Unsupported
from memory_adapters.protocols.export import Line, MemoryLine, StateLine
from memory_adapters.transfer.report import at_place

FORMAT_NAME = "memory_adapters"
FORMAT_VERSION = 1

_LINE: TypeAdapter[Line] = TypeAdapter(Annotated[Line, Field(discriminator="type")])
# JSON allows these unescaped, but terminals obey them and some readers end a line at them.
_UNSAFE = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


class Header(Record):
    format: str = FORMAT_NAME
    version: Annotated[int, Field(ge=1, strict=True)] = FORMAT_VERSION
    scope: Literal["namespaces", "database"]
    root: NamespaceField | None = None
    """The namespace that was exported, with those below it. None if all were."""
    embedder: Label | None = None


def is_header(value: object) -> bool:
    return isinstance(value, dict) and value.get("format") == FORMAT_NAME


def write(header: Header, lines: Iterable[Line]) -> Iterator[str]:
    yield _as_text(header.model_dump(mode="json", exclude_none=True))
    count = 0
    for line in lines:
        yield _as_text({"type": line.type} | line.model_dump(mode="json", exclude_defaults=True))
        count += 1
    yield _as_text({"type": "end", "records": count})


def _as_text(record: dict[str, Any]) -> str:
    text = json.dumps(record, ensure_ascii=False)
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text) + "\n"


def read_header(value: dict[str, Any]) -> Header:
    version = value.get("version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise Unsupported(
            f"This export has format version {version}, and this version of memory_adapters reads "
            f"up to {FORMAT_VERSION}. Upgrade memory_adapters; nothing was stored."
        )
    with at_place("The export's header"):
        return Header(**value)


def read(header: Header, values: Iterator[tuple[str, Any]]) -> Iterator[Line]:
    """`values` are those after the header, each with its place in the file."""
    for count, (place, value) in enumerate(values):
        with at_place(place):
            if isinstance(value, dict) and value.get("type") == "end":
                if value.get("records") != count:
                    raise InvalidInput(
                        f"The export holds {count:,} records, not as many as its end says: lines "
                        "were lost or added."
                    )
                if next(values, None):
                    raise InvalidInput("The export ends here, but the file goes on.")
                return
            line = _checked(header, value)
        yield line
    raise InvalidInput("The export has no end record, so it was cut short.")


def _checked(header: Header, value: object) -> Line:
    try:
        line = _LINE.validate_python(value)
    except ValidationError as error:
        raise invalid_input(error) from None
    if isinstance(line, MemoryLine | StateLine):
        if is_derived_compartment(line.namespace):
            raise InvalidInput("An export holds no derived items; `distill` makes them again.")
        if header.root is not None and not is_within(line.namespace, header.root):
            raise InvalidInput(f"{line.namespace!r} is outside the exported {header.root!r}.")
    if header.scope != "database" and (line.tenant or not isinstance(line, MemoryLine | StateLine)):
        raise InvalidInput(
            "Only a whole database's export holds tenants, keys, aliases or a trace."
        )
    return line

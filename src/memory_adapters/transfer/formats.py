"""The export's two formats: JSON Lines, which comes back whole, and CSV, for a spreadsheet."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter, ValidationError

from memory_adapters.core.derivation import is_derived_compartment
from memory_adapters.core.fields import Label, NamespaceField, Record, invalid_input
from memory_adapters.core.namespaces import is_within, owner_of
from memory_adapters.errors import InvalidInput, Unsupported
from memory_adapters.protocols.export import Line, MemoryLine, StateLine
from memory_adapters.transfer.report import at_place

FORMAT_NAME = "memory_adapters"
FORMAT_VERSION = 1
CSV_COLUMNS = (
    "id", "content", "speaker", "session", "at", "key", "metadata", "importance", "expires_at",
    "action_scope", "stored_by", "namespace", "tenant",
)  # fmt: skip

_LINE: TypeAdapter[Line] = TypeAdapter(Annotated[Line, Field(discriminator="type")])
# JSON allows these unescaped, but terminals obey them and some readers end a line at them.
_UNSAFE = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
# An apostrophe keeps a spreadsheet from running a cell as a formula. A cell that starts with an
# apostrophe gets one too, so that an import can always take the first one off.
_NEEDS_APOSTROPHE = re.compile(r"['\t\r]|\s*[=+\-@＝＋－＠]")


class Header(Record):
    format: str = FORMAT_NAME
    version: Annotated[int, Field(ge=1, strict=True)] = FORMAT_VERSION
    scope: Literal["namespaces", "database"]
    root: NamespaceField | None = None
    """The namespace that was exported, with those below it. None if all were."""
    embedder: Label | None = None


def write_jsonl(header: Header, lines: Iterable[Line]) -> Iterator[str]:
    """A header, a line for each record, and an end that counts them."""
    yield _as_text(header.model_dump(mode="json", exclude_none=True))
    count = 0
    for line in lines:
        yield _as_text({"type": line.type} | line.model_dump(mode="json", exclude_defaults=True))
        count += 1
    yield _as_text({"type": "end", "records": count})


def _as_text(record: dict[str, Any]) -> str:
    text = json.dumps(record, ensure_ascii=False)
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text) + "\n"


def read_header(value: Any) -> Header | None:
    if not isinstance(value, dict) or value.get("format") != FORMAT_NAME:
        return None
    version = value.get("version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise Unsupported(
            f"This export has format version {version}, and this version of memory_adapters reads "
            f"up to {FORMAT_VERSION}. Upgrade memory_adapters; nothing was stored."
        )
    with at_place("The export's header"):
        return Header(**value)


def read_jsonl(header: Header, values: Iterator[tuple[str, Any]]) -> Iterator[Line]:
    """`values` are those after the header, each with its place in the file."""
    for count, (place, value) in enumerate(values):
        with at_place(place):
            if isinstance(value, dict) and value.get("type") == "end":
                if value.get("records") != count:
                    raise InvalidInput("The export's count is wrong: lines were lost or added.")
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
        raise InvalidInput("Only a whole database's export has tenants, keys, aliases or a trace.")
    return line


def is_listed(line: Line) -> bool:
    """Whether it is a memory that `list` would give."""
    if not isinstance(line, MemoryLine):
        return False
    return not line.memory.deleted and owner_of(line.namespace) == line.namespace


def write_csv(lines: Iterable[Line]) -> Iterator[str]:
    yield _csv_row(CSV_COLUMNS)
    for line in filter(is_listed, lines):
        fields = line.model_dump(mode="json")
        fields |= fields["memory"] | fields["memory"]["versions"][-1]
        yield _csv_row(_cell(fields[name]) for name in CSV_COLUMNS)


def _csv_row(cells: Iterable[str]) -> str:
    text = io.StringIO()
    # Quoted cells stay whole in a spreadsheet that assumes another delimiter.
    csv.writer(text, quoting=csv.QUOTE_ALL).writerow(cells)
    return text.getvalue()


def _cell(value: object) -> str:
    if value in (None, [], {}):
        return ""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return f"'{text}" if _NEEDS_APOSTROPHE.match(text) else text


def cell_text(cell: str) -> str:
    """Take off the apostrophe that the export put before a cell."""
    return cell[1:] if cell.startswith("'") and _NEEDS_APOSTROPHE.match(cell[1:]) else cell

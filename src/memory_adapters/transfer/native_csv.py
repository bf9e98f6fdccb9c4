"""The CSV export: the current memories, for reading in a spreadsheet."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator

from memory_adapters.core.namespaces import owner_of
from memory_adapters.protocols.export import Line, MemoryLine

COLUMNS = (
    "id", "content", "speaker", "session", "at", "key", "metadata", "importance", "expires_at",
    "action_scope", "stored_by", "namespace", "tenant",
)  # fmt: skip
# An apostrophe keeps a spreadsheet from running a cell as a formula. A cell that starts with an
# apostrophe gets one too, so that an import can always take the first one off.
_NEEDS_APOSTROPHE = re.compile(r"['\t\r]|\s*[=+\-@＝＋－＠]")


def is_listed(line: Line) -> bool:
    """Whether it is a memory that `list` would give."""
    return (
        isinstance(line, MemoryLine)
        and not line.memory.deleted
        and owner_of(line.namespace) == line.namespace
    )


def write(lines: Iterable[Line]) -> Iterator[str]:
    yield _row(COLUMNS)
    for line in lines:
        if isinstance(line, MemoryLine) and is_listed(line):
            fields = line.model_dump(mode="json")
            fields |= fields["memory"] | fields["memory"]["versions"][-1]
            yield _row(_cell(fields[name]) for name in COLUMNS)


def _row(cells: Iterable[str]) -> str:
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

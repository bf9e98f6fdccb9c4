"""CSV and TSV, with any usual delimiter and anything above the header."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, product
from typing import IO, Any, NamedTuple

from memory_adapters.core import limits
from memory_adapters.core.namespaces import check_full_namespace
from memory_adapters.errors import InvalidInput
from memory_adapters.transfer import formats
from memory_adapters.transfer.readers.rows import KNOWN, OWNERS, SPEAKERS, Row, field_name
from memory_adapters.transfer.report import Notes, at_place

_NO_DELIMITER = "\x1f"
_MAX_LINES_ABOVE = 50
_ROWS_SAMPLED = 20
_TELLING_NAMES = {*KNOWN, *OWNERS, *SPEAKERS}


class _Layout(NamedTuple):
    known: int
    """How many of the header's names are known. The layout with the most is the right one."""
    names: list[str]
    lines_above: int
    delimiter: str


def _lines(head: str) -> list[str]:
    return list(islice(io.StringIO(head, newline=""), _MAX_LINES_ABOVE + _ROWS_SAMPLED))


def _find_layout(head: str) -> _Layout | None:
    """The first line that could be a header, unless that is a title above a clearer one."""
    layouts = []
    for (above, line), delimiter in product(enumerate(_lines(head)[:_MAX_LINES_ABOVE]), ",;\t|"):
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
        names = [cell.strip() for cell in cells]
        if "content" in (fields := set(map(field_name, names))):
            used = delimiter if names[1:] else _NO_DELIMITER
            layouts.append(_Layout(len(fields & KNOWN), names, above, used))
    layouts.sort(key=lambda it: (it.known < 2, it.lines_above, -it.known, -len(it.names)))
    return layouts[0] if layouts else None


def looks_like_table(head: str, is_markdown: bool) -> bool:
    """Prose can hold ", content, date" too, and Markdown can quote a table."""
    layout = _find_layout(head)
    if layout is None:
        return not is_markdown and _has_another_header(_lines(head)[:_ROWS_SAMPLED])
    if layout.delimiter == "|" and not layout.names[0]:
        return False
    if is_markdown or layout.delimiter == _NO_DELIMITER:
        return layout.lines_above == 0 and (layout.known > 1 or not is_markdown)
    if layout.known > 1 and layout.lines_above == 0:
        return True
    rows = csv.reader(_lines(head)[layout.lines_above + 1 :], delimiter=layout.delimiter)
    widths = [len(row) for row in rows if any(row)]
    return 2 * widths.count(len(layout.names)) >= max(len(widths), 1)


def _has_another_header(lines: list[str]) -> bool:
    """Read as notes, a table with no `content` would lose its owners, speakers and dates."""
    for delimiter in ",;\t":
        with suppress(csv.Error, ValueError):  # Or there is no line with anything in it.
            header, *rows = filter(None, csv.reader(lines, delimiter=delimiter))
            is_regular = bool(rows) and {len(row) for row in rows[:-1] or rows} == {len(header)}
            if is_regular and header[1:] and not _TELLING_NAMES.isdisjoint(map(field_name, header)):
                return True
    return False


def read(stream: IO[str], head: str, notes: Notes) -> Iterator[Row]:
    layout = _find_layout(head)
    if layout is None:
        first = head.strip().splitlines()[0]
        raise InvalidInput(
            f"The table has no column named content. It starts with {first!r:.80}. "
            "If it is no table, pass --format text."
        )
    names = [name or f"column {number}" for number, name in enumerate(layout.names, 1)]
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise InvalidInput(f"Line {layout.lines_above + 1}: Two columns are named {repeated[0]!r}.")
    above = _lines(head)[: layout.lines_above]
    notes.add("Lines above the header left out", sum(any(map(str.isalnum, it)) for it in above))
    is_export = set(formats.CSV_COLUMNS) <= set(names)
    for place, cells in _rows(stream, head, layout):
        texts = [re.sub("\r\n?", "\n", cell.strip()) for cell in cells]
        # Joined files repeat their header, and a table copied from a chat ends in a fence.
        if not any(texts) or texts in (layout.names, ["```"]):
            continue
        if any(texts[len(names) :]):
            raise InvalidInput(
                f"{place}: It has {len(cells)} cells, and the header {len(names)}. Put quotes "
                f"around a cell that holds {layout.delimiter!r}."
            )
        texts = [*map(formats.cell_text, cells)] if is_export else texts
        fields = dict(zip(names, texts, strict=False))
        yield _exported_row(place, fields) if is_export else Row(place, fields)


def _rows(stream: IO[str], head: str, layout: _Layout) -> Iterator[tuple[str, list[str]]]:
    # The limit is the process's, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_TEXT_CHARS + 1))
    skipped = layout.lines_above + 1
    dialect: dict[str, Any] = {"delimiter": layout.delimiter, "skipinitialspace": True}
    if layout.delimiter == "\t" and not _quotes_are_csv(_lines(head)[skipped:], dialect):
        dialect["quoting"] = csv.QUOTE_NONE
    reader = csv.reader(islice(stream, skipped, None), strict=True, **dialect)
    number = skipped + 1
    try:
        for cells in reader:
            yield f"Line {number}", cells
            number = skipped + reader.line_num + 1
    except csv.Error as error:
        cause = f"A quote is out of place or never closed, or a cell too long: {error}."
        raise InvalidInput(f"Line {number}: {cause}") from None


def _quotes_are_csv(lines: list[str], dialect: dict[str, Any]) -> bool:
    """Spreadsheets quote cells in TSV as in CSV. Other programs leave quotes as they are."""
    try:
        list(csv.reader(lines, strict=True, **dialect))
    except csv.Error as error:
        return "end of data" in str(error)
    return True


def _exported_row(place: str, fields: dict[str, str]) -> Row:
    del fields["id"]
    namespace: object = fields.pop("namespace", "") or []
    with suppress(TypeError, ValueError, RecursionError):
        namespace = json.loads(str(namespace))
    with at_place(place):
        tenant = fields.pop("tenant", "")
        return Row(place, fields, check_full_namespace(namespace, "namespace"), tenant)

"""Recognises a file's format, and reads every format as the lines of an export."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Any, Literal, get_args

from more_itertools import constrained_batches

from memory_adapters.core.namespaces import Namespace, owner_of
from memory_adapters.errors import InvalidInput
from memory_adapters.protocols.export import Line, MemoryLine, StateLine
from memory_adapters.transfer import formats
from memory_adapters.transfer.files import File, TextFile, open_texts
from memory_adapters.transfer.readers import documents, prose, tables
from memory_adapters.transfer.readers.dates import DateOrder, Dates
from memory_adapters.transfer.readers.rows import Row, RowReader
from memory_adapters.transfer.report import ImportReport, Notes, Progress, at_place

ImportFormat = Literal["json", "csv", "text"]

_YEAR_LAST = "Dates such as 24-03-25 read with the year last; --date-order ymd puts it first"
_HEAD_CHARS = 100_000
_BATCH_LINES, _BATCH_CHARS = 500, 4_000_000
# Not every bracket starts JSON: notes may begin with "[ ] call Noor" or "[[Bees]]".
_JSON_START = re.compile(r"""\s*+(\[\s*+)*(\{\s*+(["'}]|\Z)|\[\s*+("|\]?\s*+\Z))""")


class Source:
    """A file that has been read once to its end and found sound."""

    def __init__(self, texts: list[TextFile], format: str | None, dates: Dates, notes: Notes):
        self._texts, self._asked_format, self._notes = texts, format, notes
        self._now, self._rows = datetime.now(UTC), RowReader(dates, notes)
        self.format, self.counts, self.authorised = "", Counter[str](), 0
        self.header: formats.Header | None = None
        self.owners: set[tuple[str, Namespace]] = set()
        """Each tenant and user that the file holds something of."""
        for line in self._lines():
            self.counts[line.type] += 1
            if isinstance(line, MemoryLine | StateLine):
                self.owners.add((line.tenant, owner_of(line.namespace)[:1]))
            if isinstance(line, MemoryLine):
                self.authorised += bool(line.memory.versions[-1].action_scope)
        dates.require_clear_order()
        notes.add(_YEAR_LAST, dates.maybe_year_first)
        if len(self._rows.owners) == 1:  # Then the rows that name nobody are that user's too.
            self._rows.default_owner = only = min(self._rows.owners)
            self.owners = {(tenant, user or only) for tenant, user in self.owners}
        self.is_database = self.header is not None and self.header.scope == "database"
        self.notes = Notes(notes)  # A copy, since each further reading counts again.

    def _lines(self) -> Iterator[Line]:
        for text in self._texts:
            for line in self._read(text):
                expiry = line.memory.expires_at if isinstance(line, MemoryLine) else None
                if expiry and expiry <= self._now:
                    self._notes.add("Expired memories left out")
                else:
                    yield line

    def batches(self, progress: Progress) -> Iterator[list[Line]]:
        done = 0
        for batch in _in_batches(self._lines()):
            yield batch
            done += len(batch)
            if progress:
                progress(done, self.counts.total())

    def report(self, notes: Notes, **counts: Any) -> ImportReport:
        counts = {"already_there": 0, "restored": False} | counts
        return ImportReport(format=self.format, notes=notes.sentences(), **counts)

    def _read(self, text: TextFile) -> Iterator[Line]:
        head, notes = text.rewound().read(_HEAD_CHARS), self._notes
        if not head.strip():
            raise InvalidInput("The file is empty.")
        suffix = Path(text.name.lower().removesuffix(".gz")).suffix
        self.format = self._asked_format or _recognise(head, suffix)
        if self.format == "csv":
            return self._lines_of(tables.read(text.rewound(), head, notes))
        if self.format == "text":
            return self._lines_of(prose.read(text.rewound(), suffix, notes))
        values = documents.each_value(text.rewound(), f"{text.name}: " if self._texts[1:] else "")
        first = list(islice(values, 1))
        if first and not self._texts[1:] and (header := formats.read_header(first[0][1])):
            self.format, self.header = "export", header
            return formats.read_jsonl(header, values)
        rows = (documents.read(place, value, notes, {}) for place, value in chain(first, values))
        return self._lines_of(chain.from_iterable(rows))

    def _lines_of(self, rows: Iterable[Row]) -> Iterator[Line]:
        for row in rows:
            with at_place(row.place):
                line = self._rows.read(row)
            if line:
                yield line


def _in_batches(lines: Iterable[Line]) -> Iterator[list[Line]]:
    """Cut the lines into writes, each of one type, tenant and namespace."""
    for _, alike in groupby(lines, lambda it: (it.type, it.tenant, getattr(it, "namespace", None))):
        yield from map(list, constrained_batches(alike, _BATCH_CHARS, _BATCH_LINES, _size, False))


def _size(line: Line) -> int:
    if isinstance(line, MemoryLine):
        # The 100 keeps a batch from holding very many tiny versions.
        return sum(100 + len(it.content) + len(str(it.metadata)) for it in line.memory.versions)
    return len(line.value) if isinstance(line, StateLine) else 0


def _recognise(head: str, suffix: str) -> ImportFormat:
    """The content decides. The suffix only picks the error for a file that fits no format."""
    if _JSON_START.match(head):
        return "json"
    is_markdown = suffix in prose.MARKDOWN_SUFFIXES
    if suffix in (".csv", ".tsv") or tables.looks_like_table(head, is_markdown):
        return "csv"
    return "json" if suffix in (".json", ".jsonl", ".ndjson") else "text"


@contextmanager
def open_source(
    file: File, format: ImportFormat | None, date_order: DateOrder | None, encoding: str | None
) -> Iterator[Source]:
    if format not in (None, *get_args(ImportFormat)):
        raise InvalidInput(f"format must be 'json', 'csv' or 'text', not {format!r:.40}.")
    dates, notes = Dates(date_order), Notes()
    with open_texts(file, encoding, notes) as texts:
        try:
            source = Source(texts, format, dates, notes)
        except InvalidInput as error:
            raise InvalidInput(f"{error} Nothing was stored.") from None
        yield source

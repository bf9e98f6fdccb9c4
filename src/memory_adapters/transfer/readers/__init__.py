"""Recognises a file's format, and reads every format as the lines of an export."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import chain, groupby
from typing import Literal, get_args

from memory_adapters.errors import InvalidInput
from memory_adapters.protocols.export import Line, MemoryLine, StateLine
from memory_adapters.transfer import native_jsonl
from memory_adapters.transfer.files import File, TextFile, open_texts
from memory_adapters.transfer.placement import Owner, owner_of_line
from memory_adapters.transfer.readers import documents, prose, tables
from memory_adapters.transfer.readers.dates import DateOrder, Dates
from memory_adapters.transfer.readers.json_values import each_value
from memory_adapters.transfer.readers.rows import Row, to_line
from memory_adapters.transfer.report import Notes, Progress, at_place

ImportFormat = Literal["json", "csv", "text"]

_HEAD_CHARS = 100_000
_BATCH_LINES, _BATCH_CHARS = 500, 4_000_000
# Not every bracket starts JSON: notes may begin with "[ ] call Noor" or "[[Bees]]".
_JSON_START = re.compile(r"""\s*(\[\s*)*(\{\s*(["'}]|\Z)|\[\s*("|\]?\s*\Z))""")
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")


class Source:
    """A file that has been read once to its end and found sound."""

    def __init__(self, texts: list[TextFile], format: ImportFormat | None, dates: Dates) -> None:
        self._texts, self._asked_format, self._dates = texts, format, dates
        self._now = datetime.now(UTC)
        self._notes = Notes()
        self.format = ""
        self.header: native_jsonl.Header | None = None
        self.counts: Counter[str] = Counter()
        self.owners: set[Owner] = set()
        self.authorised = 0
        for line in self.lines():
            self.counts[line.type] += 1
            if isinstance(line, MemoryLine | StateLine):
                self.owners.add(owner_of_line(line))
            if isinstance(line, MemoryLine):
                self.authorised += bool(line.memory.versions[-1].action_scope)
        dates.require_clear_order()
        self.notes = self._notes.sentences()
        for name in {text.encoding for text in texts if text.is_guessed}:
            self.notes += (f"Read as {name}, which is a guess; --encoding names another.",)

    @property
    def is_database(self) -> bool:
        return self.header is not None and self.header.scope == "database"

    def lines(self) -> Iterator[Line]:
        for text in self._texts:
            for line in self._read(text):
                expiry = line.memory.expires_at if isinstance(line, MemoryLine) else None
                if expiry and expiry <= self._now:
                    self._notes.add("Expired memories left out")
                else:
                    yield line

    def batches(self, progress: Progress | None) -> Iterator[list[Line]]:
        done = 0
        for batch in _in_batches(self.lines()):
            yield batch
            done += len(batch)
            if progress:
                progress(done, self.counts.total())

    def _read(self, text: TextFile) -> Iterator[Line]:
        with text.open() as stream:
            head = stream.read(_HEAD_CHARS)
        if not head.strip():
            raise InvalidInput("The file is empty.")
        self.format = self._asked_format or _recognise(head, text.suffix)
        with text.open() as stream:
            if self.format == "csv":
                yield from self._lines_of(tables.read(stream, head, self._notes))
            elif self.format == "text":
                yield from self._lines_of(prose.read(stream, text.suffix))
            else:
                values = each_value(stream, f"{text.name}: " if self._texts[1:] else "")
                first = next(values, None)
                if first and native_jsonl.is_header(first[1]) and not self._texts[1:]:
                    self.format, self.header = "export", native_jsonl.read_header(first[1])
                    yield from native_jsonl.read(self.header, values)
                elif first:
                    yield from self._lines_of(documents.read(chain([first], values), self._notes))

    def _lines_of(self, rows: Iterable[Row]) -> Iterator[Line]:
        for row in rows:
            with at_place(row.place):
                line = to_line(row, self._dates, self._notes)
            if line:
                yield line


def _in_batches(lines: Iterable[Line]) -> Iterator[list[Line]]:
    """Cut the lines into writes, each of one type, tenant and namespace."""
    for _, alike in groupby(lines, lambda it: (it.type, it.tenant, getattr(it, "namespace", None))):
        batch: list[Line] = []
        total = 0
        for line in alike:
            size = _size(line)
            if batch and (len(batch) == _BATCH_LINES or total + size > _BATCH_CHARS):
                yield batch
                batch, total = [], 0
            batch.append(line)
            total += size
        yield batch


def _size(line: Line) -> int:
    if isinstance(line, MemoryLine):
        # The 100 keeps a batch from holding very many tiny versions.
        return sum(100 + len(it.content) + len(str(it.metadata)) for it in line.memory.versions)
    return len(line.value) if isinstance(line, StateLine) else 0


def _recognise(head: str, suffix: str) -> ImportFormat:
    """The content decides. The suffix only picks the error for a file that fits no format."""
    if _JSON_START.match(head):
        return "json"
    if suffix in (".csv", ".tsv") or tables.looks_like_table(
        head, suffix in prose.MARKDOWN_SUFFIXES
    ):
        return "csv"
    return "json" if suffix in _JSON_SUFFIXES else "text"


@contextmanager
def open_source(
    file: File, format: ImportFormat | None, date_order: DateOrder | None, encoding: str | None
) -> Iterator[Source]:
    if format not in (None, *get_args(ImportFormat)):
        raise InvalidInput(f"format must be 'json', 'csv' or 'text', not {format!r:.40}.")
    dates = Dates(date_order)
    with open_texts(file, encoding) as texts:
        try:
            source = Source(texts, format, dates)
        except InvalidInput as error:
            raise InvalidInput(f"{error} Nothing was stored.") from None
        yield source

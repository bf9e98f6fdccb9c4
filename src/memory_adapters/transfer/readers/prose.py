"""Plain text and Markdown: a memory for each paragraph or list item."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import IO, Any

from memory_adapters.core import limits
from memory_adapters.core.validation import check_size
from memory_adapters.errors import InvalidInput
from memory_adapters.language.sentences import SENTENCE_MARKS
from memory_adapters.transfer.readers.dates import Dates
from memory_adapters.transfer.readers.rows import Row

MARKDOWN_SUFFIXES = (".md", ".markdown")
_BINARY = re.compile("\\A%PDF-|\\A\\{\\\\rtf|[\0-\x08]")
_HEADING = re.compile(r"(#{1,6})\s++(.{1,500}?)(?:\s++#++)?")
_ITEM = re.compile(r"(?:[-*+•]|\d{1,3}[.)])\s+(.*)")
_FENCE = re.compile(r"\s*(```+|~~~+)")
_RULE = re.compile(r"\s*([-*_=])(\s*\1){2,}")
_FRONT_MATTER = re.compile(r"---\n((?:[\w-]+:.*\n|[ \t]*- .*\n)+)---\n")
_SENTENCE_ENDS = tuple(SENTENCE_MARKS)
_WRAPPED_CHARS = 60


def read(stream: IO[str], head: str, suffix: str) -> Iterator[Row]:
    """A note keeps the headings above it as metadata, and one that is a date dates it."""
    if _BINARY.search(head):
        raise InvalidInput("The file is not plain text. Save it as text, CSV or JSON.")
    head = "\n".join(line.rstrip() for line in re.split("\r\n?|\n", head))
    front = _FRONT_MATTER.match(head)
    metadata = _front_matter(front[1]) if front else {}
    is_markdown = suffix in MARKDOWN_SUFFIXES or bool(re.search(r"(?m)^#{1,6} ", head))
    headings: list[tuple[int, str]] = []
    bare: Row | None = None  # A heading with nothing below it is a note itself.
    for number, text in _blocks(stream, front[0].count("\n") if front else 0, is_markdown):
        heading = _HEADING.fullmatch(text)
        level = len(heading[1]) if heading else 0
        if heading:
            if bare and level <= headings[-1][0]:
                yield bare
            headings = [each for each in headings if each[0] < level]
        titles = [title for _, title in headings]
        fields: dict[str, Any] = {
            "content": heading[2] if heading else text,
            "at": next(filter(_is_date, [*reversed(titles), metadata.get("date", "")]), None),
            "metadata": metadata | ({"heading": " > ".join(titles)} if titles else {}),
        }
        row, bare = Row(f"Line {number}", fields), None
        if heading:
            headings.append((level, heading[2]))
            bare = row
        else:
            yield row
    if bare:
        yield bare


def _front_matter(text: str) -> dict[str, str]:
    pairs = (entry.partition(":") for entry in re.split(r"\n(?=[\w-]+:)", text))
    return {name: value.strip().strip("\"'") for name, _, value in pairs}


def _is_date(text: str) -> bool:
    try:
        return not text.isdigit() and bool(Dates(None).read(text, "", ""))
    except InvalidInput:
        return False


def _blocks(stream: IO[str], skipped: int, is_markdown: bool) -> Iterator[tuple[int, str]]:
    """Each heading, paragraph, item and fenced block, with the number of its first line."""
    block: list[str] = []
    start, size, fence = 0, 0, ""
    lines = iter(lambda: stream.readline(2 * limits.MAX_TEXT_CHARS), "")
    for number, line in enumerate(chain(lines, [""]), 1):
        if number <= skipped:
            continue
        is_last, line = not line, line.rstrip().rstrip("\x1a")
        if fence and not is_last:
            fence = "" if line.strip().startswith(fence) else fence
        else:
            if opening := _FENCE.match(line):
                fence = "" if opening[1] in line[opening.end() :] else opening[1]
            item, is_break = _ITEM.fullmatch(line), not line or _RULE.fullmatch(line)
            if block and (is_break or item or not _continues(block, line, is_markdown)):
                yield start, "\n".join(block).strip()
                block = []
            if is_break:
                continue
            if not block:
                start, size, line = number, 0, item[1] if item else line
        size += len(line) + 1
        check_size(f"Line {start}: The note", size - 1, limits.MAX_TEXT_CHARS, "characters")
        block.append(line)


def _continues(block: list[str], line: str, is_markdown: bool) -> bool:
    if _HEADING.fullmatch(line) or _HEADING.fullmatch(block[0]):
        return False
    if is_markdown or line[0].isspace():
        return True
    # Plain text has a note on each line, unless a sentence runs on into the next.
    is_mid_sentence = line[0].islower() and block[0][0].isupper()
    return not block[-1].endswith(_SENTENCE_ENDS) and (
        is_mid_sentence or len(block[-1]) >= _WRAPPED_CHARS
    )

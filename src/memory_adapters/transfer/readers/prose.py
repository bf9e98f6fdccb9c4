"""Plain text and Markdown: a memory for each paragraph or list item."""

import json
import re
import tomllib
from collections.abc import Iterator
from itertools import pairwise
from typing import IO, Any

import yaml
from markdown_it import MarkdownIt

from memory_adapters.core import limits
from memory_adapters.core.validation import check_size
from memory_adapters.errors import InvalidInput
from memory_adapters.language.sentences import SENTENCE_MARKS
from memory_adapters.transfer.readers.dates import Dates
from memory_adapters.transfer.readers.rows import Row

MARKDOWN_SUFFIXES = (".md", ".markdown")
_BINARY = re.compile("\\A%PDF-|\\A\\{\\\\rtf|[\0-\x08]")
_FRONT_MATTER = re.compile(r"(?s)\n*(---|\+\+\+)\n(.+?)\n(?:\1|\.\.\.)(?:\n|\Z)")
_BULLET = re.compile(r"\A(?:[-*+•]|\d{1,3}[.)])(?:\s+|\Z)")
_WRAPPED_CHARS = 60


def read(stream: IO[str], suffix: str) -> Iterator[Row]:
    """A note keeps the headings above it as metadata, and one that is a date dates it."""
    text = stream.read(limits.MAX_BATCH_CHARS + 1)
    if _BINARY.search(text, 0, 100_000):
        raise InvalidInput("The file is not plain text. Save it as text, CSV or JSON.")
    check_size("A file of notes", len(text), limits.MAX_BATCH_CHARS, "characters")
    text = "\n".join(line.rstrip() for line in re.split("\r\n?|\n", text.rstrip("\x1a")))
    front, text = _split_front_matter(text)
    is_markdown = suffix in MARKDOWN_SUFFIXES or bool(re.search(r"(?m)^#{1,6} ", text))
    headings: list[tuple[int, str]] = []
    bare: Row | None = None  # A heading with nothing below it is a note itself.
    for number, level, note in _blocks(text, is_markdown):
        if level:
            if bare and level <= headings[-1][0]:
                yield bare
            headings = [each for each in headings if each[0] < level]
        titles = [title for _, title in headings]
        fields: dict[str, Any] = {
            "content": note,
            "at": next(filter(_is_date, [*reversed(titles), str(front.get("date"))]), None),
            "metadata": front | ({"heading": " > ".join(titles)} if titles else {}),
        }
        row, bare = Row(f"Line {number}", fields), None
        if level:
            headings.append((level, note))
            bare = row
        else:
            yield row
    if bare:
        yield bare


def _split_front_matter(text: str) -> tuple[dict[str, Any], str]:
    """Return the YAML or TOML front matter, and the text with blank lines in its place."""
    if not (found := _FRONT_MATTER.match(text)):
        return {}, text
    try:
        if found[1] == "+++":
            front = json.loads(json.dumps(tomllib.loads(found[2]), default=str))
        else:
            front = yaml.load(found[2], yaml.BaseLoader)  # It keeps "no" and 1.10 as text.
    except (yaml.YAMLError, ValueError, RecursionError):
        # People write "title: Trip: day one", which is not YAML.
        front = dict(re.findall(r"(?m)^(\w[\w -]*?) *[:=] *[\"']?(.*?)[\"']?$", found[2]))
    if not front or not isinstance(front, dict):  # It is prose between two rules.
        return {}, text
    return front, "\n" * found[0].count("\n") + text[found.end() :]


def _is_date(text: str) -> bool:
    try:
        return not text.isdigit() and bool(Dates(None).read(text, "", ""))
    except InvalidInput:
        return False


def _blocks(text: str, is_markdown: bool) -> Iterator[tuple[int, int, str]]:
    """Yield each heading, paragraph, item and fenced block: its line, heading level and text."""
    parser = MarkdownIt().disable(["inline", "html_block", *([] if is_markdown else ["lheading"])])
    tokens, lines = parser.parse(text), [*text.split("\n"), ""]
    headings, fenced = {}, set[int]()
    for token, following in pairwise([*tokens, *tokens[:1]]):
        start, end = token.map or (0, 0)
        if token.type == "fence":
            fenced.update(range(start + 1, min(end, len(lines) - 1)))
        elif token.type in ("heading_open", "hr") and not token.level:
            lines[start:end] = [""] * (end - start)
            if token.type != "hr" and following.content:
                headings[start] = start + 1, int(token.tag[1]), following.content
    start = 0
    for number, line in enumerate(lines):
        is_text = bool(line.strip("= ")) and not _BULLET.match(line)
        if number in fenced or (
            is_text and (is_markdown or _runs_on(lines[start], lines[number - 1], line))
        ):
            continue
        if note := _BULLET.sub("", "\n".join(lines[start:number])).strip():
            yield start + 1, 0, note
        start = number if line.strip("= ") else number + 1
        if number in headings:
            yield headings[number]


def _runs_on(first: str, previous: str, line: str) -> bool:
    """Plain text has a note on each line, unless a sentence runs on into the next."""
    is_mid_sentence = line[0].islower() and _BULLET.sub("", first)[:1].isupper()
    is_wrapped = is_mid_sentence or len(previous) >= _WRAPPED_CHARS
    return line[0].isspace() or (is_wrapped and not previous.endswith(tuple(SENTENCE_MARKS)))

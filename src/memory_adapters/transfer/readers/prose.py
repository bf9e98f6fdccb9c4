"""Markdown, plain text and WhatsApp's chats: a memory for each paragraph, item or message."""

import json
import re
import tomllib
from collections.abc import Iterator
from itertools import pairwise
from typing import IO, Any

from memory_adapters.core import limits
from memory_adapters.core.speakers import role_of
from memory_adapters.core.validation import check_size
from memory_adapters.errors import InvalidInput
from memory_adapters.language.english.vocabulary import MONTHS
from memory_adapters.language.sentences import SENTENCE_MARKS
from memory_adapters.transfer.readers import rows
from memory_adapters.transfer.readers.dates import is_date
from memory_adapters.transfer.readers.rows import Fields, Row
from memory_adapters.transfer.report import NOT_SPEECH, Notes

MARKDOWN_SUFFIXES = (".md", ".markdown")
_BINARY = re.compile("\\A%PDF-|\\A\\{\\\\rtf|[\0-\x08]")
_FRONT_MATTER = re.compile(r"(?s)\n*(---|\+\+\+)\n(.+?)\n(?:\1|\.\.\.)(?:\n|\Z)")
_ENTRY = re.compile(r"(?m)^(\w[\w -]*):(.*(?:\n[ \t-].*)*)")
_BULLET = re.compile(r"\A(?:[-*+•]|\d{1,3}[.)])(?:\s+|\Z)")
_MONTH = "|".join(f"{name[:3]}(?:{name[3:]})?" for name in MONTHS)
_PART_OF_A_DATE = re.compile(
    rf"(?i)\b(?:{_MONTH})\b\.? \d|\d(?:st|nd|rd|th)? (?:{_MONTH})\b|{rows.STARTS_WITH_DATE.pattern}"
)
_WRAPPED_CHARS = 60
_LABEL = re.compile(r"\*\*[^*\n]{1,200}\*\*|.{1,200}:")
_WHEN = r"\d+[-/.]\d+[-/.]\d+,?\s\d+:\d\d(?::\d\d)?(?:\s?[AaPp]\.?\s?[Mm]\.?)?"
_CHAT_LINE = re.compile(rf"(?m)^\u200e?(?:\[({_WHEN})\]|({_WHEN})\s[-–])\s(?:([^:\n]{{1,80}}):\s)?")
# On an iPhone, WhatsApp starts its own notices with a left-to-right mark.
_CHAT_NOTICE = re.compile("\u200e|<Media omitted>$|(This message was|You) deleted( this message)?$")


def read(stream: IO[str], suffix: str, notes: Notes) -> Iterator[Row]:
    text = stream.read(limits.MAX_BATCH_CHARS + 1)
    if _BINARY.search(text, 0, 100_000):
        raise InvalidInput("The file is not plain text. Save it as text, CSV or JSON.")
    check_size("A file of notes", len(text), limits.MAX_BATCH_CHARS, "characters")
    text = "\n".join(line.rstrip() for line in re.split("\r\n?|\n", text.rstrip("\x1a")))
    is_chat = _CHAT_LINE.match(text.lstrip()) and any(it[3] for it in _CHAT_LINE.finditer(text))
    return _chat(text, notes) if is_chat else _notes(text, suffix, notes)


def _chat(text: str, notes: Notes) -> Iterator[Row]:
    as_notes = {number: note for number, _, note in _blocks(text, False)}
    before, *pieces = _CHAT_LINE.split(text)
    number = before.count("\n") + 1
    for iphone_time, time, speaker, said in zip(*[iter(pieces)] * 4, strict=True):
        if speaker and said.strip() and not _CHAT_NOTICE.match(said):
            fields = {"content": said.strip(), "speaker": speaker, "at": iphone_time or time}
            formerly = {"content": as_notes.get(number), "speaker": None, "at": None}
            yield Row(f"Line {number}", fields, formerly=formerly)
        else:
            notes.add(NOT_SPEECH)
        number += said.count("\n")


def _notes(text: str, suffix: str, notes: Notes) -> Iterator[Row]:
    """A note starts with the headings above it, so that it says what it is about."""
    front, front_formerly, text = _split_front_matter(text)
    is_markdown = suffix in MARKDOWN_SUFFIXES or bool(re.search(r"(?m)^#{1,6} ", text))
    front_date = Fields(front, is_strict=False).use(*rows.TIMES, *rows.MORE_TIMES, where=is_date)
    title = [front["title"]] if isinstance(front.get("title"), str) else []
    lines, headings, label = text.split("\n"), list[tuple[int, str]](), list[str]()
    blocks = [*_blocks(text, is_markdown), (len(lines), 1, "")]
    for (number, level, note), (next_number, next_level, _) in pairwise(blocks):
        headings = [each for each in headings if not level or each[0] < level]
        titles = [title for _, title in headings]
        label = label if (is_item := _BULLET.match(lines[number - 1])) else []
        if level:
            headings.append((level, note))
            if not 0 < next_level <= level:  # A heading with nothing below it is a note itself.
                continue
        elif not is_item and _BULLET.match(lines[next_number - 1]) and _LABEL.fullmatch(note):
            label = [note.strip("*:")]  # "Ines:" heads the list below it.
            continue
        dates = [it for it in (*title, *titles, *label) if not it.isdigit() and is_date(it)]
        about = " > ".join(dict.fromkeys(it for it in (*title, *titles, *label) if it not in dates))
        heading = {"heading": " > ".join(titles)} if titles else {}
        fields = {"content": f"{about}: {note}" if about else note, "metadata": front | heading}
        formerly: dict[str, Any] = {"content": note, "metadata": front_formerly | heading}
        if not set(dates) & set(titles) and "date" not in front_formerly:
            formerly["at"] = None
        if rows.STARTS_WITH_DATE.match(note) or role_of(note.partition(":")[0].strip("*")):
            notes.add("Notes that start with a date or a speaker, which was read as plain text")
        if not (dates or front_date) and _PART_OF_A_DATE.search(about):
            notes.add("Notes dated now, as their heading has part of a date, or more than a date")
        yield Row(f"Line {number}", fields | {"at": [front_date, *dates][-1]}, formerly=formerly)


def _split_front_matter(text: str) -> tuple[dict[str, Any], dict[str, str], str]:
    """Return the front matter, what version 0.1 made of it, and the text with it blanked out."""
    import yaml

    if not (found := _FRONT_MATTER.match(text)):
        return {}, {}, text
    plain = {name: value.strip().strip("\"'") for name, value in _ENTRY.findall(found[2])}
    try:
        if found[1] == "+++":
            front = json.loads(json.dumps(tomllib.loads(found[2]), default=str))
        else:
            front = yaml.load(found[2], yaml.BaseLoader)  # It keeps "no" and 1.10 as text.
    except (yaml.YAMLError, ValueError, RecursionError):
        front = _ENTRY.match(found[2]) and plain  # People write "title: Trip: day one".
    if not front or not isinstance(front, dict):  # It is prose between two rules.
        return {}, {}, text
    formerly = {} if any(" " in name for name in plain) else plain
    return front, formerly, "\n" * found[0].count("\n") + text[found.end() :]


def _blocks(text: str, is_markdown: bool) -> Iterator[tuple[int, int, str]]:
    """Yield each heading, paragraph, item and fenced block: its line, heading level and text."""
    from markdown_it import MarkdownIt

    parser = MarkdownIt().disable(["inline", "html_block", *([] if is_markdown else ["lheading"])])
    tokens, lines = parser.parse(text.replace("#\xa0", "# ")), [*text.split("\n"), ""]
    headings, fenced = {}, set[int]()
    for token, following in pairwise([*tokens, *tokens[:1]]):
        start, end = token.map or (0, 0)
        if token.type == "fence":
            fenced.update(range(start + 1, min(end, len(lines) - 1)))
        elif token.type in ("heading_open", "hr") and not token.level:
            title = "" if token.type == "hr" else following.content
            if token.markup in "-=" and ("\n" in title or title.endswith(".")):
                start, title = end - 1, ""  # A rule right below a paragraph makes no heading of it.
            lines[start:end] = [""] * (end - start)
            if title:
                headings[start] = start + 1, int(token.tag[1]), title
    start = 0
    for number, line in enumerate(lines):
        is_text = line.strip("= ") and not _BULLET.match(line)
        runs_on = is_text and (is_markdown or _runs_on(lines[start], lines[number - 1], line))
        if runs_on or number in fenced:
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

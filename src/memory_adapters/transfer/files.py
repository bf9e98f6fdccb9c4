"""Opens a file as text, however it was packed and encoded, as often as it is to be read."""

import gzip
import io
import os
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, NamedTuple, cast

from memory_adapters.core.validation import wrong_type
from memory_adapters.errors import InvalidInput
from memory_adapters.transfer.report import Notes

File = str | os.PathLike[str] | IO[bytes]

_CONVERSATIONS = re.compile(r"(.*/)?conversations(-\d+)?\.json")
_SAMPLE_BYTES = 50_000_000
# Unicode, and what Windows saves as "ANSI". Rarer candidates would only spoil the guess.
_ENCODINGS = (
    "ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32",
    *(f"cp{page}" for page in (*range(1250, 1259), 874, 932, 949)), "gb18030", "big5hkscs",
)  # fmt: skip


class TextFile(NamedTuple):
    name: str
    stream: IO[str]

    def rewound(self) -> IO[str]:
        """The text from its start, past any byte-order marks, with line ends as they are."""
        self.stream.seek(0)
        marks = len(head := self.stream.read(100)) - len(head.lstrip("\ufeff"))
        self.stream.seek(0)
        self.stream.read(marks)
        return self.stream


@contextmanager
def open_texts(file: File, encoding: str | None, notes: Notes) -> Iterator[list[TextFile]]:
    """One text, or the conversation files of a zip."""
    with ExitStack() as stack:
        name, stream = "", file
        if isinstance(stream, str | os.PathLike):
            try:
                name, stream = Path(stream).name, stack.enter_context(open(stream, "rb"))
            except OSError as error:
                raise InvalidInput(f"{file} cannot be read: {error.strerror}.") from None
        if isinstance(stream, io.TextIOBase) or not hasattr(stream, "read"):
            raise wrong_type("file", "a path or a binary stream", file)
        if not stream.seekable() or stream.tell():
            copy = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(stream, copy)
            stream = copy
            stream.seek(0)
        try:
            files = _unpack(name, stream, stack, notes).items()
            yield [TextFile(name, _decoded(data, encoding, stack, notes)) for name, data in files]
        except UnicodeError:
            cause = f"The file is not {encoding or 'Unicode'} text, or is cut short."
            raise InvalidInput(f"{cause} Name its encoding, as in --encoding cp1251.") from None
        except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError) as error:
            raise InvalidInput(f"The archive is damaged or cut short: {error}.") from None


def _unpack(name: str, stream: IO[bytes], stack: ExitStack, notes: Notes) -> dict[str, IO[bytes]]:
    magic = stream.read(4)
    stream.seek(0)
    if magic.startswith(b"\x1f\x8b"):
        return {name: cast(IO[bytes], stack.enter_context(gzip.open(stream)))}
    if magic not in (b"PK\x03\x04", b"PK\x05\x06"):
        return {name: stream}
    archive = stack.enter_context(zipfile.ZipFile(stream))
    members = sorted(filter(_CONVERSATIONS.fullmatch, archive.namelist()))
    if not members:
        raise InvalidInput("This zip has no conversations.json. Unpack it; save a workbook as CSV.")
    for other in sorted(set(archive.namelist()) - set(members)):
        kind = other if other.endswith(".json") else f"*{Path(other).suffix}"
        notes.add(f"Files in the zip left out ({kind!r:.60})", not other.endswith("/"))
    try:
        return {member: stack.enter_context(archive.open(member)) for member in members}
    except RuntimeError as error:  # A password, or an unknown compression.
        raise InvalidInput(f"This zip cannot be opened, so unpack it first: {error}.") from None


def _decoded(data: IO[bytes], encoding: str | None, stack: ExitStack, notes: Notes) -> IO[str]:
    import chardet

    if not encoding:
        sample = data.read(_SAMPLE_BYTES)
        found = chardet.detect(sample, max_bytes=_SAMPLE_BYTES, include_encodings=_ENCODINGS)
        encoding = (found["encoding"] or "ascii").replace("ascii", "utf-8")
        is_guess = not encoding.lower().startswith("utf")
        notes.add(f"Files read as {encoding}, which is a guess that --encoding overrules", is_guess)
    try:
        text = io.TextIOWrapper(data, encoding, newline="")
    except LookupError:
        raise InvalidInput(f"There is no encoding {encoding!r:.40}.") from None
    stack.callback(text.detach)  # Otherwise it would close the caller's stream.
    return text

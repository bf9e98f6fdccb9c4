"""Opens a file as text, however it was packed and encoded, as often as it is to be read."""

import codecs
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
from typing import IO, cast

from memory_adapters.core.validation import wrong_type
from memory_adapters.errors import InvalidInput

File = str | os.PathLike[str] | IO[bytes]

_CHUNK_BYTES = 1 << 20
# UTF-32's mark starts with UTF-16's, so it comes first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_CONVERSATIONS = re.compile(r"(.*/)?conversations(-\d+)?\.json")
# Western text has single accented letters. A run of high bytes is another script, and a
# well-formed sequence is UTF-8 with damage elsewhere.
_NOT_WESTERN = re.compile(rb"[\x80-\xff]{4}|[\xc2-\xc5][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}")
WESTERN = "cp1252"


class TextFile:
    def __init__(self, name: str, stream: IO[bytes], encoding: str | None) -> None:
        self.name = name
        self.suffix = Path(name.lower().removesuffix(".gz")).suffix
        self._stream = stream
        self.encoding = encoding or _find_encoding(stream)

    @contextmanager
    def open(self) -> Iterator[IO[str]]:
        """From the start, with line ends as they are."""
        self._stream.seek(0)
        try:
            text = io.TextIOWrapper(self._stream, self.encoding, newline="")
        except LookupError:
            raise InvalidInput(f"There is no encoding {self.encoding!r:.40}.") from None
        try:
            marks = 0
            while text.read(1) == "\ufeff":
                marks += 1
            text.seek(0)
            text.read(marks)
            yield text
        except UnicodeError:
            raise _unknown_encoding(self.encoding) from None
        finally:
            if not text.closed:
                text.detach()


@contextmanager
def open_texts(file: File, encoding: str | None) -> Iterator[list[TextFile]]:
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
        try:
            yield [TextFile(*each, encoding) for each in _unpack(name, stream, stack)]
        except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError) as error:
            raise InvalidInput(f"The archive is damaged or cut short: {error}.") from None


def _unpack(name: str, stream: IO[bytes], stack: ExitStack) -> list[tuple[str, IO[bytes]]]:
    stream.seek(0)
    magic = stream.read(4)
    stream.seek(0)
    if magic.startswith(b"\x1f\x8b"):
        return [(name, cast(IO[bytes], stack.enter_context(gzip.open(stream))))]
    if magic not in (b"PK\x03\x04", b"PK\x05\x06"):
        return [(name, stream)]
    archive = stack.enter_context(zipfile.ZipFile(stream))
    members = sorted(filter(_CONVERSATIONS.fullmatch, archive.namelist()))
    if not members:
        raise InvalidInput(
            "This zip holds no conversations.json. Unpack it and import the file that you mean; "
            "save a workbook as CSV."
        )
    try:
        return [(member, stack.enter_context(archive.open(member))) for member in members]
    except RuntimeError as error:  # A password, or an unknown compression.
        raise InvalidInput(f"This zip cannot be opened, so unpack it first: {error}.") from None


def _chunks(stream: IO[bytes]) -> Iterator[bytes]:
    stream.seek(0)
    return iter(lambda: stream.read(_CHUNK_BYTES), b"")


def _find_encoding(stream: IO[bytes]) -> str:
    head = next(_chunks(stream), b"")[:4096]
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) > max(len(head) // 16, 8 * min(even, odd), 1):
        return "utf-16-be" if even > odd else "utf-16-le"
    try:
        for _ in codecs.iterdecode(_chunks(stream), "utf-8"):
            pass
    except UnicodeDecodeError:
        if any(map(_NOT_WESTERN.search, _chunks(stream))):
            raise _unknown_encoding("UTF-8") from None
        return WESTERN
    return "utf-8"


def _unknown_encoding(tried: str) -> InvalidInput:
    return InvalidInput(
        f"The file is not {tried} text, or is cut short. If it is text, name its encoding, as in "
        "--encoding cp1251."
    )

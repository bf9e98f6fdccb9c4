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
from typing import IO, cast

from memory_adapters.core.validation import wrong_type
from memory_adapters.errors import InvalidInput

File = str | os.PathLike[str] | IO[bytes]

_CONVERSATIONS = re.compile(r"(.*/)?conversations(-\d+)?\.json")
_SAMPLE_BYTES = 50_000_000
# Unicode, and what Windows saves as "ANSI". Rarer candidates would only spoil the guess.
_ENCODINGS = (
    "ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32",
    *(f"cp{page}" for page in (*range(1250, 1259), 874, 932, 949)), "gb18030", "big5hkscs",
)  # fmt: skip


class TextFile:
    def __init__(self, name: str, stream: IO[bytes], encoding: str | None) -> None:
        self.name = name
        self.suffix = Path(name.lower().removesuffix(".gz")).suffix
        self._stream = stream
        self.encoding = encoding or _detect_encoding(stream.read(_SAMPLE_BYTES))
        self.is_guessed = not encoding and not self.encoding.lower().startswith("utf")

    @contextmanager
    def open(self) -> Iterator[IO[str]]:
        """Read from the start, past any byte-order marks, with line ends as they are."""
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
            raise InvalidInput(
                f"The file is not {self.encoding} text, or is cut short. If it is text, name its "
                "encoding, as in --encoding cp1251."
            ) from None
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


def _detect_encoding(sample: bytes) -> str:
    import chardet  # Not at the top, since an export needs this module and not its models.

    found = chardet.detect(sample, max_bytes=_SAMPLE_BYTES, include_encodings=_ENCODINGS)
    return "utf-8" if found["encoding"] in (None, "ascii") else str(found["encoding"])

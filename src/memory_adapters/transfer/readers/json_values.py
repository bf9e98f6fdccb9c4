"""Streams JSON: one value after another, as in JSON Lines, and an outer list item by item."""

import json
import re
from collections.abc import Iterator
from typing import IO, Any

from memory_adapters.core.validation import check_size
from memory_adapters.errors import InvalidInput

MAX_VALUE_CHARS = 300_000_000
_CHUNK_CHARS = 1 << 18
_LONGEST_TOKEN = 16
_SPACE = re.compile(r"[\s\ufeff\x1a]*")  # Joined files keep their marks; DOS ends one with Ctrl-Z.
_DECODER = json.JSONDecoder()


def each_value(stream: IO[str], line_word: str) -> Iterator[tuple[str, Any]]:
    """Each with its place in the file."""
    text = _Text(stream, line_word)
    while first := text.peek():
        if text.starts_with("//", "```"):  # A comment, or the fence of a block copied from a chat.
            text.skip_line()
            continue
        if first != "[":
            yield text.place, text.value()
            continue
        text.skip(1)
        number = 0
        while text.peek() != "]":
            number += 1
            yield f"{text.place}, item {number}", text.value()
            if text.peek() == ",":
                text.skip(1)
            elif text.peek() != "]":
                raise text.fault("a comma or the list's end is missing")
        text.skip(1)


class _Text:
    def __init__(self, stream: IO[str], line_word: str) -> None:
        self._stream, self._line_word = stream, line_word
        self._buffer, self._position, self._line = "", 0, 1

    @property
    def place(self) -> str:
        return f"{self._line_word} {self._line}"

    def peek(self) -> str:
        """The next character that is no space, or "" at the end."""
        while True:
            space = _SPACE.match(self._buffer, self._position)
            self.skip(len(space[0]) if space else 0)
            if self._position < len(self._buffer) or not self._read_more():
                return self._buffer[self._position : self._position + 1]

    def starts_with(self, *marks: str) -> bool:
        return self._buffer.startswith(marks, self._position)

    def skip(self, count: int) -> None:
        self._line += self._buffer.count("\n", self._position, self._position + count)
        self._position += count

    def skip_line(self) -> None:
        while "\n" not in self._buffer[self._position :] and self._read_more():
            pass
        self.skip(len(self._buffer[self._position :].partition("\n")[0]))

    def value(self) -> Any:
        while True:
            try:
                value, end = _DECODER.raw_decode(self._buffer, self._position)
            except json.JSONDecodeError as error:
                is_at_end = error.pos > len(self._buffer) - _LONGEST_TOKEN
                if (is_at_end or error.msg.startswith("Unterminated")) and self._read_more():
                    continue
                self.skip(error.pos - self._position)
                raise self.fault(error.msg.lower().removesuffix(" at")) from None
            except (RecursionError, ValueError):
                raise self.fault("it nests too deeply, or holds too long a number") from None
            self.skip(end - self._position)
            return value

    def fault(self, cause: str) -> InvalidInput:
        return InvalidInput(f"{self.place}: The JSON is broken or cut short: {cause}.")

    def _read_more(self) -> bool:
        held = len(self._buffer) - self._position
        check_size(f"{self.place}: One value", held, MAX_VALUE_CHARS, "characters")
        # Doubling keeps the time for a long value in proportion to its length.
        if more := self._stream.read(max(_CHUNK_CHARS, held)):
            self._buffer, self._position = self._buffer[self._position :] + more, 0
        return bool(more)

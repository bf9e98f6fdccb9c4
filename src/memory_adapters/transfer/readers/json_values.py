"""Reads JSON as a series of values: those of JSON Lines, or the items of an outer list."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import IO, Any

from memory_adapters.errors import InvalidInput

_MAX_WHOLE_CHARS = 20_000_000
# Joined files keep their byte-order marks, and DOS ends a file with Ctrl-Z.
_SPACE = re.compile(r"[\s\ufeff\x1a]*")
_COMMENT_OR_FENCE = re.compile(r"(?m)^[ \t]*(//|```)[^\r\n]*")


def each_value(stream: IO[str], prefix: str) -> Iterator[tuple[str, Any]]:
    """Yield each value with its place in the file, which starts with `prefix`."""
    head = stream.read(_MAX_WHOLE_CHARS)
    try:
        if len(head) < _MAX_WHOLE_CHARS:
            yield from _whole(_COMMENT_OR_FENCE.sub("", head), prefix)
        else:
            yield from _streamed(head, stream, prefix)
    except json.JSONDecodeError as error:
        raise _broken(f"{prefix}Line {error.lineno}", error.msg.removesuffix(" at")) from None
    except (UnicodeError, InvalidInput):
        raise
    except (RecursionError, ValueError):
        raise InvalidInput("The JSON nests too deeply, or holds too long a number.") from None


def _whole(text: str, prefix: str) -> Iterator[tuple[str, Any]]:
    """Unlike ijson, `json` knows line numbers and reads the NaN that pandas writes."""
    decoder, line, start, end = json.JSONDecoder(), 1, 0, 0
    while (space := _SPACE.match(text, end)) and space.end() < len(text):
        line, start = line + text.count("\n", start, space.end()), space.end()
        value, end = decoder.raw_decode(text, start)
        if isinstance(value, list):
            yield from ((f"{prefix}Line {line}, item {n}", it) for n, it in enumerate(value, 1))
        else:
            yield f"{prefix}Line {line}", value


def _streamed(head: str, stream: IO[str], prefix: str) -> Iterator[tuple[str, Any]]:
    import ijson  # type: ignore[import-untyped]

    chunks = map(str.encode, chain([head], iter(lambda: stream.read(_MAX_WHOLE_CHARS), "")))
    # The C backend fails on half an emoji, which real chat exports hold, and on long integers.
    items, path = ijson.get_backend("python").items, "item" if head.lstrip()[:1] == "[" else ""
    values = items(ijson.from_iter(chunks), path, multiple_values=True, use_float=True)
    number = 0
    try:
        for number, value in enumerate(values, 1):
            yield f"{prefix}Item {number}", value
    except ijson.JSONError as error:
        raise _broken(f"{prefix}After item {number}", f"{error!s:.80}") from None


def _broken(place: str, cause: str) -> InvalidInput:
    return InvalidInput(f"{place}: The JSON is broken or cut short: {cause}.")

"""Keeps users' text from acting as anything but text."""

import re
from collections.abc import Callable

# Control characters but tab and line feed, and the marks that reorder what is shown.
_CONTROLS = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# A piece takes the marks that follow its last letter along, up to Unicode's stream-safe limit.
_PIECES = re.compile(r".{1,200}\W{0,30}", re.DOTALL)


def in_pieces(normalise: Callable[[str], str], text: str) -> str:
    """Normalise a text piece by piece, since a run of combining marks costs its length squared."""
    return "".join(map(normalise, _PIECES.findall(text)))


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey or a reader would not see."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str, max_chars: int | None = None) -> str:
    if max_chars is not None and len(text) > max_chars:
        text = text[: max_chars - 1] + "…"
    return " ".join(printable(text).split())

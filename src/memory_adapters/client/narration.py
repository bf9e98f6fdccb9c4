"""What a pipeline prints as it runs."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from memory_adapters.core.escaping import one_line
from memory_adapters.core.records import Memory

_MAX_CHARS_SHOWN = 80


class Narrator:
    def __init__(self, enabled: bool) -> None:
        self._enabled = enabled

    def say(self, line: str) -> None:
        if self._enabled:
            # A console that cannot show some character must not fail a write that succeeded.
            encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
            print(line.encode(encoding, "backslashreplace").decode(encoding))

    def heading(self, text: str) -> None:
        self.say(f"\n== {one_line(text)} ==")

    def stored(self, namespace: str, memories: Sequence[Memory]) -> None:
        for memory in memories:
            self.say(
                f"  store  {one_line(namespace)}: {one_line(memory.content, _MAX_CHARS_SHOWN)}"
            )

    def recalled(self, namespace: str, query: str, found: int) -> None:
        asked = one_line(query, _MAX_CHARS_SHOWN)
        self.say(f"  recall {one_line(namespace)}: {asked} -> {found} found")

    def table(self, rows: Iterable[Mapping[str, Any]]) -> None:
        """One line for each row, under the first row's names."""
        records = list(rows)
        cells = [list(records[0]), *(row.values() for row in records)] if records else []
        lines = [[one_line(str(cell), _MAX_CHARS_SHOWN) for cell in row] for row in cells]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        self.say("")
        for line in lines:
            self.say("  " + "  ".join(map(str.ljust, line, widths)).rstrip())

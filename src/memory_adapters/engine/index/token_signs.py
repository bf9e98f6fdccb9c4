"""Keeps the tokens of recent candidates, as a conversation keeps asking about the same ones."""

from collections.abc import Iterable, Sequence

from memory_adapters.engine.storage import Transaction, in_groups
from memory_adapters.engine.tables.rows import WITH_BODIES

_MAX_BYTES = 16_000_000
_BYTES_FOR_AN_ITEM = 120


class TokenSigns:
    """By a row's number. The text under a number never changes, so neither do its tokens."""

    def __init__(self) -> None:
        self._signs: dict[int, bytes] = {}
        self.nbytes = 0

    def read(self, transaction: Transaction, numbers: Sequence[int]) -> list[bytes]:
        if self.nbytes > _MAX_BYTES:
            self._signs, self.nbytes = {}, 0
        missing = [number for number in numbers if number not in self._signs]
        for marks, group in in_groups(missing):
            select = f"SELECT number, tokens FROM {WITH_BODIES} WHERE number IN ({marks})"
            for number, signs in transaction.execute(select, group):
                self._signs[number] = signs
                self.nbytes += len(signs) + _BYTES_FOR_AN_ITEM
        return [self._signs[number] for number in numbers]

    def discard(self, numbers: Iterable[int]) -> None:
        for number in self._signs.keys() & numbers:
            self.nbytes -= len(self._signs.pop(number)) + _BYTES_FOR_AN_ITEM

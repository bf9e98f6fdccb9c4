"""Estimates tokens without a tokenizer, erring high so that a budget holds for common ones."""

import re
from functools import lru_cache

_PIECES = re.compile(
    r" ?(?:[A-Za-z]+|[\u0400-\u045f]+|[\u0621-\u064a]+)"  # A word: Latin, Cyrillic or Arabic.
    r"|[\u3001-\u30ff\u4e00-\u9fff]{2}"  # Two characters of Chinese or Japanese.
    r"|  +| [!-/:-~]|.",
    re.S,
)
_PRONOUNCEABLE = re.compile(r"[A-Z]?[a-z]+")
_AWKWARD = re.compile(r"(?=[^aeiouy]{3})|[qxzj]", re.I)
_MAX_LETTERS_IN_A_WORD = 14


def _is_common(character: str) -> bool:
    """Whether it is kana, or in the first level of the Chinese or Japanese standard set."""
    levels = ("gb2312", b"\xd8"), ("euc_jp", b"\xd0")
    return any(b"\xa0" < character.encode(name, "ignore") < end for name, end in levels)


def _cost(piece: str) -> int:
    if len(piece) == 1:
        if "\uac00" <= piece <= "\ud7a3":  # Hangul.
            return 2
        # Byte-level tokenizers spend up to a token for each byte of a rare character.
        return len(piece.encode(errors="replace"))
    if piece[-1] == " ":
        return (len(piece) + 3) // 4
    word = piece.lstrip()
    if word[0] >= "\u3001":
        return 3 if all(map(_is_common, word)) else 6
    if not word.isascii():  # Arabic, or Cyrillic.
        return len(word) if word[0] > "\u0600" else (3 * len(word) + 3) // 4
    if len(word) <= _MAX_LETTERS_IN_A_WORD and _PRONOUNCEABLE.fullmatch(word):
        return min(len(word), (len(word) + 3) // 4 + len(_AWKWARD.findall(word)))
    return (4 * len(word) + 4) // 5


_cost_of_a_short_piece = lru_cache(8192)(_cost)


def count_tokens(text: str) -> int:
    pieces = _PIECES.findall(text)
    # Only single words are kept in the cache, as a long run of letters may be a secret.
    is_plain = max(map(len, pieces), default=0) <= _MAX_LETTERS_IN_A_WORD + 1
    return sum(map(_cost_of_a_short_piece if is_plain else _cost, pieces))


def fitting_length(text: str, tokens: int) -> int:
    """How many characters from the start cost at most this many tokens."""
    for piece in _PIECES.finditer(text):
        cost = _cost(piece[0])
        if cost > tokens:
            is_long_run = len(piece[0]) > _MAX_LETTERS_IN_A_WORD + 1
            return piece.start() + (min(tokens, len(piece[0])) if is_long_run else 0)
        tokens -= cost
    return len(text)

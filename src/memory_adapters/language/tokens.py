"""Estimates tokens without a tokenizer, erring high so that a budget holds for common ones."""

import re

_PIECES = re.compile(r" ?(?P<letters>[A-Za-z]+)|(?P<spaces>  +)| (?=[!-/:-~])|(?P<other>.)", re.S)
_PRONOUNCEABLE = re.compile(r"[A-Z]?[a-z]+")
_AWKWARD = re.compile(r"[^aeiouy]{3}|[qxzj]", re.I)
_MAX_LETTERS_IN_A_WORD = 14


def _cost(piece: re.Match[str]) -> int:
    if word := piece["letters"]:
        if len(word) <= _MAX_LETTERS_IN_A_WORD and _PRONOUNCEABLE.fullmatch(word):
            return min(len(word), (len(word) + 3) // 4 + len(_AWKWARD.findall(word)))
        return (4 * len(word) + 4) // 5
    if spaces := piece["spaces"]:
        return (len(spaces) + 3) // 4
    # Byte-level tokenizers spend up to a token for each byte of a rare character.
    return len(piece["other"].encode(errors="replace")) if piece["other"] else 0


def count_tokens(text: str) -> int:
    return sum(map(_cost, _PIECES.finditer(text)))


def fitting_length(text: str, tokens: int) -> int:
    """How many characters from the start cost at most this many tokens."""
    for piece in _PIECES.finditer(text):
        cost = _cost(piece)
        if cost > tokens:
            is_long_run = len(piece[0]) > _MAX_LETTERS_IN_A_WORD + 1
            return piece.start() + (min(tokens, len(piece[0])) if is_long_run else 0)
        tokens -= cost
    return len(text)

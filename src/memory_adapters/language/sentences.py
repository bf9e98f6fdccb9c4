"""Where sentences end."""

import re

SENTENCE_MARKS = ".!?。！？"
# A Latin mark needs a space after it, or it may be part of a number or an address.
_END = rf"[{SENTENCE_MARKS[:3]}]\s|[\n{SENTENCE_MARKS[3:]}]"
_UP_TO_LAST_END = re.compile(f".*(?:{_END})", re.DOTALL)
_UP_TO_LAST_SPACE = re.compile(r".*\s", re.DOTALL)
_BETWEEN = re.compile(rf"(?<=[{SENTENCE_MARKS[:3]}])\s+|(?<=[{SENTENCE_MARKS[3:]}])|\n")


def split_clauses(text: str) -> list[str]:
    """Its sentences, split again after a colon, which is how a template leads to its question."""
    return split_sentences(text.replace(": ", ":\n").replace("：", "：\n"))


def split_sentences(text: str) -> list[str]:
    return [sentence for each in _BETWEEN.split(text) if (sentence := each.strip())]


def last_sentence_end(text: str, start: int, end: int) -> int | None:
    """The offset just after the last sentence that ends within `text[start:end]`."""
    found = _UP_TO_LAST_END.match(text, start, end)
    return found.end() if found else None


def best_cut(text: str, start: int, end: int) -> int:
    """The last offset in this range that ends a sentence, or else a word, or else `end`."""
    found = _UP_TO_LAST_END.match(text, start, end) or _UP_TO_LAST_SPACE.match(text, start, end)
    return found.end() if found else end

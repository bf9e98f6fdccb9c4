"""What is recorded of a text apart from its terms: its form, its language and the dates in it."""

import re
from collections import Counter

import numpy as np

from memory_adapters.language.english.dates import Mention, find_mentions
from memory_adapters.language.english.vocabulary import WORD_CLASSES, is_small_talk
from memory_adapters.language.languages import LANGUAGES
from memory_adapters.language.words import Words
from memory_adapters.protocols.blocks import digest

_MAX_CHARS_READ, _MAX_WORDS_READ = 4_000, 800
_MAX_MENTIONS = 2
_CLASSES_OF_WORD: dict[str, list[str]] = {}
for _name, _words in WORD_CLASSES.items():
    for _word in _words:
        _CLASSES_OF_WORD.setdefault(_word, []).append(_name)
_PATTERNS = {
    "questions": re.compile(r"[?？؟]"),
    "statements": re.compile(r"[.!](?:\s|$)|[。！]"),
    "ends_asking": re.compile(r"[?？؟][^.!?]{0,200}$"),
    "numbers": re.compile(r"\d[\d,.:]*"),
    "names": re.compile(r"(?<=[a-z] )[A-Z][a-z]"),
    "lines": re.compile(r"\n+"),
}

COUNTED = (*WORD_CLASSES, *_PATTERNS, "small_talk")
_MENTION = np.dtype([("unit", "u1"), ("amount", "<i4"), ("month", "u1"), ("day", "u1")])
# Stored. A change to it needs a new format version, under which entries are derived again.
TRAITS = np.dtype(
    [
        ("digest", "<u8"),
        ("chars", "<u4"),
        ("language", "u1"),
        ("counts", "u1", len(COUNTED)),
        ("mentions", _MENTION, _MAX_MENTIONS),
    ]
)


def count_forms(text: str, words: Words) -> list[int]:
    """A count for each name in COUNTED."""
    read, text = words.words[:_MAX_WORDS_READ], text[:_MAX_CHARS_READ]
    classes = Counter(name for word in read for name in _CLASSES_OF_WORD.get(word, ()))
    counts = [classes[name] for name in WORD_CLASSES]
    counts += [len(pattern.findall(text)) for pattern in _PATTERNS.values()]
    return [*(min(count, 255) for count in counts), is_small_talk(text, read)]


def encode_traits(text: str, words: Words) -> bytes:
    mentions = find_mentions(text[:_MAX_CHARS_READ]) + [Mention(0, 0)] * _MAX_MENTIONS
    language, counts = LANGUAGES.index(words.language), count_forms(text, words)
    record = digest(text), len(text), language, counts, mentions[:_MAX_MENTIONS]
    return np.array(record, TRAITS).tobytes()

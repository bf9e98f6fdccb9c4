"""What kind of text a memory is, whatever its topic: a question, a story, a wish, a list."""

import re
from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memory_adapters.language.english.dates import Mention, find_mentions

_MAX_CHARS = 4_000
_MAX_MENTIONS = 2
_MAX_TERMS_IN_AN_INSTRUCTION = 30

_WORD_LISTS = {
    "self": "i my me mine myself",
    "we": "we our us",
    "you": "you your",
    "time": """yesterday today tonight tomorrow ago last next recently lately just since week weeks
        weekend month months year years monday tuesday wednesday thursday friday saturday sunday""",
    "past": "was were had did went got took made bought met saw found began won gave came been",
    "liking": """prefer prefers preferred preference favorite favourite love loves like likes enjoy
        enjoys hate hates dislike dislikes rather fan""",
    "rule": "always whenever never",
    "denial": "never not no haven hasn didn don doesn",
    "change": "now new started changed updated moved switched increased extended rescheduled",
    "reason": "because since so why inspired reason",
}
_LISTS_OF_WORD: dict[str, list[str]] = {}
for _name, _words in _WORD_LISTS.items():
    for _word in _words.split():
        _LISTS_OF_WORD.setdefault(_word, []).append(_name)

_PATTERNS = {
    "questions": re.compile(r"[?？]"),
    "statements": re.compile(r"[.!。！](?:\s|$)"),
    "ends_asking": re.compile(r"[?？][^.!?]{0,200}$"),
    "numbers": re.compile(
        r"\b(?:\d[\d,.]*|two|three|four|five|six|seven|eight|nine|ten|twice|first|second|third)"
    ),
    "names": re.compile(r"(?<=[a-z] )[A-Z][a-z]"),
    "quotes": re.compile(r"[\"“]\w"),
    "lines": re.compile(r"\n+"),
    "past_verbs": re.compile(r"\b(?:I|[Ww]e)(?:['’]ve)? (?:\w+ )?\w+ed\b"),
    "instructions": re.compile(
        r"(?:^|[.!?] )(?:Please )?"
        r"(?:[Aa]lways|[Nn]ever|From now on|Whenever|Make sure|Remember to)\b"
        r"|\b[Ww]hen(?:ever)? I ask\b"
    ),
    "wishes": re.compile(r"\bI(?:['’]d| would)? (?:\w+ )?(?:prefer|rather|dislike|hate|avoid)\b"),
    "asides": re.compile(r"\b(?:[Bb]y the way|[Aa]ctually|[Ss]peaking of|[Gg]uess what)\b"),
}
_WORDS = re.compile("[a-z]+")

COUNTED = (*_WORD_LISTS, *_PATTERNS)
_MENTION = np.dtype([("unit", "u1"), ("amount", "<i4"), ("month", "u1"), ("day", "u1")])
# Stored. A change to it needs a new format version, under which entries are derived again.
TRAITS = np.dtype([("counts", "u1", len(COUNTED)), ("mentions", _MENTION, _MAX_MENTIONS)])


def is_instruction(traits: NDArray[Any], lengths: NDArray[Any]) -> NDArray[np.bool_]:
    """Which memories are standing instructions, such as "Always answer in French"."""
    commands = traits["counts"][:, COUNTED.index("instructions")]
    instructs: NDArray[np.bool_] = (commands > 0) & (lengths <= _MAX_TERMS_IN_AN_INSTRUCTION)
    return instructs


def encode_traits(text: str) -> bytes:
    text = text[:_MAX_CHARS]
    counts = Counter(
        name for word in _WORDS.findall(text.lower()) for name in _LISTS_OF_WORD.get(word, ())
    )
    counts.update({name: len(pattern.findall(text)) for name, pattern in _PATTERNS.items()})
    mentions = (find_mentions(text) + [Mention(0, 0)] * _MAX_MENTIONS)[:_MAX_MENTIONS]
    return np.array(([min(counts[name], 255) for name in COUNTED], mentions), TRAITS).tobytes()

"""Turns text into the terms that word matching compares."""

import re
import threading
import unicodedata
import zlib
from collections import Counter

import Stemmer

from memory_adapters.language.english.vocabulary import STOP_WORDS

# Scripts that are written without spaces: Thai, Lao, Myanmar, Khmer, kana, Han; and Hangul, whose
# words carry their particles.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff"  # noqa: E501
_LATIN_ACCENTS = re.compile("(?<=[a-z])[\u0300-\u036f]+")
_PIECES = re.compile(
    f"(?P<unspaced>[{_UNSPACED}]+)"
    f"|(?P<word>(?:[^\\W_{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+)"
    "|(?P<symbol>[\u2600-\u27bf\U0001f000-\U0001faff])"
)
_IDENTIFIERS = re.compile(r"(?<![a-z0-9])[a-z0-9]++(?:[-_./@:#][a-z0-9]++)+")

_per_thread = threading.local()  # A stemmer must not be shared between threads.


def stem(words: list[str]) -> list[str]:
    if not hasattr(_per_thread, "stemmer"):
        _per_thread.stemmer = Stemmer.Stemmer("english", 0)  # Its cache costs more than it saves.
    return list(_per_thread.stemmer.stemWords(words))


def terms(text: str) -> list[str]:
    """Stemmed words, whole identifiers, symbols, and characters and their pairs in CJK text."""
    folded = text.casefold()
    if not folded.isascii():
        bare = _LATIN_ACCENTS.sub("", unicodedata.normalize("NFKD", folded))
        folded = unicodedata.normalize("NFC", bare).casefold()
    words, others = [], _IDENTIFIERS.findall(folded)
    for unspaced, word, symbol in _PIECES.findall(folded):
        if word:
            words.append(word)
        elif symbol:
            others.append(symbol)
        else:
            others += [*unspaced, *map(str.__add__, unspaced, unspaced[1:])]
    telling = [word for word in words if word not in STOP_WORDS]
    return stem(telling if telling or others else words) + others


def count_terms(text: str) -> Counter[int]:
    """How often each term occurs, by its 32-bit hash."""
    return Counter(map(hash_term, terms(text)))


def hash_term(term: str) -> int:
    return zlib.crc32(term.encode())

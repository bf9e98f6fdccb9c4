"""Turns text into the terms that word matching compares."""

import re
import threading
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

import Stemmer

from memory_adapters.core.escaping import in_pieces
from memory_adapters.language.english.vocabulary import STOP_WORDS
from memory_adapters.language.languages import ENGLISH, STOP_WORDS_OF, detect, stemmer_of

# Scripts that are written without spaces: Thai, Lao, Myanmar, Khmer, kana, Han; and Hangul, whose
# words carry their particles.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff"  # noqa: E501
_LATIN_ACCENTS = re.compile("(?<=[a-z])[\u0300-\u036f]+")
_ACCENTED = re.compile("[¿¡\u00c0-\u024f]")
_PIECES = re.compile(
    f"(?P<unspaced>[{_UNSPACED}]+)"
    f"|(?P<word>(?:[^\\W_{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+)"
    "|(?P<symbol>[\u2600-\u27bf\U0001f000-\U0001faff])"
)
_IDENTIFIERS = re.compile(r"(?<![a-z0-9])[a-z0-9]++(?:[-_./@:#][a-z0-9]++)+")

_per_thread = threading.local()  # A stemmer must not be shared between threads.


class Words(NamedTuple):
    """A text, cut up for matching."""

    language: str
    words: list[str]
    """Folded and in order, stop words too."""
    others: list[str]
    """Whole identifiers, symbols, and characters and their pairs in scripts without spaces."""

    @property
    def content(self) -> list[str]:
        """The words that are no stop words; or all of them, if the text has nothing else."""
        stop_words = STOP_WORDS_OF.get(self.language, STOP_WORDS)
        kept = [word for word in self.words if word not in stop_words]
        return kept if kept or self.others else self.words

    @property
    def terms(self) -> list[str]:
        return stem(self.content, self.language) + self.others


def stem(words: Iterable[str], language: str = ENGLISH) -> list[str]:
    stemmers: dict[str, Any] = vars(_per_thread)
    stems = []
    for word in words:
        name = stemmer_of(word, language)
        if name not in stemmers:
            stemmers[name] = Stemmer.Stemmer(name, 0)  # Its cache costs more than it saves.
        stems.append(stemmers[name].stemWord(word))
    return stems


def _without_accents(text: str) -> str:
    return unicodedata.normalize("NFC", _LATIN_ACCENTS.sub("", unicodedata.normalize("NFKD", text)))


def fold(text: str) -> str:
    """In lower case, and without the accents of Latin letters."""
    folded = text.casefold()
    return folded if folded.isascii() else in_pieces(_without_accents, folded).casefold()


def read_words(text: str) -> Words:
    folded = fold(text)
    words, others, unspaced_chars = [], _IDENTIFIERS.findall(folded), 0
    for unspaced, word, symbol in _PIECES.findall(folded):
        if word:
            words.append(word)
        elif symbol:
            others.append(symbol)
        else:
            others += [*unspaced, *map(str.__add__, unspaced, unspaced[1:])]
            unspaced_chars += len(unspaced)
    has_accents = not text.isascii() and bool(_ACCENTED.search(text))
    return Words(detect(words, unspaced_chars, has_accents), words, others)


def terms(text: str) -> list[str]:
    return read_words(text).terms


def count_terms(text: str) -> Counter[int]:
    """How often each term occurs, by its 32-bit hash."""
    return Counter(map(hash_term, terms(text)))


def hash_term(term: str) -> int:
    return zlib.crc32(term.encode())

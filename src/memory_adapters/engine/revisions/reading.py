"""Chooses which sentences of a memory are worth parsing, since parsing is what costs time."""

import re
from functools import lru_cache
from typing import NamedTuple

from memory_adapters.core.records import Memory
from memory_adapters.engine.revisions.claims import USER, Claim, read_claims
from memory_adapters.engine.revisions.lexicon import EMPTY_WORDS, WORD
from memory_adapters.language.words import terms

ASSISTANTS = frozenset({"assistant", "ai", "bot", "tool"})
_MAX_CHARS_IN_A_NOTE, _MAX_CHARS_IN_A_REMARK = 240, 90
_MAX_SENTENCE_CHARS = 400
_CHARS_READ_AT_EACH_END = 3_000
_MAX_SENTENCES = 3
_SENTENCE_END = re.compile(r"([.!?\n])(?<!\b[DM]r\.)(?<!\bMrs\.)(?<!\b(?:Ms|St)\.)(?:\s+|(?<=\n))")


class Focus(NamedTuple):
    """A sentence of a long text is read if it holds `least` of these beginnings of words."""

    stubs: frozenset[str]
    least: int

    def is_met_by(self, lowered: str) -> bool:
        return sum(map(lowered.__contains__, self.stubs)) >= self.least


def stubs_of(text: str) -> frozenset[str]:
    return frozenset(filter(None, map(_stub, WORD.findall(text))))


@lru_cache(maxsize=20_000)
def _stub(word: str) -> str:
    stem = terms(word)[-1] if word.lower() not in EMPTY_WORDS else ""
    return stem[:-1] if len(stem) > 3 and stem[-1] in "ei" else stem


def speaker_of(memory: Memory) -> str:
    return (memory.speaker or USER).casefold()


def is_by_an_assistant(memory: Memory) -> bool:
    return speaker_of(memory) in ASSISTANTS


def is_plain(memory: Memory) -> bool:
    """Whether it is a note or a short remark, as against a turn that wanders over many things."""
    length = len(memory.content)
    if not _MAX_CHARS_IN_A_REMARK < length <= _MAX_CHARS_IN_A_NOTE:
        return length <= _MAX_CHARS_IN_A_REMARK
    return memory.speaker is None or not _SENTENCE_END.search(memory.content)


def is_one_statement(memory: Memory) -> bool:
    """Whether the text as a whole can stand for what it states."""
    return is_plain(memory) and (memory.session is None or len(_sentences(memory.content)) == 1)


def _sentences(text: str) -> list[str]:
    pieces = _SENTENCE_END.split(text)
    return list(map(str.__add__, pieces[::2], [*pieces[1::2], ""]))


def claims_in(memory: Memory, focus: Focus) -> list[Claim]:
    text = memory.content
    if is_plain(memory):
        sentences = _sentences(text)
    elif is_by_an_assistant(memory):
        return []  # Advice, lists and drafts, which only look like statements.
    else:
        if len(text) > 2 * _CHARS_READ_AT_EACH_END:
            # The sentence that is cut short becomes a question, and so asserts nothing.
            text = f"{text[:_CHARS_READ_AT_EACH_END]}?\n{text[-_CHARS_READ_AT_EACH_END:]}"
        if not focus.is_met_by(text.lower()):
            return []
        sentences = [
            sentence
            for sentence in _sentences(text)
            if len(sentence) <= _MAX_SENTENCE_CHARS and focus.is_met_by(sentence.lower())
        ][:_MAX_SENTENCES]
    speaker = speaker_of(memory)
    return [claim for sentence in sentences for claim in read_claims(sentence.strip(), speaker)]

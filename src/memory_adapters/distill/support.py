"""Checks that a claim's numbers, dates, names and words are in what was said."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from memory_adapters.core.clock import to_micros
from memory_adapters.core.derivation import entity_words
from memory_adapters.core.records import Memory
from memory_adapters.distill.prompts import speaker_of
from memory_adapters.language.english import dates
from memory_adapters.language.english.vocabulary import NUMBER_WORDS, STOP_WORDS
from memory_adapters.language.words import terms

UNSUPPORTED_NAME = "unsupported name"

# "One" is too often a pronoun to count as a number.
_NUMBER_WORDS = {word: number for word, number in NUMBER_WORDS.items() if number > 1}
_SCALES = r"hundred|thousand|million|billion"
_NUMBER = re.compile(rf"\d+(?:[.,]\d+)*|\b(?:{'|'.join(_NUMBER_WORDS)}|{_SCALES})\b")
_THOUSANDS = re.compile(r",(?=\d{3}\b)")
_WORD = re.compile(r"[^\W_]+[+#]*")
_NOT_NAMES = STOP_WORDS | set(
    """user assistant after afterwards also although before both during each earlier finally first
    however later meanwhile next now once since while""".split()  # noqa: SIM905
)
_MIN_SHARE_OF_WORDS = 1 / 3
_MONTHS_AHEAD = 11


def _numbers(text: str) -> set[str]:
    found = _NUMBER.findall(_THOUSANDS.sub("", text.lower()))
    return {str(_NUMBER_WORDS.get(number, number)) for number in found}


@dataclass(frozen=True)
class Passage:
    turn: Memory
    text: str

    @property
    def day(self) -> int:
        return to_micros(self.turn.at) // dates.MICROS_IN_A_DAY


@dataclass(frozen=True)
class Evidence:
    """Numbers, dates and words must be in the passages. Names may be anywhere in their turns."""

    passages: Sequence[Passage]

    @cached_property
    def said(self) -> str:
        return "\n".join(passage.text for passage in self.passages)

    @cached_property
    def _speakers(self) -> str:
        return "\n".join({speaker_of(passage.turn) for passage in self.passages})

    @cached_property
    def _words_of_turns(self) -> set[str]:
        contents = {passage.turn.content for passage in self.passages}
        return set(entity_words("\n".join([*contents, self._speakers])))

    @cached_property
    def _numbers_said(self) -> set[str]:
        return _numbers(f"{self.said}\n{self._speakers}")

    @cached_property
    def _terms_said(self) -> set[str]:
        return set(terms(self.said))

    def names(self, entity: str) -> bool:
        words = set(entity_words(entity)) - {"the", "a", "an"}
        return bool(words) and words <= self._words_of_turns

    def fault_in(self, claim: str) -> str | None:
        """Why the claim is not supported, if it is not."""
        undated = dates.without_mentions(claim)
        if not all(map(self._gives_date, dates.find_mentions(claim))):
            return "unsupported date"
        if not _numbers(undated) <= self._numbers_said:
            return "unsupported number"
        capitalised = {word.lower() for word in _WORD.findall(claim) if word[0].isupper()}
        names = capitalised.intersection(_WORD.findall(undated)) - _NOT_NAMES
        return None if all(map(self.names, names)) else UNSUPPORTED_NAME

    def gives_figures_of(self, claim: str) -> bool:
        return self.fault_in(claim) in (None, UNSUPPORTED_NAME)

    def bears_on(self, claim: str) -> bool:
        """Whether enough of the claim's other words were said."""
        own = set(terms(dates.without_mentions(claim))) - set(terms(f"user {self._speakers}"))
        return len(own & self._terms_said) >= max(len(own) * _MIN_SHARE_OF_WORDS, 1)

    def _gives_date(self, claimed: dates.Mention) -> bool:
        for passage in self.passages:
            today, mentions = passage.day, dates.find_mentions(passage.text)
            if claimed in mentions:
                return True
            meant = [
                dates.resolve(mention, today, months_ahead=ahead)
                for mention in mentions
                for ahead in (0, _MONTHS_AHEAD)
            ]
            claim = dates.resolve(claimed, today)
            if claimed.unit == dates.Unit.CALENDAR and any(
                _fits(claim, days) for days in meant or [dates.Days(today, today)]
            ):
                return True
        return False


def _fits(claim: dates.Days, meant: dates.Days) -> bool:
    """They overlap, and the claim is no more exact than what was said: "last week" gives no day."""
    overlap = claim.first <= meant.last and meant.first <= claim.last
    return overlap and claim.last - claim.first >= meant.last - meant.first

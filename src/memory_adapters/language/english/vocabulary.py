"""The English word lists that several parts of the package need."""

import re
from collections.abc import Sequence


def _numbered(names: str, start: int, step: int = 1) -> dict[str, int]:
    return {name: start + place * step for place, name in enumerate(names.split())}


# Not from `calendar`, whose names follow the locale.
MONTHS = _numbered(
    "january february march april may june july august september october november december", 1
)
WEEKDAYS = _numbered("monday tuesday wednesday thursday friday saturday sunday", 0)
NUMBER_WORDS = _numbered(
    """one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen""",
    1,
) | _numbered("twenty thirty forty fifty sixty seventy eighty ninety", 20, 10)
STOP_WORDS = frozenset(
    """a about am an and any are as at be been but by can could d did do does for from had has have
    he her here him his how i if in into is it its just ll m me my of on or our re s she should so
    some t than that the their them then there these they this those to us ve was we were what when
    where which who whom whose why will with would you your""".split()  # noqa: SIM905
)


def _listed(words: str) -> frozenset[str]:
    return frozenset(words.split())


# Stored as counts with each memory, so a change needs a new format version.
WORD_CLASSES = {
    "self": _listed("i im ive my me mine myself"),
    "we": _listed("we our us"),
    "you": _listed("you your u"),
    "asking": _listed("what whats when where which who why how"),
    "time": _listed(
        """yesterday today tonight tomorrow ago last next recently lately just since week weeks
        weekend month months year years"""
    ).union(WEEKDAYS),
    "past": _listed("was were had did went got took made bought met saw found won gave came been"),
    "liking": _listed(
        """prefer prefers preferred favorite favourite love loves like likes enjoy enjoys hate hates
        dislike dislikes rather avoid avoids fan"""
    ),
    "rule": _listed("always whenever never must only every"),
    "denial": _listed("never not no t dont cant cannot wont doesnt"),
    "change": _listed(
        """now new started changed updated moved switched increased extended rescheduled instead
        anymore longer meant actually correction wait oops scratch scrap"""
    ),
}
_PLEASANTRIES = _listed(
    """hi hello hey hiya howdy bye goodbye cheers thanks thank thx ty ta ok okay k kk sure alright
    noted understood gotcha lol haha hmm cool great perfect awesome brilliant lovely nice welcome
    acknowledged"""
)
_PLEASANT_PHRASES = re.compile(
    r"good (?:morning|afternoon|evening|night|day)|how (?:are you|s it going)|got it|will do"
    r"|sounds good|no (?:problem|worries)|see you|take care|makes sense"
)
_AROUND_PLEASANTRIES = _PLEASANTRIES | _listed(
    """a again ah all and appreciate are as doing for have help i it later lot m many mate much now
    oh re really s so soon that the then there today too very well you your"""
)
_NUDGES = _PLEASANTRIES | _listed(
    "yes yeah yep no nope please next more again another one continue go on ahead step done"
)
_MAX_WORDS_IN_SMALL_TALK = 12


def is_small_talk(text: str, words: Sequence[str]) -> bool:
    """Whether a text, whose folded words these are, is only a greeting, thanks or an "ok"."""
    if len(words) > _MAX_WORDS_IN_SMALL_TALK:
        return False
    rest, phrases = _PLEASANT_PHRASES.subn("", " ".join(words))
    is_pleasant = phrases or not _PLEASANTRIES.isdisjoint(words)
    # Scripts without spaces give no words, and must not pass for nothing.
    has_more = not text.isascii() and any(char.isalpha() and not char.isascii() for char in text)
    return bool(is_pleasant) and _AROUND_PLEASANTRIES.issuperset(rest.split()) and not has_more


def is_a_nudge(words: Sequence[str]) -> bool:
    """Whether these folded words only ask the other side to go on, as "next" and "yes" do."""
    return bool(words) and _NUDGES.issuperset(words)


def any_phrase(phrases: str) -> re.Pattern[str]:
    """A pattern for any of these patterns as whole words. Within one, `_` stands for a space."""
    return re.compile(rf"\b(?:{'|'.join(phrases.split()).replace('_', ' ')})\b")

"""The English word lists that several parts of the package need."""

import re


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


def any_phrase(phrases: str) -> re.Pattern[str]:
    """A pattern for any of these patterns as whole words. Within one, `_` stands for a space."""
    return re.compile(rf"\b(?:{'|'.join(phrases.split()).replace('_', ' ')})\b")

"""Finds the dates that English text names, and works out which days they mean.

Finding and resolving are apart, since "last week" is found in the text alone, and means something
only beside the day on which it was said. Days are counted from 1970.
"""

import calendar
import re
from datetime import date
from enum import IntEnum
from typing import NamedTuple

from memory_adapters.language.english.vocabulary import MONTHS, NUMBER_WORDS, WEEKDAYS

_EPOCH = date(1970, 1, 1).toordinal()


class Unit(IntEnum):
    """These numbers are stored."""

    DAY = 1
    WEEK = 2
    MONTH = 3
    YEAR = 4
    WEEKEND = 5
    WEEKDAY = 6
    PAST_DAYS = 7
    CALENDAR = 8


class Mention(NamedTuple):
    unit: int
    amount: int
    """How many units ahead, or back if negative. For CALENDAR the year, or 0 if none is named."""
    month: int = 0
    day: int = 0
    """Of the month, or for WEEKDAY of the week, from 0 for Monday."""


class Days(NamedTuple):
    first: int
    last: int


_MONTHS = {name[:3]: number for name, number in MONTHS.items()}
_COUNTS = {word: number for word, number in NUMBER_WORDS.items() if number <= 12} | {
    "a": 1,
    "an": 1,
    "couple of": 2,
    "couple": 2,
    "few": 3,
    "several": 4,
}
_NAMED_DAYS = {
    "day before yesterday": -2,
    "day after tomorrow": 2,
    "yesterday": -1,
    "last night": -1,
    "today": 0,
    "tonight": 0,
    "this morning": 0,
    "this afternoon": 0,
    "this evening": 0,
    "tomorrow": 1,
}
_EITHER_WAY = -2
"""The amount of a weekday that is named with neither "last" nor "next"."""
_DIRECTIONS = {"last": -1, "past": -1, "previous": -1, "on": _EITHER_WAY, "this": 0, "next": 1}
_DAYS_IN = {"day": 1, "week": 7, "month": 31, "year": 366}

_FULL_MONTH = "|".join(MONTHS)
_MONTH = f"(?:{_FULL_MONTH}|sept|{'|'.join(_MONTHS)})"
_COUNT = rf"(?:[0-9]{{1,2}}|{'|'.join(_COUNTS)})"
_SPAN = "day|week|month|year"
_DAY = "(?:3[01]|[12][0-9]|0?[1-9])"
_YEAR = "(?:19|20)[0-9]{2}"
_MENTIONS = re.compile(
    rf"""\b(?:
      (?P<year1>{_YEAR})-(?P<month_number>0[1-9]|1[0-2])-(?P<day1>{_DAY})
    | (?P<day2>{_DAY})(?:st|nd|rd|th)?\s(?:of\s)?(?P<month2>{_MONTH})(?:,?\s?(?P<year2>{_YEAR}))?
    | (?P<month3>{_MONTH})\.?\s(?P<day3>{_DAY})(?:st|nd|rd|th)?(?:,?\s?(?P<year3>{_YEAR}))?
    | (?P<month4>{_MONTH}),?\s(?:of\s)?(?P<year4>{_YEAR})
    | (?:in|during|of|since|last|this|early|late|mid)[\s-]
      (?P<month5>{_FULL_MONTH})(?!,?\s(?:of\s)?[0-9])
    | (?:in|during|of|since|summer|winter|spring|fall|autumn)\s(?P<year5>{_YEAR})(?!-[0-9])
    | (?P<named>{"|".join(_NAMED_DAYS).replace(" ", "[ ]")})
    | (?P<count>{_COUNT.replace(" ", "[ ]")})\s(?P<ago>{_SPAN})s?\s(?:ago|back)
    | (?:the\slast|past|last(?=\s{_COUNT.replace(" ", "[ ]")}\s))
        \s(?:(?P<past_count>{_COUNT.replace(" ", "[ ]")})\s)?(?P<past>{_SPAN})s?(?!\sof\b)
    | (?P<direction>last|past|previous|this|next|on(?=\s\w+day))
        \s(?P<period>weekend|week|month|year|{"|".join(WEEKDAYS)})(?!\sof\b)
    )\b""",
    re.VERBOSE,
)


# Most texts name no date, and this tells so in a tenth of the time.
_HINTS = re.compile(rf"[0-9]|day|week|month|year|night|morning|noon|evening|tomorrow|{_FULL_MONTH}")


def find_mentions(text: str) -> list[Mention]:
    text = text.lower()
    matches = _MENTIONS.finditer(text) if _HINTS.search(text) else ()
    return list(dict.fromkeys(_read(match.groupdict()) for match in matches))


def without_mentions(text: str) -> str:
    return _MENTIONS.sub(" ", text.lower())


def _read(groups: dict[str, str | None]) -> Mention:
    parts = {name.rstrip("12345"): text for name, text in groups.items() if text}
    if "named" in parts:
        return Mention(Unit.DAY, _NAMED_DAYS[parts["named"]])
    if "ago" in parts:
        return Mention(Unit[parts["ago"].upper()], -_count(parts["count"]))
    if "past" in parts:
        days = _count(parts.get("past_count", "1")) * _DAYS_IN[parts["past"]]
        return Mention(Unit.PAST_DAYS, -days)
    if "period" in parts:
        period, direction = parts["period"], _DIRECTIONS[parts["direction"]]
        if period in WEEKDAYS:
            return Mention(Unit.WEEKDAY, direction, day=WEEKDAYS[period])
        return Mention(Unit[period.upper()], direction)
    month = _MONTHS[parts["month"][:3]] if "month" in parts else int(parts.get("month_number", 0))
    return Mention(Unit.CALENDAR, int(parts.get("year", 0)), month, int(parts.get("day", 0)))


def _count(word: str) -> int:
    return _COUNTS.get(word) or int(word)


def resolve(mention: Mention, today: int, *, months_ahead: int = 0) -> Days:
    """The days meant. A month with no year is the latest that is at most `months_ahead` away.

    If that is more than 0, "on Friday" is the coming Friday rather than the last.
    """
    unit, amount, month, day = mention
    weekday = (today + 3) % 7
    if unit == Unit.DAY:
        return Days(today + amount, today + amount)
    if unit == Unit.PAST_DAYS:
        return Days(today + amount, today)
    if unit == Unit.WEEK:
        # The calendar's week, and the days around the exact count: people mean either.
        monday, exact = today - weekday + 7 * amount, today + 7 * amount
        if amount == 0:
            return Days(monday, monday + 6)
        if abs(amount) == 1:
            return Days(min(monday, exact - 1), max(monday + 6, exact + 1))
        return Days(exact - 3, exact + 3)
    if unit == Unit.WEEKEND:
        saturday = today - weekday + 5 + 7 * amount
        return Days(saturday, saturday + 1)
    if unit == Unit.WEEKDAY:
        ahead = day - weekday
        if amount == _EITHER_WAY:
            ahead = ahead % 7 if months_ahead else -(-ahead % 7 or 7)
        elif amount:
            ahead = amount * (amount * ahead % 7 or 7)
        return Days(today + ahead, today + ahead)
    now = date.fromordinal(today + _EPOCH)
    if unit == Unit.YEAR:
        return _calendar_days(now.year + amount, 0, 0)
    if unit == Unit.MONTH:
        year, month = divmod(now.year * 12 + now.month - 1 + amount, 12)
        return _calendar_days(year, month + 1, 0)
    year = amount or (now.year * 12 + now.month + months_ahead - month) // 12
    return _calendar_days(year, month, day)


def meanings(mention: Mention, said_on: int, months_ahead: int) -> list[Days]:
    """What a date in a memory may mean. "On Friday" may be the last one or the next."""
    either_way = mention.unit == Unit.WEEKDAY and mention.amount == _EITHER_WAY
    horizons = (0, months_ahead) if either_way else (months_ahead,)
    return [resolve(mention, said_on, months_ahead=each) for each in horizons]


def _calendar_days(year: int, month: int, day: int) -> Days:
    year = min(max(year, date.min.year), date.max.year)
    last_day = calendar.monthrange(year, month or 12)[1]
    first = date(year, month or 1, min(day, last_day) or 1)
    last = first if day else date(year, month or 12, last_day)
    return Days(first.toordinal() - _EPOCH, last.toordinal() - _EPOCH)

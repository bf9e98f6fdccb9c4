"""Reads dates as people and spreadsheets write them, and never guesses at day and month."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Literal

from memory_adapters.core.validation import check_time, wrong_type
from memory_adapters.errors import InvalidInput
from memory_adapters.language.english.vocabulary import MONTHS

DateOrder = Literal["dmy", "mdy"]

_MONTHS = tuple(MONTHS)
_CLOCK = re.compile(
    r"(?:,?\s+(?:at\s+)?|t)(\d\d?)(?=:|\s*[ap]\.?m)(?::(\d\d))?(?::(\d\d(?:[.,]\d+)?))?"
    r"\s*(?:([ap])\.?m\.?)?\s*(?:z|utc|gmt)?\s*(?:([+-]\d\d?):?(\d\d)?)?$"
)
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+")
_YEAR_FIRST = re.compile(r"(\d{4})\s*[-/.年]\s*(\d\d?)\s*[-/.月]\s*(\d\d?)[.日]?")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])\s?(\d\d?)\2\s?(\d{4}|\d\d)\.?")
_DAY, _MONTH = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<month>[a-z]{3,9})"
_NAMED = [
    re.compile(rf"{first}[-/., ]+{second}[-/., ]+(?P<year>\d{{4}}|\d\d)")
    for first, second in ((_DAY, _MONTH), (_MONTH, _DAY))
]
_NUMBER = re.compile(r"\d+([.,]\d+)?")
_SPREADSHEET_DAYS = (20_000, 80_000)  # 1954 to 2119.
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
_UNIX_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Dates:
    """The dates of one file. Until `settle`, one that could be read both ways is provisional."""

    def __init__(self, order: DateOrder | None) -> None:
        if order not in (None, "dmy", "mdy"):
            raise InvalidInput(f"date_order must be 'dmy' or 'mdy', not {order!r:.40}.")
        self._asked = order
        # Both by separator: 25.03.2024 says nothing about 03/04/2024.
        self._shown: dict[str, set[DateOrder]] = {}
        self._doubts: dict[str, str] = {}

    def read(self, value: object, name: str, place: str) -> datetime:
        if isinstance(value, bool) or not isinstance(value, str | int | float):
            raise wrong_type(name, "a date", value)
        with suppress(ValueError, OverflowError):
            return check_time(self._parse(" ".join(str(value).split()), place), name)
        order = f" in the order {self._asked}" if self._asked else ""
        raise InvalidInput(f"{name} is not a date{order}, such as 2025-03-09 08:00: {value!r:.60}.")

    def settle(self) -> None:
        for separator, doubt in self._doubts.items():
            if self._order(separator) is None:
                raise InvalidInput(
                    f"{doubt} could be day first or month first, and the other dates do not "
                    "settle it. Pass --date-order dmy or --date-order mdy."
                )

    def _order(self, separator: str) -> DateOrder | None:
        # Those who write dates with dots put the day first.
        shown = self._shown.get(separator) or ({"dmy"} if separator == "." else set())
        return self._asked or (next(iter(shown)) if len(shown) == 1 else None)

    def _parse(self, text: str, place: str) -> datetime:
        if _NUMBER.fullmatch(text) and len(text) != len("20240325"):
            return _from_number(float(text.replace(",", ".")))
        with suppress(ValueError):
            return datetime.fromisoformat(text)
        text = _WEEKDAY.sub("", text.lower())
        clock = _CLOCK.search(text)
        day = self._day(text[: clock.start()] if clock else text, place)
        return day + _time_of_day(clock) if clock else day

    def _day(self, text: str, place: str) -> datetime:
        if found := _YEAR_FIRST.fullmatch(text):
            return _date(found[1], int(found[2]), int(found[3]))
        if found := _YEAR_LAST.fullmatch(text):
            first, separator, second = int(found[1]), found[2], int(found[3])
            order: DateOrder | None = self._asked
            if not order and max(first, second) > 12:
                order = "dmy" if first > 12 else "mdy"
                self._shown.setdefault(separator, set()).add(order)
            elif not order and first != second:
                self._doubts.setdefault(separator, f"{place}: {text!r}")
                order = self._order(separator)
            month, day = (first, second) if order == "mdy" else (second, first)
            return _date(found[4], month, day)
        for found in filter(None, (pattern.fullmatch(text) for pattern in _NAMED)):
            for month, month_name in enumerate(_MONTHS, 1):
                if month_name.startswith(found["month"]):
                    return _date(found["year"], month, int(found["day"]))
        raise ValueError(text)


def _date(year: str, month: int, day: int) -> datetime:
    full_year = int(year) if len(year) == 4 else datetime.strptime(year, "%y").year
    return datetime(full_year, month, day, tzinfo=UTC)


def _time_of_day(clock: re.Match[str]) -> timedelta:
    """As the distance from that day's midnight in UTC."""
    hour, minute, half = int(clock[1]), int(clock[2] or 0), clock[4]
    second = float((clock[3] or "0").replace(",", "."))
    if hour > (12 if half else 23) or minute > 59 or second >= 60:
        raise ValueError(clock[0])
    if half:
        hour = hour % 12 + (12 if half == "p" else 0)
    zone = clock[5] or "+0"
    offset = timedelta(hours=int(zone), minutes=int(zone[0] + (clock[6] or "0")))
    return timedelta(hours=hour, minutes=minute, seconds=second) - offset


def _from_number(number: float) -> datetime:
    """A spreadsheet's day number, or Unix time in seconds or in any thousandth of them."""
    if _SPREADSHEET_DAYS[0] <= number <= _SPREADSHEET_DAYS[1]:
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
    for unit in (1, 1e3, 1e6, 1e9):
        if 1e8 <= number / unit < 1e10:
            return _UNIX_EPOCH + timedelta(seconds=number / unit)
    raise ValueError(number)

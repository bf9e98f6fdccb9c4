"""Reads dates as people and spreadsheets write them, and never guesses at day and month."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from typing import Literal, get_args

from memory_adapters.core.validation import check_time
from memory_adapters.errors import InvalidInput
from memory_adapters.language.english.vocabulary import MONTHS

DateOrder = Literal["dmy", "mdy", "ymd"]

_YEAR_LAST = re.compile(r"(?<![\d:./-])(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)\.?")
_YEAR_FIRST = re.compile(r"(\d{4}) ?[-/.年] ?(\d\d?) ?[-/.月] ?(\d\d?)[.日]?")
_CLEAR_MONTH = re.compile("|".join([r"\d{4}-\d\d?-\d", *(name[:3] for name in MONTHS)]), re.I)
# dateutil knows no "Tues" or "P.M.", reads GMT+2 as west of Greenwich, and trips on the zone's
# name that JavaScript adds in brackets.
_MISLEADING = re.compile(
    r"^(tues|thurs?)\b|(?<=[ap])\.(?=m\b)|(gmt|utc) ?(?=[+-])|(?<=\d{4}) \([a-z ]+\)$", re.I
)


class Dates:
    """The dates of one file. One that reads both ways follows the others, once all are seen."""

    def __init__(self, order: DateOrder | None) -> None:
        if order not in (None, *get_args(DateOrder)):
            raise InvalidInput(f"date_order must be 'dmy', 'mdy' or 'ymd', not {order!r:.40}.")
        self._asked = order
        # These are kept for each separator, since 25.03.2024 says nothing about 03/04/2024.
        self._shown: dict[str, set[DateOrder]] = {}
        self._doubts: dict[str, str] = {}
        self.maybe_year_first = 0
        """How many dates were like 24-03-25, and were read with the year last."""

    def read(self, value: object, name: str, place: str) -> datetime | None:
        if value is None:
            return None
        with suppress(ValueError, OverflowError):
            return check_time(self._parse(" ".join(str(value).split()), place), name)
        order = f" in the order {self._asked}" if self._asked else ""
        raise InvalidInput(f"{name} is not a date{order}, such as 2025-03-09 08:00: {value!r:.60}.")

    def require_clear_order(self) -> None:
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
        from dateutil import parser

        if re.fullmatch(r"\d+([.,]\d+)?", text) and len(text) != len("20240325"):
            return _from_number(float(text.replace(",", ".")))
        with suppress(ValueError):
            return datetime.fromisoformat(text)
        text = _YEAR_FIRST.sub(r"\1-\2-\3", _MISLEADING.sub("", text))
        text = re.sub(r",(?=\d{4}\b)", ", ", text) if text[:1].isalpha() else text
        text = _YEAR_LAST.sub(lambda found: self._year_first(found, place), text).upper()
        if len(text) > 100 or not _CLEAR_MONTH.search(text):
            raise ValueError(text)
        # dateutil fills in what is missing from a default, so two defaults show an incomplete date.
        one, other = (parser.parse(text, default=datetime(n, n, n), tzinfos=_zone) for n in (1, 3))
        if one != other:
            raise ValueError(text)
        return one

    def _year_first(self, found: re.Match[str], place: str) -> str:
        first, separator, second, year = int(found[1]), found[2], int(found[3]), found[4]
        order: DateOrder | None = self._asked
        if not order and max(first, second) > 12:
            order = "dmy" if first > 12 else "mdy"
            self._shown.setdefault(separator, set()).add(order)
        elif not order and first != second:
            self._doubts.setdefault(separator, f"{place}: {found[0]!r}")
            order = self._order(separator)
        if order == "ymd":
            return str(datetime.strptime(f"{found[1]} {second} {year}", "%y %m %d").date())
        may_be_ymd = len(found[0]) == len("24-03-25") and second <= 12 and 0 < int(year) <= 31
        self.maybe_year_first += may_be_ymd and separator == "-" and not self._asked
        month, day = (first, second) if order == "mdy" else (second, first)
        return str(date(datetime.strptime(year, "%Y" if year[2:] else "%y").year, month, day))


def is_date(value: object) -> bool:
    with suppress(InvalidInput):
        return bool(Dates(None).read(value, "", ""))
    return False


def _zone(name: str | None, offset: int | None) -> int:
    if name and offset is None:  # An abbreviation such as CST stands for several zones.
        raise ValueError(name)
    return offset or 0


def _from_number(number: float) -> datetime:
    """A spreadsheet's day number, or Unix time in seconds, milli-, micro- or nanoseconds."""
    if 20_000 <= number <= 80_000:  # These are the days from 1954 to 2119.
        return datetime(1899, 12, 30, tzinfo=UTC) + timedelta(seconds=round(number * 86_400))
    for unit in (1, 1e3, 1e6, 1e9):
        if 1e8 <= number / unit < 1e10:
            return datetime.fromtimestamp(number / unit, UTC)
    raise ValueError(number)

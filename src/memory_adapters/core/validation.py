"""What a valid value of each kind is. Each check returns the value in the form that we keep."""

import json
import math
from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from itertools import islice
from numbers import Integral, Real
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from memory_adapters.core import limits
from memory_adapters.errors import InvalidInput


def wrong_type(name: str, expected: str, value: object) -> InvalidInput:
    return InvalidInput(f"{name} must be {expected}, not {type(value).__name__}.")


def check_size(name: str, size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise InvalidInput(f"{name} is over the limit of {limit:,} {unit}.")


def _check_unicode(text: str, name: str) -> None:
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError as error:
            raise InvalidInput(
                f"{name} holds a lone surrogate at position {error.start}, which is not valid text."
            ) from None


def without_surrogates(text: str) -> str:
    return text if text.isascii() else text.encode(errors="replace").decode()


def check_text(value: object, name: str, limit: int = limits.MAX_TEXT_CHARS) -> str:
    if not isinstance(value, str):
        raise wrong_type(name, "text", value)
    check_size(name, len(value), limit, "characters")
    if not value or value.isspace():
        raise InvalidInput(f"{name} is empty or blank.")
    _check_unicode(value, name)
    return str.__str__(value)


def check_label(value: object, name: str) -> str:
    return check_text(value, name, limits.MAX_LABEL_CHARS)


def check_query(value: object, name: str) -> str:
    """A query is never stored, so a broken character in it is dropped and the rest searched."""
    if not isinstance(value, str):
        raise wrong_type(name, "text", value)
    check_size(name, len(value), limits.MAX_TEXT_CHARS, "characters")
    return without_surrogates(value)


def check_time(value: object, name: str) -> datetime:
    return check_local_time(value, name).astimezone(UTC)


def check_local_time(value: object, name: str, zone: tzinfo = UTC) -> datetime:
    """It keeps its own offset from UTC. One that has none is taken to be in `zone`."""
    if isinstance(value, str):
        try:
            value = datetime.fromisoformat(value.strip())
        except ValueError:
            raise InvalidInput(
                f"{name} is not an ISO date or time such as 2025-03-09T08:00: {value!r:.60}"
            ) from None
    if not isinstance(value, date):
        raise wrong_type(name, "a datetime, a date or ISO text", value)
    moment = value if isinstance(value, datetime) else datetime.combine(value, time.min)
    try:
        moment = moment.replace(tzinfo=zone) if moment.utcoffset() is None else moment
        moment.astimezone(UTC)
    except (OverflowError, ValueError):
        raise InvalidInput(f"{name} is outside the years 1 to 9999 in UTC.") from None
    return moment


def check_upper_bound(value: object, name: str) -> datetime:
    """A bare date covers its whole day."""
    moment = check_time(value, name)
    is_day = (
        len(value.strip()) <= len("2025-03-09")
        if isinstance(value, str)
        else not isinstance(value, datetime)
    )
    return datetime.combine(moment, time.max, UTC) if is_day else moment


def check_zone(value: object, name: str) -> tzinfo:
    """A time zone, given as a `tzinfo` or by a name such as "Europe/Lisbon"."""
    if isinstance(value, tzinfo):
        return value
    if not isinstance(value, str):
        raise wrong_type(name, "a time zone's name or a tzinfo", value)
    try:
        return ZoneInfo(value)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InvalidInput(
            f"{name} is not a time zone's name such as 'Europe/Lisbon': {value!r:.60}"
        ) from None


def _check_number(value: object, name: str, expected: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise wrong_type(name, expected, value)
    try:
        return float(value)
    except OverflowError:
        return math.inf


def check_fraction(value: object, name: str) -> float:
    number = _check_number(value, name, "a number from 0 to 1")
    if not 0 <= number <= 1:
        raise InvalidInput(f"{name} must be from 0 to 1, not {number}.")
    return number


def check_seconds(value: object, name: str, expected: str = "a number of seconds") -> float:
    seconds = _check_number(value, name, expected)
    if not seconds > 0:
        raise InvalidInput(f"{name} must be more than 0 seconds, not {seconds}.")
    return seconds


def check_count(value: object, name: str, limit: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise wrong_type(name, "a whole number", value)
    if not 1 <= int(value) <= limit:
        raise InvalidInput(f"{name} must be from 1 to the limit of {limit:,}.")
    return int(value)


def check_flag(value: object, name: str) -> bool:
    if not isinstance(value, bool):
        raise wrong_type(name, "True or False", value)
    return value


def expiry_after(ttl: object) -> datetime | None:
    if ttl is None:
        return None
    if isinstance(ttl, timedelta):
        ttl = ttl.total_seconds()
    seconds = check_seconds(ttl, "ttl", "seconds or a timedelta")
    try:
        return datetime.now(UTC) + timedelta(seconds=seconds)
    except OverflowError:
        raise InvalidInput("ttl ends after the year 9999; use None for no expiry.") from None


def check_items(value: object, name: str, limit: int = limits.MAX_BATCH_ITEMS) -> list[Any]:
    if isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable):
        raise wrong_type(name, "a list", value)
    items = list(islice(value, limit + 1))
    check_size(name, len(items), limit, "items")
    return items


def check_kinds(value: object, name: str) -> frozenset[str]:
    """Kinds of action: one, or several."""
    kinds = [value] if isinstance(value, str) else check_items(value, name, limits.MAX_ACTION_KINDS)
    return frozenset(check_label(kind, f"A kind of action in {name}") for kind in kinds)


def check_json_object(
    value: object, name: str, limit: int = limits.MAX_METADATA_BYTES
) -> dict[str, Any]:
    """Return a private copy of a mapping that JSON holds without changing any type."""
    if not isinstance(value, Mapping):
        raise wrong_type(name, "a dict", value)
    if not value:
        return {}
    size = 0

    def copy(item: object, depth: int) -> Any:
        nonlocal size
        # Counted on the way, so that a list which repeats itself cannot grow without end.
        size += 1 + (len(item) if isinstance(item, str) else 0)
        check_size(name, size, limit, "bytes of JSON")
        if isinstance(item, str):
            _check_unicode(item, name)
            return str.__str__(item)
        if item is None or isinstance(item, bool):
            return item
        if isinstance(item, Integral):
            check_size(f"A number in {name}", int(item).bit_length(), 1024, "bits")
            return int(item)
        if isinstance(item, Real):
            if not math.isfinite(item):
                raise InvalidInput(f"{name} holds {item}, which JSON cannot.")
            return float(item)
        check_size(name, depth, limits.MAX_METADATA_DEPTH, "levels of nesting")
        if isinstance(item, list | tuple):
            return [copy(each, depth + 1) for each in item]
        if not isinstance(item, Mapping):
            raise wrong_type(f"A value in {name}", "text, a number, None, a list or a dict", item)
        for field in item:
            if not isinstance(field, str):
                raise wrong_type(f"A name in {name}", "text", field)
        return {copy(field, depth): copy(each, depth + 1) for field, each in item.items()}

    copied: dict[str, Any] = copy(value, 1)
    check_size(name, len(to_json(copied)), limit, "bytes of JSON")
    return copied


def to_json(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()

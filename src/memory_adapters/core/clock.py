"""Times as the databases hold them: microseconds since 1970 in UTC."""

import time
from datetime import UTC, datetime, timedelta
from typing import Any

NEVER = 2**62
MICROS_IN_A_DAY = 86_400_000_000
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def now() -> datetime:
    return datetime.now(UTC)


def now_micros() -> int:
    return time.time_ns() // 1000


def to_micros(moment: datetime | None) -> int:
    return NEVER if moment is None else (moment - _EPOCH) // _MICROSECOND


def from_micros(micros: int) -> datetime | None:
    return None if micros == NEVER else _EPOCH + micros * _MICROSECOND


def is_bare_date(micros: Any) -> Any:
    """Of a time or an array of them. A date alone is stored as its midnight in UTC, and names that
    day on every clock."""
    return micros % MICROS_IN_A_DAY == 0

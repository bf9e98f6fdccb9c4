"""The names that files give to an owner, a speaker and a date, however they spell them."""

import re
from collections.abc import Callable, Container, Mapping
from functools import lru_cache
from typing import Any

from memory_adapters.client.arguments import STORE_ARGUMENTS
from memory_adapters.core.speakers import role_of
from memory_adapters.errors import InvalidInput
from memory_adapters.transfer.report import Notes

TIMES = ("at", "timestamp", "created_at", "create_time", "datetime", "date", "time")
SESSIONS = ("session", "session_id", "conversation_id")
KNOWN = {*STORE_ARGUMENTS, *TIMES, *SESSIONS, "role", "expires_at"}
# These three may mean something else in a file, so they stay in the metadata once read.
OWNERS = ("user_id", "owner_id", "user", "owner", "namespace")
SPEAKERS = ("sender_name", "author_name", "sender", "author")
MORE_TIMES = (
    "timestamp_ms", "created", "date_created", "created_on", "sent_at", "date_time", "updated_at",
)  # fmt: skip

OWNER, SPEAKER, DATE = "an owner", "a speaker", "a date"
_SIGNS = {
    OWNER: r"user(name|id)?|uid|owner|customer|client|account|tenant|member|person|e?mail",
    SPEAKER: r"speaker|sender|author|from|who|by|role|participants|^name$",
    DATE: r"date(time)?|time(stamp)?|ts|created|updated|modified|sent|at|when|day|year",
}
STARTS_WITH_DATE = re.compile(r"\[?(\d{4}([-/.])\d\d?\2\d|\d\d?([-/.])\d\d?\3\d\d)")


@lru_cache(maxsize=1024)
def field_name(name: str) -> str:
    """`Created At`, `createdAt` and `CREATED_AT` are one name."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\s-]+", "_", name.strip()).lower()
    return name.lower() if name.lower() in KNOWN else words.replace("userid", "user_id")


def looks_like(name: str, value: object) -> str | None:
    """OWNER, SPEAKER or DATE if the field's name or its value suggests one."""
    text = value if isinstance(value, str) else ""
    words = field_name(name).replace("_", " ")
    named = (kind for kind, signs in _SIGNS.items() if re.search(rf"\b({signs})\b", words))
    return next(named, SPEAKER if role_of(text) else DATE if STARTS_WITH_DATE.match(text) else None)


class Fields:
    """An entry's fields that are not empty, found by any spelling of their names."""

    def __init__(self, fields: Mapping[str, Any], *, is_strict: bool = True) -> None:
        self.is_message = bool({"content", "tool_calls"} & set(map(field_name, fields)))
        self.left = {name: value for name, value in fields.items() if not _is_empty(value)}
        self._unread: dict[str, str] = {}
        for name in self.left:
            same = self._unread.setdefault(field_name(name), name)
            if is_strict and same != name and field_name(name) in KNOWN:
                raise InvalidInput(f"{same!r} and {name!r} are the same field.")

    def take(self, *names: str) -> Any:
        """Read the first of these that is there, and remove it from `left`."""
        found = (self.left.pop(self._unread.pop(it)) for it in names if it in self._unread)
        return next(found, None)

    def use(self, *names: str, where: Callable[[Any], bool] = lambda it: it != []) -> Any:
        """Read the first of these whose value fits, and keep it in `left`."""
        found = (it for it in names if it in self._unread and where(self.left[self._unread[it]]))
        return next((self.left[self._unread.pop(it)] for it in found), None)

    def take_time(self) -> Any:
        if "date" not in self._unread or "time" not in self._unread or "at" in self._unread:
            return self.take(*TIMES)
        date, has_clock = self.take("date"), re.match(r"\d\d?:\d\d", str(self.get("time")))
        return f"{date} {self.take('time')}" if has_clock else date

    def get(self, name: str) -> Any:
        return self.left.get(self._unread.get(name, ""))

    def note_unread(self, notes: Notes, but: Container[object] = ()) -> None:
        for name in self._unread.values():
            if (kind := looks_like(name, self.left[name])) and kind not in but:
                notes.add(f"Entries whose {name!r:.40} looks like {kind}, but was not read as one")


def _is_empty(value: object) -> bool:
    # pandas writes an empty cell as NaN, the one value that differs from itself.
    return value is None or value != value or (isinstance(value, str) and not value.strip())

"""Reads a PostgreSQL URL, and words the driver's errors so that they never show its password."""

import os
import re
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from memory_adapters.errors import BackendUnavailable, InvalidInput

# Unless the URL says otherwise, a server that has vanished is noticed in seconds, not in hours.
_DEFAULTS = {
    "fallback_application_name": "memory_adapters",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "25000",
}
_CONNECT_SECONDS = "5"
_CAUSES = {
    "25006": "is read-only",
    "42501": "refused this user",
    "53100": "cannot grow: the disk is full",
    "55P03": "is locked by another process",
    "XX001": "is damaged",
    "XX002": "is damaged",
}


class Address:
    def __init__(self, url: str) -> None:
        self._parameters = _parse(url)
        host, port, database = (self._parameters.get(each) for each in ("host", "port", "dbname"))
        self.name = f"postgresql://{host or ''}{f':{port}' if port else ''}/{database or ''}"

    def connect(self) -> psycopg.Connection[Any]:
        patience = {"connect_timeout": os.environ.get("PGCONNECT_TIMEOUT", _CONNECT_SECONDS)}
        parameters: dict[str, Any] = _DEFAULTS | patience | self._parameters
        parameters["client_encoding"] = "UTF8"
        try:
            return psycopg.connect(autocommit=True, cursor_factory=psycopg.RawCursor, **parameters)
        except (psycopg.Error, UnicodeError) as error:
            reason = " ".join(str(error).split())
        # Raised out here, as the driver's error holds the connection, and that the password.
        raise BackendUnavailable(f"The database {self.name} cannot be reached ({reason}).")

    def our_error(self, error: psycopg.Error, note: str = "") -> BackendUnavailable:
        # Only the first line: the details may quote a row.
        reason = error.diag.message_primary or str(error).partition("\n")[0]
        cause = _CAUSES.get(error.sqlstate or "", "failed")
        return BackendUnavailable(f"The database {self.name} {cause} ({reason}).{note}")


def _parse(url: str) -> dict[str, Any]:
    scheme, _, rest = url.partition("://")
    try:
        parameters: dict[str, Any] | None = conninfo_to_dict(f"{scheme.lower()}://{rest}")
    except (psycopg.Error, UnicodeError):
        parameters = None  # The driver's message quotes the URL.
    # A bare @ or / in the password moves a part of it into the host, the port or the path.
    if (
        parameters is None
        or "\0" in url
        or "@" in parameters.get("host", "")[1:]
        or re.match(r"[^@/]*@@|[^/]*/[^?]*@", rest)
        or not re.fullmatch(r"[\d,]*", parameters.get("port", ""))
    ):
        raise InvalidInput(
            "The PostgreSQL URL is malformed. Write postgresql://user:password@host:port/database, "
            "with any @, /, ? or % in those parts percent-encoded, and only libpq's options."
        )
    return parameters

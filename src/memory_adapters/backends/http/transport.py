"""Posts JSON over pooled connections, and tries again where that is safe."""

import ipaddress
import math
import os
import random
import time
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter
from urllib3.exceptions import ConnectTimeoutError, HTTPError, MaxRetryError

from memory_adapters.backends.http.wire import decode_error
from memory_adapters.core.validation import check_label
from memory_adapters.errors import (
    AuthError,
    BackendUnavailable,
    InvalidInput,
    MemoryAdaptersError,
    RateLimited,
)

MAX_ATTEMPTS = 5
FIRST_PAUSE_SECONDS = 0.1
RETRY_WINDOW_SECONDS = 20.0
"""No attempt starts later than this after the first has failed."""

_CONNECT_SECONDS = 5.0
_SLOWEST_UPLOAD = 50_000  # Bytes a second.
_MAX_IDLE_CONNECTIONS = 64
_PASSING_STATUSES = (408, 500, 502, 503, 504)


class _Passing(Exception):
    """A failure that another attempt may not meet."""

    def __init__(self, error: MemoryAdaptersError, may_have_arrived: bool, wait: float = 0) -> None:
        self.error, self.may_have_arrived, self.wait = error, may_have_arrived, wait


class Transport:
    """Safe to share between threads, and to use on both sides of a fork."""

    def __init__(self, url: str, api_key: str | None) -> None:
        self.url = _check_url(url)
        self._key = _check_key(api_key)
        self._sessions: dict[int, requests.Session] = {}
        # Read once: requests would search the environment on every call.
        self._settings: dict[str, Any] = dict(
            self._session().merge_environment_settings(self.url, {}, None, None, None)
        )
        if _is_loopback(self.url):
            self._settings["proxies"] = {}

    def post(
        self,
        path: str,
        body: bytes,
        *,
        timeout: float,
        repeatable: bool,
        headers: dict[str, str] | None = None,
    ) -> bytes:
        """The reply's body. Unless `repeatable`, nothing that may have arrived is sent again."""
        request = requests.PreparedRequest()
        request.method, request.url, request.body = "POST", self.url + path, body
        request.prepare_headers(
            {"Content-Type": "application/json", "Content-Length": str(len(body))}
            | {"User-Agent": "memory_adapters"}
            | ({"Authorization": f"Bearer {self._key}"} if self._key else {})
            | (headers or {})
        )
        # The first of these also bounds the sending of the body.
        timeouts = min(timeout, _CONNECT_SECONDS) + len(body) / _SLOWEST_UPLOAD, timeout
        attempt, deadline = 0, math.inf
        while True:
            try:
                return self._attempt(request, timeouts)
            except _Passing as failure:
                if failure.may_have_arrived and not repeatable:
                    raise BackendUnavailable(
                        f"{failure.error} The request may have arrived, so it was not sent again."
                    ) from failure.__cause__
                backoff = FIRST_PAUSE_SECONDS * 2**attempt * random.uniform(0.5, 1)
                attempt, pause, now = attempt + 1, max(failure.wait, backoff), time.monotonic()
                deadline = min(deadline, now + RETRY_WINDOW_SECONDS)
                if attempt == MAX_ATTEMPTS or now + pause > deadline:
                    raise failure.error from failure.__cause__
            time.sleep(pause)

    def wrong_reply(self, path: str) -> BackendUnavailable:
        return BackendUnavailable(f"The reply from {self.url}{path} has the wrong shape.")

    def close(self) -> None:
        if session := self._sessions.pop(os.getpid(), None):
            session.close()

    def _session(self) -> requests.Session:
        # A forked child leaves its parent's connections alone.
        if session := self._sessions.get(os.getpid()):
            return session
        session = requests.Session()
        for scheme in ("http://", "https://"):
            session.mount(scheme, HTTPAdapter(pool_maxsize=_MAX_IDLE_CONNECTIONS))
        return self._sessions.setdefault(os.getpid(), session)

    def _attempt(self, request: requests.PreparedRequest, timeouts: tuple[float, float]) -> bytes:
        try:
            # The adapter keeps no cookies and follows no redirect, which would take the text to a
            # host that nobody named.
            adapter = self._session().get_adapter(self.url)
            reply = adapter.send(request, timeout=timeouts, **self._settings)
            content = reply.content
        except (OSError, HTTPError, ValueError) as cause:
            failure = BackendUnavailable(f"{self.url} {_what_happened(cause)}.")
            raise _Passing(failure, may_have_arrived=not _never_connected(cause)) from cause
        if 200 <= reply.status_code < 300:
            return content
        text = content[:1_000_000].decode(errors="replace")
        # Some services quote the key that they refuse.
        text = text.replace(self._key, "[the key]") if len(self._key) >= 6 else text
        error = decode_error(reply.status_code, text, self.url)
        wait = _seconds_to_wait(reply.headers.get("Retry-After", ""))
        if isinstance(error, RateLimited):
            error.retry_after = wait
            raise _Passing(error, may_have_arrived=False, wait=wait or 0)
        if reply.status_code in _PASSING_STATUSES:
            raise _Passing(error, may_have_arrived=True, wait=wait or 0)
        raise error


def _check_url(url: str) -> str:
    """The errors leave the URL out, as it may hold a password."""
    url = check_label(url, "The server's URL").strip()
    try:
        request = requests.PreparedRequest()
        request.prepare_url(url, None)
        parts = urlsplit(str(request.url))
    except ValueError:
        parts = urlsplit("")
    if parts.scheme not in ("http", "https"):
        raise InvalidInput("The server's URL must look like http://host:8765 or https://host.")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise InvalidInput("The server's URL takes no user, password or query; pass api_key=.")
    return parts.geturl().rstrip("/")


def _check_key(api_key: str | None) -> str:
    key = (api_key or "").strip()  # One read from a file ends in a line break.
    if not (key.isascii() and key.isprintable()):
        raise AuthError("api_key holds a line break or another character that no key has.")
    return key


def _is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _never_connected(error: Exception) -> bool:
    cause = error.args[0] if error.args else None
    # urllib3 counts a refused connection and an unknown name among these time-outs.
    return isinstance(cause, MaxRetryError) and isinstance(cause.reason, ConnectTimeoutError)


def _what_happened(error: BaseException) -> str:
    if isinstance(error, requests.ReadTimeout):
        return "did not answer in time"
    while cause := error.__cause__ or error.__context__:
        error = cause
    return f"could not be reached or broke off ({type(error).__name__}: {error})"


def _seconds_to_wait(retry_after: str) -> float | None:
    """The header gives either seconds or a date."""
    try:
        seconds = float(retry_after)
    except ValueError:
        try:
            seconds = (parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds()
        except (ValueError, TypeError, OverflowError):
            return None
    return max(seconds, 0.0) if math.isfinite(seconds) else None

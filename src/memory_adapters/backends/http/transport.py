"""Posts JSON to any HTTP service over pooled connections, and tries again where that is safe."""

import ipaddress
import math
import os
import re
import threading
import time
from contextlib import ExitStack, suppress
from typing import Any
from urllib.parse import urlsplit

import requests
import tenacity
import urllib3
from requests.adapters import HTTPAdapter
from urllib3.exceptions import ConnectTimeoutError, HTTPError, InvalidHeader

from memory_adapters.backends.http.wire import MODEL_ERRORS, SERVICE_ERRORS, decode_error
from memory_adapters.core.escaping import one_line
from memory_adapters.core.validation import check_label
from memory_adapters.errors import AuthError, BackendUnavailable, InvalidInput, RateLimited

_CONNECT_SECONDS = 5.0
_MIN_UPLOAD_BYTES_A_SECOND = 50_000
_TRANSIENT_STATUSES = (408, 500, 502, 503, 504, 529)
_AZURE_QUERY = r"(api-version=[\w.-]+)?"


class _Transient(Exception):
    """Carries an error that another attempt may not meet."""

    def __init__(self, error: Exception, *, may_have_arrived: bool, wait: float | None = 0) -> None:
        self.error, self.may_have_arrived, self.wait = error, may_have_arrived, wait or 0


class Transport:
    """Safe to share between threads, and to use on both sides of a fork."""

    errors = SERVICE_ERRORS
    max_reply_bytes = math.inf
    repeats_after_timeout = True
    backoff = tenacity.wait_exponential(0.075) + tenacity.wait_random(0, 0.05)
    retry_window = 20.0
    """No attempt starts later than this many seconds after the first has failed."""

    def __init__(self, url: str, api_key: str | None, *, attempts: int = 5) -> None:
        self.url, self._query = _split_url(url)
        self._key = (api_key or "").strip()  # A key that was read from a file ends in a line break.
        if not (self._key.isascii() and self._key.isprintable()):
            raise AuthError("api_key holds a line break or another character that no key has.")
        self._headers = {"Content-Type": "application/json", "User-Agent": "memory_adapters"}
        if self._key:
            self._headers["Authorization"] = f"Bearer {self._key}"
            if self._query:  # Azure takes a key in this header, and a token in the usual one.
                self._headers["api-key"] = self._key
        self._attempts = attempts
        self._pools: dict[int, HTTPAdapter] = {}  # By process: a child must not use its parent's.
        # The environment is read once, as that takes longer than a request on loopback.
        found = requests.Session().merge_environment_settings(self.url, {}, True, None, None)
        self._settings: Any = found | {"proxies": {}} if _is_local(self.url) else found

    def post(
        self,
        path: str,
        body: bytes,
        *,
        timeout: float,
        deadline: float | None = None,
        repeatable: bool = True,
        headers: dict[str, str] | None = None,
    ) -> bytes:
        """Return the reply's body, or raise one of our errors.

        `timeout` is the longest silence in one attempt, and `deadline` the seconds that all
        attempts may take together. Unless `repeatable`, nothing that may have arrived is resent.
        """
        request = requests.PreparedRequest()
        request.method, request.body = "POST", body
        request.url = self.url.removesuffix(path) + path + self._query
        request.prepare_headers(self._headers | (headers or {}))
        request.prepare_content_length(body)
        last_start = end = time.monotonic() + (math.inf if deadline is None else deadline)

        def pause(state: Any) -> float:
            return max(self.backoff(state), float(state.outcome.exception().wait))

        def gives_up(state: Any) -> bool:
            nonlocal last_start
            last_start = min(last_start, time.monotonic() + self.retry_window)
            is_late = time.monotonic() + state.upcoming_sleep >= last_start
            return bool(is_late or state.attempt_number >= self._attempts)

        def is_safe(error: BaseException) -> bool:
            return isinstance(error, _Transient) and (repeatable or not error.may_have_arrived)

        retry = tenacity.retry_if_exception(is_safe)
        retrying = tenacity.Retrying(time.sleep, gives_up, pause, retry, reraise=True)
        try:
            return retrying(self._attempt, request, timeout, end)
        except _Transient as failure:
            if not is_safe(failure):
                note = "The request may have arrived, so it was not sent again."
                raise BackendUnavailable(f"{failure.error} {note}") from failure.__cause__
            raise failure.error from failure.__cause__

    def wrong_reply(self, path: str) -> BackendUnavailable:
        return BackendUnavailable(f"The reply from {self.url}{path} has the wrong shape.")

    def close(self) -> None:
        if pool := self._pools.pop(os.getpid(), None):
            pool.close()

    def _attempt(self, request: Any, timeout: float, end: float) -> bytes:
        try:
            reply, content = self._exchange(request, timeout, end)
        except (OSError, HTTPError, ValueError) as cause:
            # urllib3 counts a refused connection and an unknown name among its connect time-outs.
            reason = getattr(cause.args[0], "reason", None) if cause.args else None
            is_late = isinstance(cause, requests.ReadTimeout) or time.monotonic() >= end
            happened = "did not answer in time" if is_late else _what_broke(cause)
            failure = BackendUnavailable(f"{self.url} {happened}.")
            if is_late and not self.repeats_after_timeout:
                raise failure from cause
            connected = not isinstance(reason, ConnectTimeoutError)
            raise _Transient(failure, may_have_arrived=connected) from cause
        if 200 <= reply.status_code < 300:
            return content
        text = content[:1_000_000].decode(errors="replace")
        if len(self._key) >= 6:  # Some services quote the key that they refuse.
            text = text.replace(self._key, "[the key]")
        error, wait = decode_error(reply.status_code, text, self.url, self.errors), None
        with suppress(InvalidHeader, OverflowError, ValueError):
            wait = urllib3.Retry().get_retry_after(reply.raw)
        if isinstance(error, RateLimited):
            error.retry_after = wait
            raise _Transient(error, may_have_arrived=False, wait=wait)
        if reply.status_code in _TRANSIENT_STATUSES:
            raise _Transient(error, may_have_arrived=True, wait=wait)
        raise error

    def _exchange(self, request: Any, timeout: float, end: float) -> tuple[Any, bytes]:
        if (pool := self._pools.get(os.getpid())) is None:
            pool = self._pools.setdefault(os.getpid(), HTTPAdapter(pool_maxsize=64))
        # The time to connect also bounds the sending of the body.
        connect = min(timeout, _CONNECT_SECONDS) + len(request.body) / _MIN_UPLOAD_BYTES_A_SECOND
        total = max(min(end - time.monotonic(), connect + timeout), 0.001)
        limits: Any = urllib3.Timeout(total, connect, timeout)
        content = bytearray()
        # Unlike a session, an adapter reads no ~/.netrc, keeps no cookies and follows no redirect,
        # which would take the text to a host that nobody named.
        with pool.send(request, timeout=limits, **self._settings) as reply, ExitStack() as stack:
            if end < math.inf:  # A reply that trickles in would never trip the socket's time-out.
                alarm = threading.Timer(end - time.monotonic(), _interrupt, [reply.raw])
                stack.callback(alarm.cancel)
                alarm.start()
            for chunk in reply.iter_content(1_000_000):
                content += chunk
                if len(content) > self.max_reply_bytes:
                    raise BackendUnavailable(f"The reply is over {self.max_reply_bytes:,} bytes.")
        return reply, bytes(content)


class ModelTransport(Transport):
    """For OpenAI-compatible endpoints, which take longer to recover and have other statuses."""

    errors = MODEL_ERRORS
    max_reply_bytes = 20_000_000
    repeats_after_timeout = False  # A slow model would be as slow again, and be paid twice.
    backoff = tenacity.wait_exponential(0.5) + tenacity.wait_random(0, 0.25)
    retry_window = 60.0


def _split_url(url: str) -> tuple[str, str]:
    """The address and its query. The errors leave the URL out, as it may hold a password."""
    url = check_label(url, "The URL").strip()
    request, parts = requests.PreparedRequest(), urlsplit("")
    with suppress(ValueError):
        request.prepare_url(url, None)
        parts = urlsplit(str(request.url))
    if parts.scheme not in ("http", "https"):
        raise InvalidInput("The URL must look like http://host:8765 or https://host/v1.")
    if "@" in parts.netloc or parts.fragment or not re.fullmatch(_AZURE_QUERY, parts.query):
        raise InvalidInput("The URL takes no user, password or query but api-version=.")
    return parts._replace(query="").geturl().rstrip("/"), parts.query and f"?{parts.query}"


def _is_local(url: str) -> bool:
    """Whether the URL names this machine, which no proxy could reach for us."""
    host = (urlsplit(url).hostname or "").rstrip(".")
    try:
        address = ipaddress.ip_address(host.removeprefix("::ffff:"))
    except ValueError:
        return host.rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified


def _interrupt(reply: urllib3.HTTPResponse) -> None:
    with suppress(OSError, RuntimeError, ValueError):  # The reply has just ended by itself.
        reply.shutdown()


def _what_broke(error: BaseException) -> str:
    while cause := error.__cause__ or error.__context__:
        error = cause
    return one_line(f"could not be reached or broke off ({type(error).__name__}: {error})", 300)

"""What both HTTP backends do when the network or the service fails."""

import socket
import threading
import time
import traceback
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from types import SimpleNamespace

import pytest

from memory_adapters import (
    AuthError,
    BackendUnavailable,
    Client,
    InvalidInput,
    NotAuthorized,
    QuotaExceeded,
    RateLimited,
)
from memory_adapters.backends.http import transport
from memory_adapters.backends.http.becomer import BecomerBackend
from tests.support.ports import free_port
from tests.support.scripted_http import CUT, scripted_http

KEY = "a-secret-key"
STORED = 200, {"ok": True}
RECALLED = 200, {"memories": ["bees"]}


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The waits between attempts, which pass on a clock of their own."""
    taken = []
    clock = SimpleNamespace(sleep=taken.append, monotonic=lambda: time.monotonic() + sum(taken))
    monkeypatch.setattr(transport, "time", clock)
    return taken


@pytest.mark.parametrize(
    ("status", "kind", "attempts"),
    [
        (400, InvalidInput, 1),
        (401, AuthError, 1),
        (402, QuotaExceeded, 1),
        (403, NotAuthorized, 1),
        (404, BackendUnavailable, 1),
        (413, InvalidInput, 1),
        (429, RateLimited, 5),
        (500, BackendUnavailable, 5),
        (503, BackendUnavailable, 5),
    ],
)
def test_each_status_has_its_error_and_none_shows_the_key(status, kind, attempts):
    with scripted_http((status, {"error": f"no \x1b[2J {KEY}"})) as (url, received):
        with pytest.raises(kind, match=f"HTTP {status}") as raised:
            Client(KEY, base_url=url).recall("bees")
        assert len(received) == attempts
    assert KEY not in "".join(traceback.format_exception(raised.value))
    assert "\x1b" not in str(raised.value)


@pytest.mark.parametrize("failure", [CUT, (500, b""), (504, b"<html>", {"Retry-After": "1"})])
def test_a_read_is_repeated_but_a_store_that_may_have_arrived_is_not(failure):
    with scripted_http(failure, RECALLED) as (url, received):
        assert Client(KEY, base_url=url).recall("bees") == ["bees"]
    with scripted_http(failure, STORED) as (url, received):
        with pytest.raises(BackendUnavailable, match="may have arrived"):
            Client(KEY, base_url=url).store("bees")
        assert len(received) == 1


def test_a_store_that_timed_out_is_not_sent_again():
    arrived, gave_up = threading.Event(), threading.Event()
    with scripted_http(lambda _: arrived.set() or (gave_up.wait(30) and CUT)) as (url, received):
        with pytest.raises(BackendUnavailable, match="did not answer in time"):
            Client(backend=BecomerBackend(KEY, url, deadline=0.5)).store("bees")
        assert arrived.wait(30)
        gave_up.set()
    assert len(received) == 1


def test_a_store_that_never_connected_is_tried_again_with_growing_pauses(pauses):
    with pytest.raises(BackendUnavailable, match="ConnectionRefusedError") as raised:
        Client(KEY, base_url=f"http://127.0.0.1:{free_port()}").store("bees")
    assert "may have arrived" not in str(raised.value)
    assert len(pauses) == 4
    assert pauses == sorted(pauses)


def test_retry_after_is_honoured_in_seconds_and_as_a_date(pauses):
    soon = format_datetime(datetime.now(UTC) + timedelta(seconds=12), usegmt=True)
    refusals = [(429, {}, {"Retry-After": wait}) for wait in ("3", soon, "nan", "soon")]
    with scripted_http(*refusals, STORED) as (url, _):
        Client(KEY, base_url=url).store("bees")
    assert pauses[0] == 3
    assert 5 < pauses[1] <= 12
    assert max(pauses[2:]) < 1


def test_a_long_wait_is_left_to_the_caller(pauses):
    with (
        scripted_http((429, {}, {"Retry-After": "3600"})) as (url, _),
        pytest.raises(RateLimited) as raised,
    ):
        Client(KEY, base_url=url).recall("bees")
    assert (raised.value.retry_after, pauses) == (3600, [])


def test_a_redirect_is_not_followed():
    with (
        scripted_http(STORED) as (elsewhere, reached),
        scripted_http((307, b"", {"Location": elsewhere + "/v1/store"})) as (url, _),
        pytest.raises(BackendUnavailable, match="HTTP 307"),
    ):
        Client(KEY, base_url=url).store("bees")
    assert reached == []


def test_neither_a_proxy_nor_netrc_comes_between_us_and_loopback(tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login someone password else")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    with scripted_http(STORED) as (proxy, proxied), scripted_http(STORED) as (url, received):
        monkeypatch.setenv("http_proxy", proxy)
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.setenv("NO_PROXY", "")
        Client(KEY, base_url=url).store("bees")
    assert (proxied, received[0].headers["Authorization"]) == ([], f"Bearer {KEY}")


@pytest.mark.parametrize(
    "url",
    ["http://", "http://ada:hunter2@127.0.0.1:1", "http://127.0.0.1:hunter2", "http://[hunter2"],
)
def test_a_bad_url_is_refused_and_not_repeated(url):
    with pytest.raises(InvalidInput, match="URL") as raised:
        Client(KEY, backend=url)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("key", ["hunter2\nX-Other: 1", "hunter2é🦉"])
def test_a_key_that_no_header_can_carry_is_refused_and_not_repeated(key):
    with pytest.raises(AuthError) as raised:
        Client(key, backend=f"http://127.0.0.1:{free_port()}")
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("body", [b"<html>", b"[]", b"{}", b'{"result": "many"}'])
def test_a_wrong_reply_from_our_api_is_our_error(body):
    with scripted_http((200, body)) as (url, _), pytest.raises(BackendUnavailable, match="shape"):
        Client(KEY, backend=url).count()


def test_a_newer_servers_further_fields_are_passed_over():
    reply = {"result": [{"id": "1", "content": "bees", "mood": "calm"}], "took": 3}
    with scripted_http((200, reply)) as (url, _):
        assert Client(KEY, backend=url).get("1").content == "bees"


def test_a_write_whose_reply_is_lost_takes_effect_once(http_place):
    def forward(request):
        reply = http_place.post(request.path, data=request.body, headers=request.headers)
        return reply.status_code, reply.content

    def lose_the_reply(request):
        assert forward(request)[0] == 200
        return CUT

    with scripted_http(*[lose_the_reply, forward] * 3) as (url, received):
        mem = Client(http_place.api_key, "ada", backend=url)
        stored = mem.store("I keep bees")
        assert [memory.id for memory in http_place.client("ada").list()] == [stored.id]
        assert mem.update(stored, "I keep wasps").version == 2
        mem.erase(stored)
    assert len(received) == 6


def test_a_deadline_covers_the_retries(pauses):
    with (
        scripted_http((503, b"", {"Retry-After": "4"})) as (url, received),
        pytest.raises(BackendUnavailable, match="HTTP 503"),
    ):
        transport.Transport(url, KEY).post("/any", b"{}", timeout=60, deadline=11)
    assert (len(received), pauses) == (3, [4, 4])


def test_a_deadline_ends_a_reply_that_never_does():
    def drip(listener):
        with listener.accept()[0] as connection, suppress(OSError):
            connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 1000000\r\n\r\n")
            while True:
                connection.sendall(b" ")
                time.sleep(0.01)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=drip, args=[listener], daemon=True).start()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        with pytest.raises(BackendUnavailable, match="did not answer in time"):
            transport.Transport(url, KEY).post("/any", b"{}", timeout=60, deadline=0.3)


def test_one_connection_carries_many_calls(http_place):
    carrier = transport.Transport(http_place.backend, http_place.api_key)
    for _ in range(3):
        assert carrier.post("/v1/sync", b"{}", timeout=60) == b'{"ok":true}'
    [pools] = [adapter.poolmanager.pools for adapter in carrier._pools.values()]
    assert [pools[key].num_connections for key in pools.keys()] == [1]  # noqa: SIM118

"""The server as an operator runs it."""

import http.client
import json
import select
import socket
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial

import pytest
import requests
from prometheus_client.parser import text_string_to_metric_families

from memory_adapters import BackendUnavailable, Client
from memory_adapters.server.admission import KEY_TRUSTED_SECONDS, SHARES
from memory_adapters.server.bodies import refusal_for
from memory_adapters.server.keys import id_in, open_keys
from tests.support.servers import Server

WORDS = "--embedder", "none"
RATE = 20


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    options = f"--rate-limit {RATE} --max-body-mb 2 --access-log".split()
    with Server(tmp_path_factory.mktemp("strict") / "served.db", *WORDS, *options) as running:
        yield running


def test_a_key_that_asks_too_often_waits_and_others_do_not(strict):
    place, other = strict.new_place(), strict.new_place()
    with closing(http.client.HTTPConnection("127.0.0.1", strict.port)) as connection:
        for _ in range(2_000):
            connection.request("POST", "/v1/sync", "", {"Authorization": f"Bearer {place.api_key}"})
            reply = connection.getresponse()
            said = json.load(reply)
            if reply.status == 429:
                break
    assert (reply.status, reply.getheader("Retry-After")) == (429, "1")
    assert f"{RATE} requests a second" in said["message"]
    assert other.post("/v1/sync", {}).ok
    assert place.client().count() == 0


def test_large_requests_in_progress_are_bounded_together(strict):
    place = strict.new_place()
    large = json.dumps({"namespace": []}).ljust(1_900_000).encode()
    uploads = [http.client.HTTPConnection("127.0.0.1", strict.port) for _ in range(3)]
    for upload in uploads:
        headers = {"Authorization": f"Bearer {place.api_key}", "Content-Length": len(large)}
        upload.request("POST", "/api/v1/count", large[:-1], headers)
    # None is whole, so the server answers only the one that it finds no room for.
    [answered], _, _ = select.select([upload.sock for upload in uploads], [], [], 60)
    with closing(uploads.pop([upload.sock for upload in uploads].index(answered))) as last:
        refused = last.getresponse()
        assert (refused.status, b"4,000,000 bytes in all" in refused.read()) == (429, True)
    assert place.client().count() == 0
    for upload in uploads:
        with closing(upload):
            upload.send(b" ")
            assert upload.getresponse().status == 200
    assert place.post("/api/v1/count", data=large).ok


def test_logs_and_metrics_hold_no_text_and_no_key(strict):
    place = strict.new_place()
    place.client("walrus").store("my PIN hint is walrus")
    place.post("/v1/store", {"walrus": "walrus"})
    place.post("/walrus?walrus", {})
    strict.request("POST", "/v1/store", "walrus")
    assert "/api/v1/add 200 " in strict.log
    assert f"key={id_in(place.api_key)}" in strict.log
    for text in (strict.log, strict.request("GET", "/metrics").text):
        assert not any(each in text for each in ("walrus", place.api_key, place.tenant))


def test_an_unexpected_failure_is_logged_without_its_message(caplog):
    refusal = refusal_for(KeyError("walrus"), "/v1/store")
    assert "KeyError" in caplog.text
    assert "walrus" not in caplog.text + refusal.body.decode()


def test_workers_share_metrics_and_revocation_and_stop_cleanly(tmp_path):
    with Server(tmp_path / "served.db", *WORDS, "--workers", "2", "--access-log") as server:
        place, sent = server.new_place(), 0

        def workers_that_answered(status):
            lines = [line for line in server.log.splitlines() if f"/v1/sync {status} " in line]
            return {line.split("[")[1].split("]")[0] for line in lines}

        def reach_both_workers(status):
            nonlocal sent
            deadline = time.monotonic() + 120
            while len(workers_that_answered(status)) < 2:
                assert time.monotonic() < deadline
                with ThreadPoolExecutor(4) as pool:
                    replies = list(pool.map(lambda _: place.post("/v1/sync", {}), range(4)))
                assert {reply.status_code for reply in replies} == {status}
                sent += len(replies)

        reach_both_workers(200)
        with open_keys(server.database) as keys:
            keys.revoke(place.api_key)
        time.sleep(KEY_TRUSTED_SECONDS)
        reach_both_workers(401)
        families = text_string_to_metric_families(server.request("GET", "/metrics").text)
        [answered] = [each for each in families if each.name == "memory_adapters_requests"]
        assert sum(sample.value for sample in answered.samples) == sent
        assert server.stop() == 0
        assert "Traceback" not in server.log


def test_shutdown_finishes_the_write_in_progress(tmp_path):
    with (
        Server(tmp_path / "served.db", *WORDS) as server,
        closing(http.client.HTTPConnection("127.0.0.1", server.port)) as connection,
    ):
        place, body = server.new_place(), b'{"content": "I keep bees"}'
        headers = {"Authorization": f"Bearer {place.api_key}", "Content-Length": len(body)}
        connection.request("POST", "/v1/store", body[:5], headers)
        assert place.client().count() == 0
        server.process.terminate()
        with suppress(ConnectionError):
            while True:
                socket.create_connection(("127.0.0.1", server.port)).close()
                time.sleep(0.05)
        connection.send(body[5:])
        assert connection.getresponse().status == 200
        assert server.process.wait(60) == 0
        assert "Traceback" not in server.log
    with closing(sqlite3.connect(server.database)) as database:
        assert database.execute("SELECT count(*) FROM memories").fetchone() == (1,)
    with pytest.raises(BackendUnavailable):
        place.client().count()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--embedder", "multilingual", "--workers", "2"], "reindex"),
        (["--tls-cert", __file__], "PEM"),
    ],
)
def test_a_server_that_cannot_start_says_why_in_one_line(sqlite_place, options, cause):
    Client(backend=sqlite_place.backend, embedder="none").store("I keep bees")
    command = [sys.executable, "-m", "memory_adapters", "serve", "--port", "0", *options]
    result = subprocess.run(
        [*command, "--backend", sqlite_place.backend], capture_output=True, text=True, timeout=120
    )
    assert result.returncode == 1
    [line] = result.stderr.splitlines()
    assert cause in line


def test_a_backup_taken_while_serving_holds_the_memories_and_the_keys(strict, tmp_path):
    place = strict.new_place()
    stored = place.client("ada").store("I keep bees")
    with (
        closing(sqlite3.connect(strict.database)) as live,
        closing(sqlite3.connect(tmp_path / "backup.db")) as copy,
    ):
        live.backup(copy)
    with Server(tmp_path / "backup.db") as restored:
        assert Client(place.api_key, "ada", backend=restored.url).get(stored) == stored


def test_it_listens_on_loopback_unless_told_otherwise(server):
    assert f"running on {server.url}" in server.log


def test_headers_without_an_end_are_cut_off(strict):
    with socket.create_connection(("127.0.0.1", strict.port), timeout=60) as connection:
        connection.sendall(b"POST /v1/sync HTTP/1.1\r\nHost: a\r\nCookie: ")
        with pytest.raises(ConnectionError):
            for _ in range(1_000):
                connection.sendall(b"a" * 100_000)


def test_an_idle_tls_connection_does_not_hold_up_the_shutdown(tmp_path):
    cert, key = str(tmp_path / "cert.pem"), str(tmp_path / "key.pem")
    make = (
        "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=a -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run([*make.split(), "-out", cert, "-keyout", key], check=True, capture_output=True)
    server = Server(tmp_path / "served.db", *WORDS, "--tls-cert", cert, "--tls-key", key)
    server.url = server.url.replace("http:", "https:")
    server.request = partial(server.request, verify=cert)
    with server, requests.Session() as idle:
        idle.trust_env = False
        assert idle.get(server.url + "/healthz", verify=cert).ok
        assert server.stop() == 0
        assert "timeout graceful shutdown exceeded" not in server.log


def start_store(place, text):
    connection = http.client.HTTPConnection("127.0.0.1", place.server.port, timeout=60)
    headers = {"Authorization": f"Bearer {place.api_key}"}
    connection.request("POST", "/v1/store", json.dumps({"content": text}), headers)
    return connection


@pytest.fixture(scope="module")
def unlimited(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("unlimited") / "served.db", *WORDS) as running:
        yield running


def test_writers_that_wait_for_a_lock_hold_up_no_read(unlimited):
    busy, other = unlimited.new_place(), unlimited.new_place()
    other.client().store("I keep bees")
    with closing(sqlite3.connect(unlimited.database)) as lock:
        lock.execute("BEGIN IMMEDIATE")
        writers = [start_store(busy, f"note {number}") for number in range(150)]
        assert unlimited.request("GET", "/healthz").ok
        assert (other.client().recall("bees"), busy.client().count()) == (["I keep bees"], 0)
        assert select.select([each.sock for each in writers], [], [], 0)[0] == []
    for writer in writers:
        with closing(writer):
            assert writer.getresponse().status == 200
    assert busy.client().count() == 150


def test_a_queued_write_whose_client_has_left_is_not_made(unlimited):
    place = unlimited.new_place()
    with closing(sqlite3.connect(unlimited.database)) as lock:
        lock.execute("BEGIN IMMEDIATE")
        running = [start_store(place, "kept") for _ in range(SHARES["write"])]
        place.client().count()  # Each of these reads lets the server catch up.
        abandoned = start_store(place, "abandoned")
        place.client().count()
        abandoned.close()
        running.append(start_store(place, "kept"))
        place.client().count()
    for writer in running:
        with closing(writer):
            assert writer.getresponse().status == 200
    assert [memory.content for memory in place.client().list()] == ["kept"] * len(running)

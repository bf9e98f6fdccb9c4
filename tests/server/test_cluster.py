"""Two server processes on one PostgreSQL."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count

import pytest
import requests

from memory_adapters import Client
from tests.support.servers import Server


@contextmanager
def two_servers(url):
    # Both start before either is awaited, so that they meet on an empty database.
    one, other = (Server(url, "--embedder", "none") for _ in range(2))
    try:
        with one, other:
            yield one, other, one.new_key("acme")
    finally:
        other.stop()


@pytest.fixture(scope="module")
def cluster(postgres_server):
    with postgres_server.empty_store() as url, two_servers(url) as running:
        yield running


def test_each_sees_the_others_write_delete_and_forget_at_once(cluster):
    *servers, key = cluster
    for writer, reader in (servers, reversed(servers)):
        here, there = (Client(key, "ada", backend=each.url) for each in (writer, reader))
        assert there.recall("bees") == []
        stored = here.store("I keep bees")
        assert there.recall("bees") == ["I keep bees"]
        here.delete(stored)
        assert there.recall("bees") == []
        here.restore(stored)
        assert there.recall("bees") == ["I keep bees"]
        here.forget()
        assert (there.recall("bees"), there.get(stored), there.count()) == ([], None, 0)


def test_killing_one_under_load_loses_and_doubles_nothing(cluster):
    survivor, _, key = cluster
    acknowledged, failed_over, stop = [], [], threading.Event()

    def send(server, text):
        body, headers = {"content": text, "user_id": "load"}, {"Idempotency-Key": text}
        assert server.request("POST", "/v1/store", key, headers, json=body).ok

    def write(writer):
        """As a load balancer does: what fails on one server goes to the other, unchanged."""
        for number in count():
            text = f"note {number} of writer {writer}"
            try:
                send(victim if writer % 4 else survivor, text)
            except requests.RequestException:
                failed_over.append(text)
                send(survivor, text)
            acknowledged.append(text)
            if stop.is_set():
                return

    with Server(survivor.database, "--embedder", "none") as victim, ThreadPoolExecutor(8) as pool:
        writers = [pool.submit(write, writer) for writer in range(8)]
        for goal, then in ((80, victim.process.kill), (120, stop.set)):
            while len(acknowledged) < goal and not any(each.done() for each in writers):
                time.sleep(0.01)
            then()
        for each in writers:
            each.result()
    assert failed_over
    stored = [memory.content for memory in Client(key, "load", backend=survivor.url).list()]
    assert sorted(stored) == sorted(acknowledged)

import http.client
import json
import os
import signal
import sqlite3
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from memory_adapters.server.bodies import MAX_SMALL_BYTES
from memory_adapters.server.execution import SharedEncoder
from tests.support.servers import Server


class Echo:
    """Gives each text back. A batch stays in the model until it is let go."""

    name, loads_by_name = "echo", False

    def __init__(self):
        self.batch_began, self.batch_may_end = threading.Event(), threading.Event()
        self.running, self.most_running = set(), 0

    def encode(self, passages):
        self.batch_began.set()
        assert self.batch_may_end.wait(30)
        return [[each] for each in passages]

    def encode_queries(self, text):
        self.running.add(text)
        time.sleep(0.01)
        self.most_running = max(self.most_running, len(self.running))
        self.running.remove(text)
        return text


def test_queries_pass_a_batch_and_stay_within_the_bound():
    model = Echo()
    shared, texts = SharedEncoder(model), [str(number) for number in range(100)]
    with ThreadPoolExecutor(101) as pool:
        batch = pool.submit(shared.encode, texts)
        assert model.batch_began.wait(30)
        assert list(pool.map(shared.encode_queries, texts)) == texts
        model.batch_may_end.set()
        assert list(batch.result()[:, 0]) == texts
    assert model.most_running <= os.cpu_count()


def large(**fields):
    return json.dumps(fields).ljust(MAX_SMALL_BYTES + 1)


def test_a_large_request_keeps_its_keys_limits_and_takes_effect_once(http_place, server):
    body, once = large(content="I keep bees", user_id="ada"), {"Idempotency-Key": "once"}
    for options in ({"read_only": True}, {"namespaces": ["bob"]}):
        refused = server.request("POST", "/v1/store", http_place.new_key(**options), data=body)
        assert (refused.status_code, refused.json()["error"]) == (403, "NotAuthorized")
    for _ in range(2):
        assert http_place.post("/v1/store", data=body, headers=once).ok
    assert http_place.client("ada").recall("bees") == ["I keep bees"]
    assert server.new_place().client("ada").count() == 0


def parents():
    """The parent of each live process."""
    table = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid=,stat="], text=True)
    rows = map(str.split, table.splitlines())
    return {int(pid): int(parent) for pid, parent, state in rows if not state.startswith("Z")}


def grandchildren(pid):
    parent_of = parents()
    return [child for child, parent in parent_of.items() if parent_of.get(parent) == pid]


@pytest.mark.parametrize("victim", ["child", "server"])
def test_a_large_write_ends_with_its_process_or_its_server(tmp_path, victim):
    with (
        Server(tmp_path / "served.db", "--embedder", "none") as server,
        closing(http.client.HTTPConnection("127.0.0.1", server.port, timeout=60)) as connection,
        closing(sqlite3.connect(server.database)) as lock,
    ):
        place, parent = server.new_place(), server.process.pid
        lock.execute("BEGIN IMMEDIATE")
        headers = {"Authorization": f"Bearer {place.api_key}"}
        connection.request("POST", "/v1/store", large(content="I keep bees"), headers)
        deadline = time.monotonic() + 120
        while not (found := grandchildren(parent)):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        [child] = found
        os.kill(child if victim == "child" else parent, signal.SIGKILL)
        while child in parents():
            assert time.monotonic() < deadline
            time.sleep(0.05)
        lock.rollback()
        assert lock.execute("SELECT count(*) FROM memories").fetchone() == (0,)
        if victim == "child":
            assert connection.getresponse().status == 500
            assert place.post("/v1/store", data=large(content="I keep wasps")).ok

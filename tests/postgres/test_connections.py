import logging
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor

import pytest

from memory_adapters import BackendUnavailable, Client, InvalidInput, NotFound
from memory_adapters.engine.storage import postgres
from tests.support.ports import free_port
from tests.support.postgres import run_sql
from tests.support.processes import run_python
from tests.support.proxy import Proxy


def open_database(url):
    return postgres.PostgresDatabase(url)


@pytest.mark.parametrize(
    ("url", "error"),
    [
        ("postgresql://postgres:{secret}@127.0.0.1:{open}/postgres", BackendUnavailable),
        ("postgresql://postgres:{secret}@127.0.0.1:{closed}/postgres", BackendUnavailable),
        ("POSTGRES://127.0.0.1:{closed}/postgres?password={secret}", BackendUnavailable),
        ("postgresql://postgres:{secret}%zz@127.0.0.1:{closed}/postgres", InvalidInput),
        ("postgresql://postgres:{secret}%ff@127.0.0.1:{closed}/postgres", InvalidInput),
        ("postgresql://postgres:a@{secret}@127.0.0.1:{closed}/postgres", InvalidInput),
        ("postgresql://postgres:12/{secret}@127.0.0.1:{closed}/postgres", InvalidInput),
        ("postgresql://postgres:{secret}/a?b@127.0.0.1:{closed}/postgres", InvalidInput),
        ("postgresql://postgres:{secret}@127.0.0.1:{closed}/postgres?no=1", InvalidInput),
    ],
)
def test_no_error_or_log_shows_the_password(postgres_server, caplog, url, error):
    secret = "walrus"
    caplog.set_level(logging.DEBUG)
    with pytest.raises(error) as raised:
        Client(backend=url.format(secret=secret, open=postgres_server.port, closed=free_port()))
    assert secret not in "".join(traceback.format_exception(raised.value)) + caplog.text
    assert raised.value.__context__ is None


@pytest.mark.parametrize(("configured", "used"), [("off", "on"), ("remote_apply", "remote_apply")])
def test_commits_wait_for_the_disk(postgres_place, configured, used):
    url = f"{postgres_place.backend}?options=-csynchronous_commit%3D{configured}"
    with open_database(url).write("") as transaction:
        assert transaction.execute("SHOW synchronous_commit") == [(used,)]


def test_a_connection_that_the_server_ended_is_replaced_unnoticed(postgres_place):
    client = postgres_place.client(embedder="none")
    client.store("before")
    run_sql(
        postgres_place.backend,
        "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
        "WHERE application_name = 'memory_adapters' AND datname = current_database()",
    )
    client.store("after")
    assert client.count() == 2


def test_threads_share_a_bounded_pool(postgres_place, monkeypatch):
    monkeypatch.setenv("MEMORY_ADAPTERS_POOL_SIZE", "3")
    client = postgres_place.client("ada", embedder="none")
    with ThreadPoolExecutor(16) as threads:
        list(threads.map(lambda n: client.store(f"note {n}", key=f"key {n % 20}"), range(100)))
    assert [len(client.history(each)) for each in client.list()] == [5] * 20
    [(connections,)] = run_sql(
        postgres_place.backend,
        "SELECT count(*) FROM pg_stat_activity "
        "WHERE application_name = 'memory_adapters' AND datname = current_database()",
    )
    assert connections <= 3


def test_a_pool_that_stays_busy_says_so(postgres_place, monkeypatch):
    monkeypatch.setenv("MEMORY_ADAPTERS_POOL_SIZE", "1")
    monkeypatch.setattr(postgres, "LOCK_WAIT_SECONDS", 0.05)
    database = open_database(postgres_place.backend)
    with database.read(""), pytest.raises(BackendUnavailable, match="POOL_SIZE"):
        database.wake()


@pytest.mark.parametrize(
    ("holder", "exclusive", "writer", "waits"),
    [
        ("acme", False, "acme", False),
        ("acme", True, "acme", True),
        ("acme", True, "other", False),
        (None, False, "acme", False),
        (None, True, "acme", True),
    ],
)
def test_who_waits_for_whom(postgres_place, monkeypatch, holder, exclusive, writer, waits):
    database = open_database(postgres_place.backend)
    monkeypatch.setattr(postgres, "LOCK_WAIT_SECONDS", 0.05)
    done = threading.Event()

    def write():
        with database.write(writer):
            done.set()

    with database.write(holder, exclusive=exclusive), ThreadPoolExecutor() as threads:
        error = threads.submit(write).exception()
    assert done.is_set() != waits
    assert ("is locked" in str(error)) == waits


@pytest.mark.parametrize("holder", [None, "acme"], ids=["reindex", "forget"])
def test_waiting_writers_leave_connections_for_the_rest(postgres_place, monkeypatch, holder):
    monkeypatch.setattr(postgres, "LOCK_WAIT_SECONDS", 120)
    database, elsewhere = (open_database(postgres_place.backend) for _ in range(2))
    waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted"
    tenants, admitted = (["acme"] * 12, 5) if holder else (map(str, range(12)), 7)

    def write(tenant):
        with database.write(tenant):
            pass

    with ThreadPoolExecutor(12) as threads, elsewhere.write(holder, exclusive=True):
        writers = [threads.submit(write, tenant) for tenant in tenants]
        while run_sql(postgres_place.backend, waiting)[0][0] < admitted:
            time.sleep(0.01)
        with database.read("acme"), database.read("other"), database.read(""):
            assert run_sql(postgres_place.backend, waiting) == [(admitted,)]
        if holder:
            write("other")
    assert [writer.result() for writer in writers] == [None] * 12


def test_one_tenants_readers_leave_connections_for_the_rest(postgres_place, monkeypatch):
    monkeypatch.setenv("MEMORY_ADAPTERS_POOL_SIZE", "4")
    monkeypatch.setattr(postgres, "LOCK_WAIT_SECONDS", 0.05)
    database = open_database(postgres_place.backend)
    with database.read("acme"), database.read("acme"), database.read("acme"):
        with pytest.raises(BackendUnavailable, match="POOL_SIZE"), database.read("acme"):
            pass
        with database.read("other") as transaction:
            assert transaction.execute("SELECT count(*) FROM memories") == [(0,)]


def test_parent_and_child_both_work_after_a_fork(postgres_place):
    code = """
        import os
        from memory_adapters import Client

        client = Client(backend=backend, embedder="none")
        client.store("bees before")
        client.search("bees")
        child = os.fork()
        for number in range(20):
            client.store(f"bees {number}")
            assert client.search("bees", min_confidence=0)
        if child:
            print(os.waitpid(child, 0)[1], client.count())
    """
    assert run_python(code, backend=postgres_place.backend) == "0 41\n"


def test_an_id_with_a_nul_is_unknown(postgres_place):
    client = postgres_place.client(embedder="none")
    id = client.store("note").id + "\0"
    assert client.get(id) is None
    with pytest.raises(NotFound):
        client.erase(id)


def test_round_trips_are_few(postgres_place):
    with Proxy(postgres_place.backend) as proxy:
        client = Client(backend=proxy.url, embedder="none")
        for _ in range(3):  # Statements are prepared on their second use.
            client.store("bees")
            client.search("bees", min_confidence=0)

        def round_trips(call, *arguments):
            before = proxy.round_trips
            call(*arguments)
            return proxy.round_trips - before

        assert round_trips(client.search, "bees") <= 7
        assert round_trips(client.store, "bees") <= 12

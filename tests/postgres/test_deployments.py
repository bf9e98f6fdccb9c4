"""PostgreSQL as people run it: behind a pooler, at version 15, or in another encoding."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from memory_adapters import Client, Unsupported, reindex
from memory_adapters.client.client import scope_of
from tests.compatibility.everything import check_database, fill_database
from tests.compatibility.test_upgrades import FILL, assert_whole
from tests.postgres.test_tenants import assert_tenants_are_apart, fill
from tests.support.postgres import PostgresServer, run_sql
from tests.support.release import run_release


def test_everything_works_behind_pgbouncer(postgres_place, pooled):
    url = pooled(postgres_place.backend)
    secret = fill_database(url)
    reindex(url)
    check_database(url, secret)
    mem = Client(backend=url, user_id="busy")
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda n: mem.store(f"note {n}", key=f"key {n % 4}"), range(40)))
    assert [len(mem.history(each)) for each in mem.list()] == [10] * 4


def test_tenants_stay_apart_behind_pgbouncer(postgres_place, pooled):
    assert_tenants_are_apart(fill(pooled(postgres_place.backend)).engine.database)


def test_an_upgrade_works_behind_pgbouncer(postgres_place, pooled):
    run_release(FILL, backend=postgres_place.backend)
    assert_whole(pooled(postgres_place.backend))


def test_statements_are_prepared_only_with_no_pooler(postgres_place, pooled):
    for url, prepares in [(postgres_place.backend, True), (pooled(postgres_place.backend), False)]:
        mem = Client(backend=url, embedder="none")
        mem.store_many(["one", "two"])
        with scope_of(mem).backend.engine.database.read("") as transaction:
            assert bool(transaction.execute("SELECT 1 FROM pg_prepared_statements")) == prepares


def test_postgres_15():
    programs = Path(os.environ.get("TEST_POSTGRES_15_BIN", "/usr/lib/postgresql/15/bin"))
    if not (programs / "initdb").exists():
        pytest.skip("POSTGRESQL 15 IS NOT TESTED: set TEST_POSTGRES_15_BIN.")
    with PostgresServer(programs=programs) as server:
        new, old = (server.url(server.new_database()) for _ in range(2))
        check_database(new, fill_database(new))
        run_release(FILL, backend=old)
        assert_whole(old)


@pytest.mark.parametrize("encoding", ["LATIN1", "SQL_ASCII"])
def test_another_encoding_is_refused_unless_it_holds_memories(postgres_server, encoding):
    postgres_server.sql(f"CREATE DATABASE {encoding} ENCODING '{encoding}' TEMPLATE template0")
    url = postgres_server.url(encoding.lower())
    with pytest.raises(Unsupported, match=f"encoding {encoding}, and needs UTF8"):
        Client(backend=url)
    assert run_sql(url, "SELECT to_regnamespace('memory_adapters')") == [(None,)]
    run_release(FILL, backend=url)
    assert_whole(url)

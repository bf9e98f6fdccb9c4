import os
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from memory_adapters import Client, InvalidInput, Unsupported
from memory_adapters.engine.storage import FORMAT_VERSION
from memory_adapters.engine.storage.postgres import PostgresDatabase
from tests.support.postgres import run_sql


def test_it_has_the_tables_and_columns_of_sqlite(postgres_place, sqlite_place):
    for place in (postgres_place, sqlite_place):
        place.client(embedder="none").close()
    with closing(sqlite3.connect(sqlite_place.backend)) as connection:
        on_sqlite = connection.execute(
            "SELECT tables.name, columns.name "
            "FROM sqlite_master AS tables, pragma_table_info(tables.name) AS columns "
            "WHERE tables.type = 'table' AND tables.name NOT IN ('sqlite_sequence', 'waste')"
        ).fetchall()
    on_postgres = run_sql(
        postgres_place.backend,
        "SELECT table_name, column_name FROM information_schema.columns NATURAL JOIN "
        "information_schema.tables WHERE table_schema = 'memory_adapters' "
        "AND table_type = 'BASE TABLE'",
    )
    assert set(on_sqlite) <= set(on_postgres)
    assert {column for _, column in set(on_postgres) - set(on_sqlite)} == {"tenant"}


def test_workers_that_start_together_create_it_once(postgres_place):
    def start(number):
        database = PostgresDatabase(postgres_place.backend)
        with closing(database), database.write(f"tenant {number}") as transaction:
            return transaction.execute("SELECT value FROM settings")

    with ThreadPoolExecutor(8) as workers:
        assert list(workers.map(start, range(8))) == [[(str(FORMAT_VERSION),)]] * 8


def test_a_newer_format_is_refused_untouched(postgres_place):
    url = postgres_place.backend
    with postgres_place.client(embedder="none") as client:
        client.store("kept")
    run_sql(url, "UPDATE memory_adapters.settings SET value = '99' WHERE name = 'format'")
    with pytest.raises(Unsupported, match="format version 99"):
        postgres_place.client()
    assert ("99",) in run_sql(url, "SELECT value FROM memory_adapters.settings")
    assert run_sql(url, "SELECT content FROM memory_adapters.bodies") == [(b"kept",)]


def test_tables_of_the_users_own_are_left_alone(postgres_server):
    url = postgres_server.url(postgres_server.new_database())
    run_sql(url, "CREATE TABLE memories AS SELECT 'mine' AS note")
    with Client(backend=url, embedder="none") as client:
        client.store("ours")
        client.forget()
    assert run_sql(url, "SELECT * FROM memories") == [("mine",)]


def test_a_schema_of_our_name_that_is_not_ours_is_refused(postgres_place):
    run_sql(postgres_place.backend, "CREATE SCHEMA memory_adapters CREATE TABLE other (n int)")
    with pytest.raises(InvalidInput, match="left as it is"):
        postgres_place.client()


def test_forget_leaves_no_row_behind(postgres_place):
    with postgres_place.client("ada", embedder="none") as client:
        client.store_many([{"content": "one", "key": "k"}, {"content": "two", "key": "k"}])
        client.forget()
    assert run_sql(postgres_place.backend, "SELECT * FROM memory_adapters.bodies") == []


def test_an_ordinary_owner_backs_up_and_restores(postgres_server, new_user, tmp_path):
    owner, dump, programs = new_user(), tmp_path / "dump", postgres_server.programs
    names = [postgres_server.new_database(owner) for _ in range(2)]
    for name in names:
        postgres_server.sql("CREATE EXTENSION vector", name)
    old, new = (postgres_server.url(name, owner) for name in names)
    kept = Client(backend=old, user_id="ada", embedder="none").store("Ada keeps bees")
    subprocess.run(
        [programs / "pg_dump", "--enable-row-security", "-Fc", "-f", dump, old],
        env=os.environ | {"PGOPTIONS": "-c memory_adapters.operator=on"},
        check=True,
    )
    subprocess.run(
        [programs / "pg_restore", "--no-owner", "--no-comments", "-d", new, dump], check=True
    )
    restored = Client(backend=new, user_id="ada")
    added = restored.store("Ada plays chess")
    assert list(restored.list()) == [kept, added]

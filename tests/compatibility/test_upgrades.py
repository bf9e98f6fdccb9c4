"""Databases that the release's own code writes, upgraded by real processes."""

import re
import signal
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from memory_adapters import BackendUnavailable, Client, InvalidInput, Unsupported
from memory_adapters.engine.storage import FORMAT_VERSION
from memory_adapters.engine.tables import migrations
from tests.compatibility.write_fixtures import VERSIONS
from tests.faults.test_check import run
from tests.support.embedders import HashingEmbedder
from tests.support.postgres import run_sql
from tests.support.processes import output_of, run_python, start_python
from tests.support.release import run_release, start_release

NOTES = [f"Note {number} is about bees" for number in range(450)]
FILL = """
    from memory_adapters import Client
    from tests.support.embedders import HashingEmbedder

    mem = Client(backend=backend, user_id="ada", embedder=HashingEmbedder())
    mem.store_many(f"Note {number} is about bees" for number in range(450))
    mem.erase(mem.store("ERASED1X " * 2000))
"""
OPEN = """
    from memory_adapters import Client
    from tests.support.embedders import HashingEmbedder

    mem = Client(backend=backend, user_id="ada", embedder=HashingEmbedder())
"""


def sql(backend, statement):
    if "://" in backend:
        operator = "SET search_path = memory_adapters; SET memory_adapters.operator = on"
        return run_sql(backend, f"{operator}; {statement}")
    with closing(sqlite3.connect(backend)) as connection, connection:
        return connection.execute(statement).fetchall()


def format_of(backend):
    in_settings = "SELECT value FROM settings WHERE name = 'format'"
    return int(sql(backend, in_settings if "://" in backend else "PRAGMA user_version")[0][0])


def open_client(backend, embedder=None):
    return Client(backend=backend, user_id="ada", embedder=embedder or HashingEmbedder())


def assert_whole(backend):
    with open_client(backend) as mem:
        assert [each.content for each in mem.list()] == NOTES
        assert NOTES[321] in mem.recall("Note 321", min_confidence=0)
    assert run(backend, "check", "--dry-run").output.startswith("OK")
    assert format_of(backend) == FORMAT_VERSION


@pytest.fixture
def old(database_place):
    run_release(FILL, backend=database_place.backend)
    return database_place.backend


def test_words_are_derived_again_and_vectors_kept(old, caplog):
    vectors = sql(old, "SELECT vectors FROM memories JOIN bodies ON bodies.id = body ORDER BY body")
    sql(old, "UPDATE bodies SET terms = traits, traits = terms WHERE id <= 450")
    embedder = HashingEmbedder()
    open_client(old, embedder).close()
    assert embedder.calls == 0
    assert sql(old, "SELECT vectors FROM bodies ORDER BY id") == vectors
    assert caplog.messages[1:] == [f"Upgraded {n} of 450 memories." for n in (200, 400, 450)]
    assert_whole(old)


def test_a_step_may_embed_again(old, monkeypatch):
    monkeypatch.setitem(migrations.STEPS, 2, migrations.Derives.WORDS_AND_VECTORS)
    vectors = sql(old, "SELECT vectors FROM memories JOIN bodies ON bodies.id = body ORDER BY body")
    sql(old, "UPDATE bodies SET vectors = traits WHERE id <= 450")
    with pytest.raises(InvalidInput, match="built with the embedder 'hashing'"):
        open_client(old, "none")
    assert format_of(old) == 1
    assert_whole(old)
    assert sql(old, "SELECT vectors FROM bodies ORDER BY id") == vectors


def test_a_kill_midway_changes_nothing(old):
    kill = """
    import logging, os, signal

    def kill(record):
        if "400 of" in record.getMessage():
            os.kill(os.getpid(), signal.SIGKILL)

    logging.getLogger("memory_adapters").addFilter(kill)
    """
    output_of(start_python(kill + OPEN, backend=old), -signal.SIGKILL)
    assert format_of(old) == 1
    assert run_release(OPEN + "    print(mem.count())", backend=old) == "450\n"
    assert_whole(old)


def test_workers_that_start_together_upgrade_it_once(old, tmp_path):
    # Each waits until all have found the old format. The upgrade then outlasts a lock's usual wait.
    together = """
    import logging, os, pathlib, sys, time
    from memory_adapters.engine import registry
    from memory_adapters.engine.storage import postgres, sqlite

    def migrate(*arguments, migrate=registry.migrate):
        pathlib.Path(folder, f"{os.getpid()}.ready").touch()
        while len(list(pathlib.Path(folder).glob("*.ready"))) < 3:
            time.sleep(0.01)
        postgres.LOCK_WAIT_SECONDS = sqlite.LOCK_WAIT_SECONDS = 0.2
        migrate(*arguments)

    def upgrade_is_over(self, scrub=sqlite.SqliteDatabase.scrub):
        sqlite.LOCK_WAIT_SECONDS = 30
        scrub(self)

    def slowly(record):
        postgres.LOCK_WAIT_SECONDS = 30
        print(record.getMessage())
        time.sleep(0.15)

    registry.migrate, sqlite.SqliteDatabase.scrub = migrate, upgrade_is_over
    logging.getLogger("memory_adapters").addFilter(slowly)
    """
    write = """
    postgres.LOCK_WAIT_SECONDS = sqlite.LOCK_WAIT_SECONDS = 30
    mem.for_user("bob").store("Started")
    """
    code = together + OPEN + write
    workers = [start_python(code, backend=old, folder=str(tmp_path)) for _ in range(3)]
    assert "".join(map(output_of, workers)).count("Upgrading") == 1
    assert open_client(old).for_user("bob").count() == 3
    assert_whole(old)


def test_a_running_process_of_the_release_fails_cleanly(database_place, tmp_path):
    go_on = """
    import os, time
    from memory_adapters import MemoryAdaptersError, reindex
    from memory_adapters.langchain import BecomerChatMessageHistory

    note = mem.search("bees", min_confidence=0)[0].memory
    history = BecomerChatMessageHistory("chat", client=mem)
    print("ready", flush=True)
    while not os.path.exists(upgraded):
        time.sleep(0.01)
    for call in [
        lambda: mem.store("Old shape"),
        lambda: mem.for_user("new").store("Old shape"),
        lambda: mem.update(note, importance=1),
        lambda: mem.delete(note),
        lambda: mem.erase(note),
        lambda: mem.alias("web"),
        lambda: mem.authorize("pay", note),
        lambda: mem.search("bees"),
        history.clear,
        mem.forget,
        lambda: reindex(backend, "none"),
        lambda: Client(backend=backend, embedder="none").store("Old shape"),
    ]:
        try:
            print(call())
        except MemoryAdaptersError:
            print("refused")
    """
    backend, upgraded = database_place.backend, tmp_path / "upgraded"
    process = start_release(FILL + go_on, backend=backend, upgraded=str(upgraded))
    try:
        assert process.stdout.readline() == "ready\n"
        open_client(backend).close()
    finally:
        upgraded.touch()
    assert output_of(process).split() == ["refused"] * 12
    assert_whole(backend)


def test_a_running_client_stops_when_the_format_changes(database_place):
    backend, mem = database_place.backend, open_client(database_place.backend)
    mem.store("kept")
    for number, error in [(99, Unsupported), (1, BackendUnavailable)]:
        in_settings = f"UPDATE settings SET value = '{number}' WHERE name = 'format'"
        sql(backend, in_settings if "://" in backend else f"PRAGMA user_version = {number}")
        for call in (mem.store, mem.search):
            with pytest.raises(error, match=f"format version {number}"):
                call("refused")
    assert sql(backend, "SELECT content FROM bodies") == [(b"kept",)]


@pytest.mark.parametrize("killed_before_compaction", [False, True])
def test_the_file_ends_compact_and_erasure_still_clears_it(sqlite_place, killed_before_compaction):
    path = Path(sqlite_place.backend)
    run_release(FILL, backend=str(path))
    if killed_before_compaction:
        kill = """
    import os
    from memory_adapters.engine.storage.sqlite import SqliteDatabase

    SqliteDatabase.scrub = lambda self: os._exit(9)
    """
        output_of(start_python(kill + OPEN, backend=str(path)), 9)
    else:
        open_client(path).close()
        assert sql(str(path), "PRAGMA freelist_count") == [(0,)]
    with open_client(path) as mem:
        mem.erase(list(mem.list())[::2])
    data = path.read_bytes()
    assert b"ERASED1X" not in data
    left = re.findall(rb"Note (\d+) is about bees", data)
    assert sorted(map(int, left)) == list(range(1, 450, 2))


def test_a_read_only_file_is_read_and_left_as_it_is():
    code = """
        import os, pathlib, tempfile
        from memory_adapters import BackendUnavailable, Client

        old = pathlib.Path(fixture).read_bytes()
        with tempfile.TemporaryDirectory() as folder:  # Loads all that is needed.
            pathlib.Path(folder, "memory.db").write_bytes(old)
            Client(backend=f"{folder}/memory.db").search("bees")
        from memory_adapters.engine.storage import due_scripts, sqlite
        sqlite.due_scripts = lambda *_, scripts=list(due_scripts(1, "sqlite")): scripts
        if os.geteuid() == 0:  # Root may write to anything.
            os.seteuid(65534)
        with tempfile.TemporaryDirectory(dir="/tmp") as folder:
            path = pathlib.Path(folder, "memory.db")
            path.write_bytes(old)
            path.chmod(0o400)
            mem = Client(backend=path, user_id="ada")
            print(mem.recall("Who keeps bees?")[0], path.read_bytes() == old)
            for call in (mem.store, mem.search):
                try:
                    call("refused")
                except BackendUnavailable as error:
                    print(str(error).replace(str(path), "FILE"))
                path.chmod(0o600)
                Client(backend=path).store("Now it is upgraded")
    """
    assert run_python(code, fixture=str(VERSIONS / "0.1.0/database.sqlite")).splitlines() == [
        "Noor keeps bees True",
        "The database FILE is read-only.",
        "FILE has changed since it was read. Open it again.",
    ]


def test_an_upgraded_file_has_the_schema_of_a_new_one(tmp_path):
    old, new = tmp_path / "old.db", tmp_path / "new.db"
    old.write_bytes((VERSIONS / "0.1.0/database.sqlite").read_bytes())
    for path in (old, new):
        Client(backend=path).close()
    # Without line breaks and spaces, which differ around a column that was added later.
    spelling = "replace(replace(sql, char(10), ''), ' ', '')"
    schema = f"SELECT name, {spelling} FROM sqlite_master ORDER BY name"
    assert sql(str(old), schema) == sql(str(new), schema)

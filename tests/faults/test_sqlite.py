"""Checkpoints, long readers, backups and older versions of SQLite."""

import fcntl
import os
import re
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from memory_adapters import BackendUnavailable, Client, Unsupported, reindex
from memory_adapters.engine.storage import sqlite
from memory_adapters.langgraph import BecomerSaver
from tests.compatibility.write_fixtures import VERSIONS
from tests.core.test_erasure import marks_on_disk
from tests.support import graphs


def is_locked(log):
    with open(log) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def test_whatever_may_commit_or_checkpoint_holds_the_logs_lock(tmp_path, monkeypatch):
    """The WAL-reset bug needs a checkpoint and a commit to overlap."""
    path, seen, connect = tmp_path / "memory.db", set(), sqlite.SqliteDatabase._connect
    path.write_bytes((VERSIONS / "0.1.0/database.sqlite").read_bytes())

    def traced(database):
        connection, writing = connect(database), []

        def note(statement):
            kind = statement.split("(")[0].split(" SET")[0]
            if kind in ("BEGIN IMMEDIATE", "BEGIN"):
                writing[:] = [True] * (kind != "BEGIN")
            elif kind in ("VACUUM", "PRAGMA wal_checkpoint", "UPDATE waste") or (
                kind == "COMMIT" and writing
            ):
                seen.add((kind, is_locked(f"{path}-wal")))

        connection.set_trace_callback(note)
        return connection

    monkeypatch.setattr(sqlite.SqliteDatabase, "_connect", traced)
    monkeypatch.setattr(sqlite, "_WRITES_BETWEEN_COMPACTIONS", 2)
    reindex(path, "none")
    with Client(backend=path) as mem:
        mem.erase(mem.store("filler " * 200_000))
        mem.authorize("pay", mem.store("An order"))
        mem.forget()
    kinds = ("COMMIT", "VACUUM", "PRAGMA wal_checkpoint", "UPDATE waste")
    assert seen == {(kind, True) for kind in kinds}


def test_another_holder_of_the_logs_lock_keeps_writers_out(sqlite_place, monkeypatch):
    mem = sqlite_place.client(embedder="none")
    kept = mem.store("bees")
    monkeypatch.setattr(sqlite, "LOCK_WAIT_SECONDS", 0.05)
    with open(f"{sqlite_place.backend}-wal") as log:
        fcntl.flock(log, fcntl.LOCK_EX)
        for call in (lambda: mem.store("refused"), mem.sync):
            with pytest.raises(BackendUnavailable, match="locked by another process"):
                call()
        assert list(mem.list()) == [kept]
    mem.erase(kept)


def test_a_deleted_log_takes_no_more_writes_with_it(sqlite_place):
    mem = sqlite_place.client(embedder="none")
    mem.store("bees")
    os.remove(f"{sqlite_place.backend}-wal")
    with pytest.raises(BackendUnavailable, match="it was deleted"):
        mem.store("refused")


@contextmanager
def long_read(path):
    with closing(sqlite3.connect(path)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM memories").fetchall()
        yield


ERASURES = {
    "erase": lambda mem: mem.erase(list(mem.list())),
    "forget": lambda mem: mem.forget(),
    "sync": lambda mem: (mem.update(next(iter(mem.list())), ttl=1e-6), mem.sync()),
    "delete_thread": lambda mem: BecomerSaver(client=mem).delete_thread("1"),
}


@pytest.mark.parametrize("erasure", ERASURES)
def test_writers_go_on_while_an_erasure_waits_for_a_reader(tmp_path, monkeypatch, erasure):
    monkeypatch.setattr(sqlite, "READER_WAIT_SECONDS", 3600)
    path, tried, empty_log = tmp_path / "m.db", threading.Event(), sqlite.SqliteDatabase._empty_log
    mem = Client(backend=path, user_id="ada", embedder="none")
    if erasure == "delete_thread":
        graphs.say(graphs.chat(BecomerSaver(client=mem)), "MARK1X", graphs.thread("1"))
    else:
        mem.store("MARK1X")
    monkeypatch.setattr(
        sqlite.SqliteDatabase, "_empty_log", lambda *given: (empty_log(*given), tried.set())[0]
    )
    with ThreadPoolExecutor() as threads:
        with long_read(path):
            erasing = threads.submit(ERASURES[erasure], mem)
            tried.wait()
            for _ in range(20):
                mem.for_user("bob").store("MARK2X")
            assert not erasing.done()
        erasing.result()
    assert marks_on_disk(tmp_path) == {"MARK2X"}


def test_bytes_that_a_reader_kept_leave_when_it_ends(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(sqlite, "READER_WAIT_SECONDS", 0)
    mem = Client(backend=tmp_path / "m.db", embedder="none")
    secret = mem.store("MARK1X")
    with long_read(tmp_path / "m.db"):
        mem.erase(secret)
        assert (mem.count(), marks_on_disk(tmp_path)) == (0, {"MARK1X"})
        assert "keeps erased bytes" in caplog.text
    deadline = time.monotonic() + 120
    while marks_on_disk(tmp_path):
        assert time.monotonic() < deadline


def test_the_documented_backup_ends_under_constant_writes(tmp_path):
    mem = Client(backend=tmp_path / "memory.db", embedder="none")
    mem.store_many(f"note {number}" for number in range(500))
    with closing(sqlite3.connect(tmp_path / "memory.db")) as connection:
        connection.set_progress_handler(lambda: mem.store("written meanwhile") is None, 20)
        connection.execute("VACUUM INTO ?", [str(tmp_path / "backup.db")])
    restored = Client(backend=tmp_path / "backup.db")
    assert 500 <= restored.count() < mem.count()
    restored.store("The copy is in WAL mode again")
    assert (tmp_path / "backup.db-wal").stat().st_size


def test_no_statement_needs_sqlite_3_35():
    source = Path(sqlite.__file__).parents[2]
    for file in source.rglob("*"):
        if file.suffix in (".py", ".sql") and "postgres" not in file.name:
            assert not re.search(r"RETURNING|DROP COLUMN|[ \"]sign\(|->>", file.read_text()), file


def test_too_old_a_sqlite_is_refused_with_the_way_on(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 26, 0))
    with pytest.raises(Unsupported, match="uv and conda"):
        Client(backend=tmp_path / "memory.db")

"""One client lives through each outage: one of our errors, and then it works again."""

import shutil
import sqlite3
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from memory_adapters import BackendUnavailable, Client
from memory_adapters.engine.storage import sqlite
from tests.support.processes import run_python
from tests.support.proxy import Proxy


def texts(client):
    listed = [memory.content for memory in client.list()]
    assert sorted(client.recall("bees", 100, min_confidence=0)) == sorted(listed)
    return listed


def test_a_full_disk(tmp_path):
    code = """
        import os, sys
        from memory_adapters import BackendUnavailable, Client

        client = Client(backend="memory.db", embedder="none")
        client.store("bees before")
        with open("filler", "wb") as filler:
            free = os.statvfs(".")
            filler.write(bytes(free.f_bavail * free.f_frsize - 20_000))
        try:
            client.store_many(["bees " * 2000] * 20)
        except BackendUnavailable as error:
            print("the disk is full" in str(error), client.recall("bees", min_confidence=0))
        os.remove("filler")
        client.store("bees after")
        print(client.count())
    """
    # A small file system that only this process and its children see.
    on_small_disk = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    on_small_disk += ['mount -t tmpfs -o size=2m none "$0" && cd "$0" && exec "$@"', tmp_path]
    if not shutil.which("unshare") or subprocess.run([*on_small_disk, "true"]).returncode:
        pytest.skip("This user cannot mount a small file system.")
    command = [*on_small_disk, sys.executable, "-c", textwrap.dedent(code)]
    assert subprocess.check_output(command, text=True) == "True ['bees before']\n2\n"


@pytest.mark.parametrize(("locked", "read"), [("memory.db", "['before']\n"), (".", "")])
def test_a_read_only_file_or_folder(locked, read):
    code = """
        import os, tempfile
        from memory_adapters import BackendUnavailable, Client

        Client(backend=":memory:", embedder="none").search("loads all that is needed")
        if os.geteuid() == 0:  # Root may write to anything.
            os.seteuid(65534)
        with tempfile.TemporaryDirectory(dir="/tmp") as folder:
            path, locked = f"{folder}/memory.db", f"{folder}/{locked}"
            with Client(backend=path, embedder="none") as client:
                client.store("before")
            os.chmod(locked, 0o500)
            try:
                client = Client(backend=path)
                print(client.recall("before", 1, min_confidence=0))
                client.store("refused")
            except BackendUnavailable as error:
                print("read-only" in str(error))
            os.chmod(locked, 0o700)
            client = Client(backend=path)
            client.store("after")
            print([memory.content for memory in client.list()])
    """
    assert run_python(code, locked=locked) == f"{read}True\n['before', 'after']\n"


def test_a_file_that_another_connection_has_locked(sqlite_place, monkeypatch):
    monkeypatch.setattr(sqlite, "LOCK_WAIT_SECONDS", 0.1)
    client = sqlite_place.client(embedder="none")
    client.store("bees before")
    with closing(sqlite3.connect(sqlite_place.backend)) as other, ThreadPoolExecutor() as threads:
        other.execute("BEGIN IMMEDIATE")
        for attempt in [threads.submit(client.store, "bees refused") for _ in range(3)]:
            with pytest.raises(BackendUnavailable, match="locked by another process"):
                attempt.result()
        assert texts(client) == ["bees before"]
    client.store("bees after")
    assert texts(client) == ["bees before", "bees after"]


@pytest.mark.parametrize("replaced", [False, True])
def test_a_file_that_is_deleted_or_replaced_while_open(tmp_path, replaced):
    path, other = tmp_path / "memory.db", tmp_path / "other.db"
    Client(backend=other, embedder="none").close()
    client = Client(backend=path, embedder="none")
    client.store("bees before")
    for file in tmp_path.glob("memory.db*"):
        file.unlink()
    if replaced:
        other.rename(path)
    for call in (client.store, client.search):
        with pytest.raises(BackendUnavailable, match="deleted, moved or replaced"):
            call("bees refused")
    assert path.exists() == replaced
    Client(backend=path, embedder="none").store("bees after")
    assert texts(client) == ["bees after"]


def test_a_file_that_is_deleted_during_a_write(tmp_path):
    path = tmp_path / "memory.db"
    with pytest.raises(BackendUnavailable, match="deleted"), sqlite.SqliteDatabase(path).write(""):
        path.unlink()


def test_a_postgres_restart(postgres_place, postgres_server):
    client = postgres_place.client(embedder="none")
    client.store("bees before")
    assert texts(client) == ["bees before"]
    postgres_server.stop()
    try:
        for call in (client.store, client.search):
            with pytest.raises(BackendUnavailable, match="cannot be reached"):
                call("bees refused")
    finally:
        postgres_server.start()
    client.store("bees after")
    assert texts(client) == ["bees before", "bees after"]


@pytest.mark.parametrize(("when", "kept"), [("before", []), ("after", ["bees 1", "bees 2"])])
def test_a_connection_cut_at_the_commit(postgres_place, when, kept):
    with Proxy(postgres_place.backend) as proxy:
        client = Client(backend=proxy.url, embedder="none")
        proxy.cut = when
        with pytest.raises(BackendUnavailable, match="either whole or absent"):
            client.store_many(["bees 1", "bees 2"])
        client.store("bees after")
        assert texts(client) == [*kept, "bees after"]

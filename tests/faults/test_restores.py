"""The database goes back in time under a running client, whose index must not outlive its past."""

import sqlite3
import subprocess
from contextlib import closing

import pytest

from memory_adapters import Client
from memory_adapters.engine.index.index import Index
from memory_adapters.engine.tables import stamps
from tests.compatibility.test_upgrades import sql


def store(client, *words):
    return [client.store(f"{word} sighted", metadata={"animal": word}) for word in words]


def assert_index_is_true(client):
    for memory in client.list():
        hits = client.search("sighted", where=memory.metadata, min_confidence=0)
        assert [hit.memory for hit in hits] == [memory]
    assert client.search("sighted", where={"animal": "walrus"}, min_confidence=0) == []


@pytest.fixture(params=["sqlite", "postgres", "postgres behind a pooler"])
def rewindable(request, tmp_path):
    """A backend, a function that backs it up, and one that puts that backup in its place."""
    if request.param == "sqlite":
        path, backup = str(tmp_path / "memory.db"), tmp_path / "backup.db"

        def restore():
            with closing(sqlite3.connect(backup)) as copy, closing(sqlite3.connect(path)) as live:
                copy.backup(live)

        return path, lambda: sql(path, f"VACUUM INTO '{backup}'"), restore
    server, url = map(request.getfixturevalue, ("postgres_server", "postgres_place"))
    url, dump = url.backend, tmp_path / "dump"
    if "pooler" in request.param:
        return request.getfixturevalue("pooled")(url), server.make_standby, server.fail_over
    return (
        url,
        lambda: subprocess.run([server.programs / "pg_dump", "-Fcustom", "-f", dump, url]),
        lambda: subprocess.run([server.programs / "pg_restore", "-c", "-d", url, dump], check=True),
    )


def test_no_stale_index_however_far_the_new_past_has_come(rewindable):
    backend, back_up, restore = rewindable
    later = {"behind": ["otter"], "level": ["otter", "seal"], "ahead": ["otter", "seal", "orca"]}
    base = Client(backend=backend, embedder="none")
    users = {name: base.for_user(name) for name in later}
    for client in users.values():
        store(client, "puffin")
    back_up()
    users["new"], later["new"] = base.for_user("new"), ["otter", "seal"]
    for client in users.values():
        store(client, "walrus", "narwhal")
        assert client.recall("sighted", where={"animal": "walrus"}, min_confidence=0)
    restore()
    for name, client in users.items():
        store(client, *later[name])
        assert_index_is_true(client)


def test_an_undone_deletion_is_noticed(rewindable):
    backend, back_up, restore = rewindable
    client = Client(backend=backend, embedder="none")
    puffin, otter = store(client, "puffin", "otter")
    back_up()
    client.delete(puffin)
    assert_index_is_true(client)
    restore()
    client.erase(store(client, "seal"))  # No row is left that dates from the lost moment.
    assert list(client.list()) == [puffin, otter]
    assert_index_is_true(client)


def test_an_index_is_only_built_again_when_it_is_far_behind(database_place, monkeypatch):
    monkeypatch.setattr(stamps, "CHANGES_KEPT", 5)
    monkeypatch.setattr(stamps, "_ONE_IN_THIS_MANY_TIDIES", 1)
    built, build = [], Index.__init__
    monkeypatch.setattr(Index, "__init__", lambda *given: built.append(build(*given)))
    client = database_place.client(embedder="none")
    for first, count, builds in [(0, 1, 1), (10, 4, 1), (20, 9, 2)]:
        store(client, *range(first, first + count))
        assert_index_is_true(client)
        assert len(built) == builds
    assert sql(database_place.backend, "SELECT count(*) FROM stamps") == [(5,)]
    client.forget()
    assert sql(database_place.backend, "SELECT count(*) FROM stamps") == [(0,)]

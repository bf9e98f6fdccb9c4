import random
import re
import time

import pytest

from memory_adapters import Client, NotFound, reindex
from memory_adapters.client.client import scope_of
from memory_adapters.engine.tables.removals import MAX_LOGGED
from memory_adapters.protocols.messages import StateBatch
from tests.support.processes import run_python


def marks_on_disk(folder):
    # In another process: closing the file in this one would drop SQLite's locks on it.
    code = """
        import pathlib, re
        print(*(re.findall(rb"MARK\\d+X", f.read_bytes()) for f in pathlib.Path(folder).iterdir()))
    """
    return set(re.findall(r"MARK\d+X", run_python(code, folder=str(folder))))


def test_erased_bytes_leave_the_file_and_its_log(tmp_path):
    """Interleaved users and sizes make SQLite move rows between pages, which leaves copies."""
    chance = random.Random(1)
    base = Client(backend=tmp_path / "m.db", embedder="none")
    users = [base.for_user(f"user{number}") for number in range(5)]
    stored = {user: [] for user in users}
    for batch in range(60):
        user = chance.choice(users)
        marks = [f"MARK{batch * 50 + number}X" for number in range(50)]
        stored[user] += user.store_many(
            {"content": f"{mark} {'.' * chance.randrange(400)}", "key": mark, "metadata": {mark: 1}}
            for mark in marks
        )
    scope_of(users[0]).state("test").write(StateBatch(put=[(b"chat", b"MARK99999X")]))
    assert len(marks_on_disk(tmp_path)) == 3001

    users[0].forget()
    for user in users[1:]:
        user.update(stored[user][0], metadata={"seen": True})
        user.erase([stored[user][0], *chance.sample(stored[user][1:], 200)])
    assert marks_on_disk(tmp_path) == {memory.key for user in users for memory in user.list()}


def test_sync_purges_the_bytes_of_what_expired(tmp_path):
    mem = Client(backend=tmp_path / "m.db", embedder="none")
    mem.store_many([{"content": "MARK1X", "ttl": 0.3}, "MARK2X"])
    time.sleep(0.35)
    mem.sync()
    assert marks_on_disk(tmp_path) == {"MARK2X"}


def test_the_space_of_erased_text_is_given_back(tmp_path):
    path = tmp_path / "m.db"
    mem = Client(backend=path, embedder="none")
    kept = mem.for_user("bob").store("kept")
    mem.store_many(["filler " * 10_000] * 50)
    mem.forget()
    assert path.stat().st_size < 500_000
    assert mem.for_user("bob").get(kept.id) == kept


def test_forget_takes_revised_and_deleted_memories(mem):
    stored = mem.store_many({"content": "walrus", "key": f"k{n % 2500}"} for n in range(2600))
    mem.delete(stored[:300])
    assert mem.recall("walrus")
    mem.forget()
    assert (mem.count(), list(mem.list(deleted=True)), mem.context("walrus")) == (0, [], "")
    for call in (mem.restore, mem.history):
        with pytest.raises(NotFound):
            call(stored[0].id)


@pytest.mark.parametrize("count", [1, MAX_LOGGED - 1, MAX_LOGGED, MAX_LOGGED + 1])
@pytest.mark.parametrize("at_once", [True, False])
def test_a_warm_index_drops_all_that_was_erased_since_its_last_search(place, count, at_once):
    mem = place.client("ada")
    first, *notes = mem.store_many([f"note {number}" for number in range(3 * MAX_LOGGED)])
    mem.erase(first)
    assert len(mem.search("note", 1000, min_confidence=0)) == len(notes)

    mem.erase(mem.store("a note that no search saw"))
    for ids in [notes[:count]] if at_once else notes[:count]:
        mem.erase(ids)

    found = mem.recall("note", 1000, min_confidence=0)
    assert sorted(found) == sorted(note.content for note in notes[count:])


def test_an_erasure_after_a_reindex_hides_nothing_else(tmp_path):
    mem = Client(backend=tmp_path / "m.db", embedder="none")
    first, *others = mem.store_many(["note 1", "note 2", "note 3"])
    reindex(tmp_path / "m.db", "none")
    assert len(mem.recall("note")) == 3

    mem.erase(first)

    assert sorted(mem.recall("note")) == [each.content for each in others]

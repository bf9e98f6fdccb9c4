import asyncio
import gc
import os
import shutil
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from memory_adapters import AsyncClient, Client
from memory_adapters.client.client import scope_of
from tests.support.embedders import HashingEmbedder
from tests.support.processes import output_of, run_python, start_python

OPEN = "from memory_adapters import Client\nmem = Client(user_id='ada', **options)\n"


def test_a_write_outlives_a_kill_as_the_call_returns(place):
    code = OPEN + "import os\nmem.store('The hint is walrus')\nos.kill(os.getpid(), 9)"
    output_of(start_python(code, options=place.options), returncode=-signal.SIGKILL)
    assert place.client("ada").recall("What is the hint?") == ["The hint is walrus"]


def test_four_processes_open_one_new_database_at_once(database_place):
    options = database_place.options | {"embedder": "none"}
    code = OPEN + "for n in range(50): mem.store(f'note {writer} {n}')"
    for process in [start_python(code, options=options, writer=n) for n in range(4)]:
        output_of(process)
    assert len({memory.content for memory in database_place.client("ada").list()}) == 200


def test_sixteen_threads_share_a_client(mem):
    def work(thread):
        for step in range(4):
            mem.store(f"parcel {thread} step {step}", key=f"k{thread}")
            mem.store(f"counter {thread} {step}", key="shared")
            found = mem.recall("parcel", 100, min_confidence=0)
            assert [text for text in found if text.startswith(f"parcel {thread} ")] == [
                f"parcel {thread} step {step}"
            ]

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(work, range(16)))
    assert sorted(len(mem.history(memory.id)) for memory in mem.list()) == [4] * 16 + [64]


def test_a_long_lived_client_sees_another_process(mem, place):
    ids = [each.id for each in mem.store_many([f"walrus {name}" for name in "abcd"])]
    assert len(mem.recall("walrus")) == 4
    change = "mem.delete(ids[0]); mem.erase(ids[1]); mem.update(ids[2], 'walrus e')"
    run_python(OPEN + change, options=place.options, ids=ids)
    assert sorted(mem.recall("walrus")) == ["walrus d", "walrus e"]
    run_python(OPEN + "mem.forget(); mem.store('walrus f')", options=place.options)
    assert mem.recall("walrus") == ["walrus f"]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_parent_and_child_both_write_after_a_fork(place):
    code = """
import os
mem.store_many(["walrus one", "walrus two", "walrus three"])
mem.search("walrus")
child = os.fork()
name = "parent" if child else "child"
for n in range(5):
    mem.store(f"walrus {name} {n}")
    assert f"walrus {name} {n}" in mem.recall("walrus", 50)
if child:
    mem.close()
    assert os.waitpid(child, 0)[1] == 0
"""
    run_python(OPEN + code, options=place.options)
    assert place.client("ada").count() == 13


def test_one_async_client_serves_two_loops_and_sync_calls_work_inside(place):
    mem = AsyncClient(user_id="ada", **place.options)

    async def write():
        await asyncio.gather(*(mem.store(f"walrus {n}") for n in range(5)))
        await mem.for_user("bob").store("kettle")
        place.client("ada").store("walrus 5")

    async def read():
        async with mem:
            return await mem.count(), [memory async for memory in mem.list()]

    asyncio.run(write())
    count, listed = asyncio.run(read())
    assert count == len(listed) == 6


def test_the_async_client_has_every_method():
    public = {name for name in vars(Client) if not name.startswith("_")}
    assert public == {name for name in vars(AsyncClient) if not name.startswith("_")}


async def test_the_loop_runs_while_a_call_waits():
    loop_ran = threading.Event()

    class Waiting(HashingEmbedder):
        def embed(self, texts):
            assert loop_ran.wait(30)
            return super().embed(texts)

    mem = AsyncClient(backend=":memory:", embedder=Waiting())
    asyncio.get_running_loop().call_later(0.05, loop_ran.set)
    assert (await mem.store("walrus")).content == "walrus"


@pytest.mark.skipif(not os.path.isdir("/proc/self/fd"), reason="needs /proc")
def test_500_clients_leave_no_threads_files_or_connections(sqlite_place):
    code = """
        import os, sys
        from memory_adapters import Client
        def use(n):
            with Client(user_id=f"u{n % 7}", **options) as mem:
                mem.store("walrus") if n % 25 == 0 else mem.recall("walrus")
            return len(os.listdir("/proc/self/fd")), len(os.listdir("/proc/self/task"))
        sockets = []
        sys.addaudithook(lambda event, _: event.startswith("socket.") and sockets.append(event))
        print(len({use(n) for n in range(500)}), sockets)
    """
    sqlite_place.client().store("The model is cached before the count starts")
    assert run_python(code, options=sqlite_place.options).strip() == "1 []"


def test_clients_of_one_file_share_an_engine_however_they_name_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ["m.db", tmp_path / "m.db", "sqlite:///m.db", f"sqlite:///{tmp_path}/m.db"]
    backends = [scope_of(Client(backend=name)).connection for name in names]
    assert len({(id(link.backend.engine), id(link.backend.encoder)) for link in backends}) == 1


def test_each_database_in_memory_is_its_own():
    Client(backend=":memory:", embedder="none").store("walrus")
    assert Client(backend=":memory:").count() == 0


def test_a_closed_file_can_be_copied_and_swapped(tmp_path):
    path, backup = tmp_path / "m.db", tmp_path / "backup.db"

    def store_and_recall(text):
        with Client(backend=path, embedder="none") as mem:
            mem.store(text)
            return sorted(mem.recall("walrus"))

    store_and_recall("walrus one")
    shutil.copy(path, backup)
    store_and_recall("walrus two")
    shutil.copy(backup, path)
    assert store_and_recall("kettle") == ["walrus one"]
    path.unlink()
    gc.collect()
    assert store_and_recall("walrus three") == ["walrus three"]

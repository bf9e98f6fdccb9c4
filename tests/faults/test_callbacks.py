"""An embedder or a `progress` runs inside a reindex's transaction, and may do anything."""

import sqlite3

import pytest

from memory_adapters import reindex
from tests.support.embedders import HashingEmbedder
from tests.support.processes import run_python


@pytest.mark.parametrize("kind", [ValueError, KeyError, sqlite3.DatabaseError, KeyboardInterrupt])
def test_the_error_of_a_progress_comes_out_as_it_is(database_place, kind):
    mem, error = database_place.client(embedder="none"), kind("stop")
    mem.store("bees")

    def progress(done, total):
        raise error

    with pytest.raises(kind) as raised:
        reindex(database_place.backend, HashingEmbedder(), progress=progress)
    assert raised.value is error
    mem.store("The embedder is still the old one")


def test_an_embedder_may_fork(database_place):
    code = """
        import os, sys, threading
        from concurrent.futures import ThreadPoolExecutor
        from memory_adapters import BackendUnavailable, Client, reindex
        from memory_adapters.engine.storage import guards
        from tests.support.embedders import HashingEmbedder

        guards._MAX_WAIT_SECONDS = None  # A fork that waited would never happen.
        mem = Client(backend=backend, embedder="none")
        mem.store("bees")

        def fork(leave):
            if child := os.fork():
                return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            try:
                mem.count()
            except BackendUnavailable as error:
                leave(7 if "forked during" in str(error) else 1)
            os._exit(2)

        class Forking(HashingEmbedder):
            def embed(self, texts):
                with ThreadPoolExecutor() as threads:
                    print(threads.submit(fork, os._exit).result(), fork(sys.exit), flush=True)
                return super().embed(texts)

        print(reindex(backend, Forking()))
        print(Client(backend=backend, embedder=HashingEmbedder()).recall("bees"))
    """
    assert run_python(code, backend=database_place.backend) == "7 7\n1\n['bees']\n"

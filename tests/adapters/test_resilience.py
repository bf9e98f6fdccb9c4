"""Memory that is slow or down does not take the agent with it, and shows what it does."""

import asyncio
import logging
import multiprocessing
import pickle
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest

from memory_adapters import (
    AgentMemory,
    AsyncClient,
    BackendUnavailable,
    Client,
    InvalidInput,
    Unsupported,
)
from memory_adapters.adapter import health
from memory_adapters.engine.embedding import encoders, onnx_encoder
from tests.adapters.word_backend import WordBackend
from tests.support.scripted_http import scripted_http

FACT, QUESTION = "My locker code is 4471.", "What is my locker code?"


@contextmanager
def hung_server():
    release = threading.Event()
    with scripted_http(lambda _: release.wait() and (400, {})) as (url, received):
        try:
            yield url, received
        finally:
            release.set()


@contextmanager
def locked(place):
    with closing(sqlite3.connect(place.backend)) as connection:
        connection.execute("BEGIN IMMEDIATE")
        yield


class GatedBackend(WordBackend):
    def __init__(self):
        super().__init__()
        self.entered, self.gate = threading.Event(), threading.Event()

    def add(self, memories):
        self.entered.set()
        self.gate.wait()
        return super().add(memories)


@pytest.mark.parametrize("keyword", ["backend", "base_url"])
def test_a_hung_server_holds_a_call_no_longer_than_its_timeout(keyword):
    with hung_server() as (url, _):
        options = {keyword: url, "api_key": "key", "timeout": 0.05}
        client, memory = Client(**options), AgentMemory(**options)
        for call in (client.store, client.recall, client.context, memory.context, memory.save):
            with pytest.raises(BackendUnavailable, match="timed out"):
                call(FACT)


def test_a_save_that_timed_out_is_reported_and_a_retry_adds_no_copy(sqlite_place, caplog):
    client = sqlite_place.client()
    memory = AgentMemory(client=client, timeout=0.1, on_error="warn")
    with locked(sqlite_place):
        memory.save(FACT, session="s")
    assert "may or may not still take effect" in caplog.text
    AgentMemory(client=client).save(FACT, session="s")
    client._scope.settle_writes()
    assert client.count() == 1


def test_loading_the_model_does_not_count(sqlite_place, monkeypatch):
    load = onnx_encoder._LoadedModel
    monkeypatch.setattr(encoders, "_models", {})
    monkeypatch.setattr(onnx_encoder, "_LoadedModel", lambda files: time.sleep(2.1) or load(files))
    assert sqlite_place.client(timeout=2).store(FACT).content == FACT


def test_a_backend_that_keeps_failing_is_passed_by_and_then_tried_again(monkeypatch, caplog):
    backend, now = WordBackend(), time.monotonic
    memory = AgentMemory(backend=backend, on_error="warn")
    memory.save(FACT)
    backend.is_down = True
    assert [memory.for_user(user).context(QUESTION) for user in "abc"] == ["", "", ""]
    backend.is_down = False
    assert memory.context(QUESTION) == ""
    assert "passed by" in caplog.text
    monkeypatch.setattr(time, "monotonic", lambda: now() + health.FIRST_PAUSE_SECONDS)
    assert ["4471" in memory.context(QUESTION) for _ in range(2)] == [True, True]


def test_a_database_that_is_down_at_the_start_is_used_once_it_is_up(tmp_path, caplog):
    blocker = tmp_path / "volume"
    blocker.write_text("A file stands where the folder should be.")
    with pytest.raises(BackendUnavailable):
        AgentMemory(backend=blocker / "memory.db")
    memory = AgentMemory(backend=blocker / "memory.db", on_error="warn", ttl=600)
    assert memory.context(QUESTION) == ""
    assert "could not be opened yet" in caplog.text
    blocker.unlink()
    memory.save(FACT)
    assert "4471" in memory.context(QUESTION)


def test_wrong_settings_are_refused_even_under_warn(sqlite_place):
    sqlite_place.client().store(FACT)
    with pytest.raises(InvalidInput, match="embedder"):
        AgentMemory(embedder="none", on_error="warn", **sqlite_place.options)
    for make in (Client, AgentMemory):
        with pytest.raises(InvalidInput, match="timeout"):
            make(timeout=0)


async def test_stores_that_wait_on_a_lock_hold_up_no_read_and_no_other_thread(sqlite_place):
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
    client = AsyncClient(**sqlite_place.options)
    memory = AgentMemory(client=client, timeout=60)
    await client.store(FACT)
    with locked(sqlite_place):
        stores = asyncio.gather(*(client.store(f"Note {n}.") for n in range(70)))
        await asyncio.sleep(0)
        assert await asyncio.to_thread(int, "1") == 1
        assert "4471" in await memory.acontext(QUESTION)
        assert await client.count() == 1
        assert not stores.done()
    await stores


@pytest.mark.parametrize("ending", ["cancelled", "timed out"])
async def test_a_store_that_was_given_up_on_never_lands_after_a_later_forget(ending):
    backend = GatedBackend()
    store = asyncio.create_task(AsyncClient(backend=backend, timeout=0.2).store(FACT))
    await asyncio.to_thread(backend.entered.wait)
    if ending == "cancelled":
        store.cancel()
    with pytest.raises((asyncio.CancelledError, BackendUnavailable)):
        await store
    forget = asyncio.create_task(AsyncClient(backend=backend).forget())
    assert not (await asyncio.wait([forget], timeout=0.3))[0]
    backend.gate.set()
    await forget
    assert backend.texts == []


def test_logs_and_spans_have_counts_ids_and_tokens_and_no_text(sqlite_place, monkeypatch, caplog):
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

    assert health._tracer() is not None
    monkeypatch.delenv("OTEL_SDK_DISABLED")
    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(health, "_tracer", lambda: provider.get_tracer("test"))
    caplog.set_level(logging.DEBUG, "memory_adapters")
    memory = AgentMemory(**sqlite_place.options)
    memory.save(FACT)
    memory.context(QUESTION)
    with pytest.raises(ValueError, match="locker"):
        AgentMemory(save_filter=lambda text, _: int(text), client=memory.client).save(QUESTION)
    save, recall, failure = spans = exporter.get_finished_spans()
    (stored,) = memory.client.list()
    assert (save.name, recall.name) == ("memory.save", "memory.recall")
    assert save.attributes["memory.ids"] == recall.attributes["memory.ids"] == (stored.id,)
    assert recall.attributes["memory.tokens"] > 0
    assert not failure.status.is_ok
    assert caplog.text.count(stored.id) == 2
    assert "locker" not in caplog.text + "".join(span.to_json() for span in spans)


def test_a_client_and_an_adapter_work_in_a_spawned_process(place):
    client = place.client("ada")
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        pool.apply(client.store, [FACT])
        assert "4471" in pool.apply(AgentMemory(client=client, tz="UTC").context, [QUESTION])
    assert client.count() == 1


def test_a_database_in_memory_cannot_be_pickled():
    with pytest.raises(Unsupported, match="in memory"):
        pickle.dumps(Client(backend=":memory:"))

"""Embedders that people already have: frameworks' objects and OpenAI-compatible endpoints."""

import json
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import pytest
from click.testing import CliRunner
from langchain_core.embeddings import DeterministicFakeEmbedding, Embeddings
from llama_index.core.embeddings import BaseEmbedding

from memory_adapters import BackendUnavailable, Client, InvalidInput
from memory_adapters.backends import embedders
from memory_adapters.backends.embedders import choose_encoder
from memory_adapters.cli import main
from tests.support.embedders import HashingEmbedder
from tests.support.scripted_http import scripted_http

KEY = "sk-kept-out-of-files"
embed = HashingEmbedder().embed


def as_query(text):
    """Only the query's own method knows that a tusker is a walrus."""
    return embed([text.replace("tusker", "walrus")])[0]


class Own(HashingEmbedder):
    embed_query = staticmethod(as_query)


class ForLangChain(Embeddings):
    embed_query = staticmethod(as_query)

    def __init__(self, model):
        self.model, self.api_key = model, KEY

    def embed_documents(self, texts):
        return embed(texts)


class ForLlamaIndex(BaseEmbedding):
    def _get_text_embedding(self, text):
        return embed([text])[0]

    def _get_query_embedding(self, query):
        return as_query(query)

    async def _aget_query_embedding(self, query):
        return as_query(query)


@pytest.mark.parametrize("make", [Own, ForLangChain, lambda name: ForLlamaIndex(model_name=name)])
def test_an_object_embeds_queries_its_own_way_and_is_known_by_its_model(sqlite_place, make):
    mem = sqlite_place.client(embedder=make("small"))
    mem.store_many(["kettle", "walrus", "violin"])
    assert (
        sqlite_place.client(embedder=make("small")).search("tusker")[0].memory.content == "walrus"
    )
    with pytest.raises(InvalidInput, match=r"small'.*large'.*reindex"):
        sqlite_place.client(embedder=make("large")).store("otter")


def test_an_object_that_names_no_model_is_known_by_its_class_and_width(sqlite_place):
    sqlite_place.client(embedder=DeterministicFakeEmbedding(size=16)).store("walrus")
    with pytest.raises(InvalidInput, match=r"'DeterministicFakeEmbedding' \(16 dim"):
        sqlite_place.client(embedder=DeterministicFakeEmbedding(size=32)).store("otter")


@pytest.mark.parametrize("embedder", [object(), "http://ada:secret@127.0.0.1/v1", "m@http://"])
def test_what_is_no_embedder_is_refused(embedder):
    with pytest.raises(InvalidInput, match="URL") as raised:
        Client(backend=":memory:", embedder=embedder)
    assert "secret" not in str(raised.value)


def answer(request):
    vectors = embed([text.replace("tusker", "walrus") for text in request.json["input"]])
    return 200, {"data": [{"index": n, "embedding": v} for n, v in enumerate(vectors)][::-1]}


def test_an_endpoint_gets_batches_and_its_key_and_address_are_not_stored(tmp_path, monkeypatch):
    monkeypatch.setenv("MEMORY_ADAPTERS_EMBEDDER_API_KEY", KEY)
    with scripted_http((503, {}), answer) as (url, received):
        mem = Client(backend=tmp_path / "m.db", embedder=f"@org/small:v2@{url}/v1")
        mem.store_many(["walrus", *(f"kettle {n}" for n in range(39))])
        assert mem.search("tusker")[0].memory.content == "walrus"
    assert [len(each.json["input"]) for each in received[:3]] == [32, 32, 8]
    assert {(r.path, r.json["model"], r.headers["Authorization"]) for r in received} == {
        ("/v1/embeddings", "@org/small:v2", f"Bearer {KEY}")
    }
    stored = b"".join(map(Path.read_bytes, tmp_path.glob("m.db*")))
    assert b"small:v2" in stored and KEY.encode() not in stored and b"127.0.0.1" not in stored


def test_an_endpoint_can_be_named_on_the_command_line_and_in_the_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    path = str(tmp_path / "m.db")
    with Client(backend=path, embedder="none") as mem:
        mem.store("walrus")
    with scripted_http(answer) as (url, received):
        arguments = ["reindex", "--backend", path, "--embedder", f"small@{url}/v1"]
        assert CliRunner().invoke(main, arguments).exit_code == 0
        monkeypatch.setenv("MEMORY_ADAPTERS_EMBEDDER", f"small@{url}/v1/embeddings")
        assert Client(backend=path).search("tusker")[0].memory.content == "walrus"
    assert {(r.path, r.headers.get("Authorization")) for r in received} == {
        ("/v1/embeddings", None)
    }


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((401, {"error": KEY}), "HTTP 401"),
        ((404, {"error": "no such model"}), "no such model"),
        ((200, b"<html>"), "wrong shape"),
        ((200, {"data": []}), "wrong shape"),
    ],
)
def test_a_failing_endpoint_is_our_error_and_stores_nothing(reply, message, monkeypatch):
    monkeypatch.setenv("MEMORY_ADAPTERS_EMBEDDER_API_KEY", KEY)
    with scripted_http(reply) as (url, _):
        mem = Client(backend=":memory:", embedder=f"small@{url}/v1")
        with pytest.raises(BackendUnavailable, match=message) as raised:
            mem.store("walrus")
    assert (mem.count(), KEY in str(raised.value)) == (0, False)


def test_a_silent_endpoint_times_out(monkeypatch):
    monkeypatch.setattr(embedders, "_REQUEST_SECONDS", 0.2)
    over = threading.Event()
    with scripted_http(lambda request: over.wait(30) and None) as (url, _):
        with pytest.raises(BackendUnavailable, match="in time"):
            choose_encoder(f"small@{url}/v1").encode(["walrus"])
        over.set()


def test_neither_a_database_nor_an_export_can_name_an_endpoint(tmp_path):
    path, export, copy = (str(tmp_path / name) for name in ("m.db", "m.jsonl", "copy.db"))
    with Client(backend=path, embedder="none") as mem:
        mem.store("walrus")
    run = CliRunner().invoke
    assert run(main, ["export", "--backend", path, export]).exit_code == 0
    with scripted_http(answer) as (url, received):
        with closing(sqlite3.connect(path)) as database, database:
            setting = json.dumps([f"small@{url}/v1", 64, True])
            database.execute("UPDATE settings SET value = ? WHERE name = 'embedder'", [setting])
        with pytest.raises(InvalidInput):
            Client(backend=path).search("walrus")
        header, rest = Path(export).read_text().split("\n", 1)
        header = json.dumps(json.loads(header) | {"embedder": f"small@{url}/v1"})
        Path(export).write_text(f"{header}\n{rest}")
        assert run(main, ["import", "--backend", copy, export]).exit_code == 0
        assert Client(backend=copy).recall("walrus") == ["walrus"]
    assert received == []

import shutil

import pytest

from memory_adapters import BackendUnavailable, Client, InvalidInput, reindex
from memory_adapters.engine.embedding.model_files import DEFAULT_MODEL, files_from_hub
from tests.support.embedders import HashingEmbedder
from tests.support.processes import run_python


@pytest.mark.parametrize("other", [HashingEmbedder("second"), HashingEmbedder("first", 32), None])
def test_another_embedder_is_an_error_that_names_both(database_place, other):
    database_place.client(embedder=HashingEmbedder("first")).store("walrus")
    name = other.name if other else DEFAULT_MODEL
    for call in (Client.store, Client.search):
        with pytest.raises(InvalidInput, match=f"'first'.*'{name}'.*reindex"):
            call(database_place.client(embedder=other), "walrus")


def test_reindex_keeps_everything_and_stops_old_clients(database_place):
    old = database_place.client("ada", embedder="none")
    home = old.store("I live in Tartu", key="home", at="2020-01-01", metadata={"a": 1})
    old.store("My puppy is scared of thunder", key="home")
    old.delete(old.store("deleted"))
    before = old.history(home.id), list(old.list(deleted=True))
    assert old.recall("dog afraid during storms") == []

    assert reindex(database_place.backend, DEFAULT_MODEL) == 3
    new = database_place.client("ada")
    assert (new.history(home.id), list(new.list(deleted=True))) == before
    assert new.recall("dog afraid during storms") == ["My puppy is scared of thunder"]
    for call in (old.store, old.search):
        with pytest.raises(InvalidInput, match="reindex"):
            call("walrus")


def test_a_database_opens_with_its_own_embedder_by_default(sqlite_place):
    sqlite_place.client(embedder="none").store("walrus")
    assert sqlite_place.client().recall("walrus") == ["walrus"]


class FailsLater(HashingEmbedder):
    def embed(self, texts):
        if any("poison" in text for text in texts):
            raise RuntimeError("out of memory")
        return super().embed(texts)


def test_a_failing_embedder_changes_nothing(database_place):
    mem = database_place.client(embedder=FailsLater())
    mem.store("walrus", key="k")
    with pytest.raises(BackendUnavailable, match="out of memory"):
        mem.store_many([{"content": "new", "key": "k"}, *["filler"] * 1500, "poison"])
    assert [memory.content for memory in mem.list()] == ["walrus"]


def test_a_failed_reindex_changes_nothing(database_place):
    mem = database_place.client(embedder="none")
    mem.store_many([*["filler"] * 300, "poison"])
    with pytest.raises(BackendUnavailable):
        reindex(database_place.backend, FailsLater())
    assert (mem.count(), mem.recall("poison")) == (301, ["poison"])


@pytest.mark.parametrize("vectors", [[], [[]], [[1.0], [2.0]], [[float("nan")]], ["ab"], [1.0]])
def test_malformed_vectors_are_refused(vectors):
    embedder = HashingEmbedder()
    embedder.embed = lambda texts: vectors
    with pytest.raises(InvalidInput, match="one vector of finite numbers"):
        Client(backend=":memory:", embedder=embedder).store("walrus")


def test_the_default_model_in_a_folder_is_the_same_embedder(sqlite_place, tmp_path):
    files, folder = files_from_hub(DEFAULT_MODEL), tmp_path / "model"
    folder.mkdir()
    with pytest.raises(InvalidInput, match=r"tokenizer\.json"):
        sqlite_place.client(embedder=folder)
    for file in (files.graph, files.tokenizer):
        shutil.copy(file, folder)
    sqlite_place.client().store("My puppy is scared of thunder")
    assert sqlite_place.client(embedder=folder).recall("dog afraid during storms")


def test_offline_with_no_model_names_the_ways_on_and_they_work(sqlite_place, tmp_path):
    code = """
        from memory_adapters import BackendUnavailable, Client
        try:
            Client(**options).store("walrus")
        except BackendUnavailable as error:
            print(error)
        print(Client(**options, embedder="none").store("walrus").version)
    """
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")}
    error, version = run_python(code, env=offline, options=sqlite_place.options).splitlines()
    assert all(way in error for way in (DEFAULT_MODEL, "network", "embedder=FOLDER", "'none'"))
    assert version == "1"


def test_import_is_light_and_telemetry_is_off_before_onnxruntime_loads():
    code = """
        import os, sys
        del os.environ["ORT_DISABLE_TELEMETRY"]
        import memory_adapters
        print({"numpy", "onnxruntime", "langchain_core", "fastapi", "requests"} & set(sys.modules))
        def watch(event, arguments):
            if event == "import" and arguments[0] == "onnxruntime":
                print(os.environ.get("ORT_DISABLE_TELEMETRY"))
        sys.addaudithook(watch)
        memory_adapters.Client(backend=":memory:").store("walrus")
    """
    assert run_python(code).split() == ["set()", "1"]

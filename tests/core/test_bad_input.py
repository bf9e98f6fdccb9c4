import sqlite3
from contextlib import closing
from datetime import datetime

import pytest

from memory_adapters import Client, InvalidInput, Unsupported
from memory_adapters.core import limits


def nested(depth):
    value = {}
    for _ in range(depth - 1):
        value = {"a": value}
    return value


def circular():
    value = {}
    value["a"] = value
    return value


STORES = {
    "empty": ({"content": ""}, "content is empty"),
    "blank": ({"content": " \n"}, "content is empty"),
    "none": ({"content": None}, "content must be text"),
    "bytes": ({"content": b"a"}, "not bytes"),
    "surrogate": ({"content": "ok \ud83e"}, "surrogate"),
    "long": ({"content": "a" * (limits.MAX_TEXT_CHARS + 1)}, "2,000,000 characters"),
    "date": ({"at": "03/04/2024"}, "at is not an ISO date"),
    "date type": ({"at": 1700000000}, "at must be"),
    "date range": ({"at": "0001-01-01T00:00+02:00"}, "years 1 to 9999"),
    "speaker": ({"speaker": 7}, "speaker must be text"),
    "key": ({"key": ""}, "key is empty"),
    "importance": ({"importance": 2}, "importance must be from 0 to 1"),
    "importance nan": ({"importance": float("nan")}, "importance"),
    "ttl": ({"ttl": 0}, "ttl must be more than 0"),
    "ttl type": ({"ttl": "1h"}, "ttl must be seconds"),
    "ttl range": ({"ttl": float("inf")}, "year 9999"),
    "metadata type": ({"metadata": [1]}, "metadata must be a dict"),
    "metadata value": ({"metadata": {"a": datetime(2020, 1, 1)}}, "not datetime"),
    "metadata name": ({"metadata": {1: 1}}, "A name in metadata"),
    "metadata nan": ({"metadata": {"a": float("nan")}}, "JSON cannot"),
    "metadata surrogate": ({"metadata": {"a": "\ud83e"}}, "surrogate"),
    "metadata size": ({"metadata": {"a": "é" * 600_000}}, "1,000,000 bytes"),
    "metadata depth": ({"metadata": nested(33)}, "32 levels"),
    "metadata ring": ({"metadata": circular()}, "32 levels"),
}


@pytest.fixture
def mem():
    """These checks run in the client, before any backend."""
    client = Client(backend=":memory:", embedder="none")
    memory = client.store("untouched")
    yield client
    assert list(client.list()) == [memory]


@pytest.mark.parametrize("case", STORES)
def test_a_bad_store_names_its_cause(mem, case):
    arguments, cause = STORES[case]
    arguments = {"content": "text"} | arguments
    with pytest.raises(InvalidInput, match=cause):
        mem.store(**arguments)
    with pytest.raises(InvalidInput, match=rf"items\[1\].*{cause}"):
        mem.store_many(["fine", arguments])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"query": " "}, "query is empty"),
        ({"query": None}, "query must be text"),
        ({"top_k": 0}, "top_k"),
        ({"top_k": True}, "top_k"),
        ({"top_k": 10_001}, "10,000"),
        ({"where": {"a": {"$like": "x"}}}, r"\$like"),
        ({"where": {"$or": []}}, r"\$or"),
        ({"where": {"a": {"$gt": 1, "b": 2}}}, "'b'"),
        ({"where": {"a": {"$in": "xy"}}}, "must be a list"),
        ({"where": {"a": {"$gt": None}}}, "a number or text"),
        ({"since": "soon"}, "since"),
        ({"min_confidence": -1}, "min_confidence"),
        ({"wehre": {}}, "wehre"),
    ],
)
def test_a_bad_search_names_its_cause(mem, arguments, cause):
    for search in (mem.search, mem.recall):
        with pytest.raises(InvalidInput, match=cause):
            search(**{"query": "text"} | arguments)


@pytest.mark.parametrize(
    "call",
    [
        lambda mem: mem.store_many("one text"),
        lambda mem: mem.store_many({"content": "a"}),
        lambda mem: mem.store_many([7]),
        lambda mem: mem.store_many(iter(lambda: "endless", None)),
        lambda mem: mem.list(where={"a": {"$like": 1}}),
        lambda mem: mem.delete(None),
        lambda mem: mem.get(7),
        lambda mem: mem.update(next(mem.list()), ""),
        lambda mem: mem.forget(children="no", user_id="a"),
        lambda mem: mem.context("text", max_tokens=0),
        lambda mem: Client(backend=7),
        lambda mem: Client(backend=""),
        lambda mem: Client(backend="redis://host"),
        lambda mem: Client(namespace=()),
        lambda mem: Client(user_id="a", namespace="b"),
        lambda mem: Client(also=[""]),
        lambda mem: Client(embedder=7),
        lambda mem: Client(embedder="./no/such/folder"),
    ],
)
def test_other_bad_calls(mem, call):
    with pytest.raises(InvalidInput):
        call(mem)


def test_the_deepest_metadata_comes_back(place):
    mem = place.client("ada")
    metadata = nested(32) | {"big": 2**70, "ratio": 1.0, "text": "[1, 2]"}
    assert repr(mem.get(mem.store("a", metadata=metadata).id).metadata) == repr(metadata)


def test_a_closed_client_says_so_and_its_copies_live_on(sqlite_place):
    with sqlite_place.client("ada") as mem:
        bob = mem.for_user("bob")
    with pytest.raises(InvalidInput, match="closed"):
        mem.count()
    assert bob.count() == 0


def _foreign_database(path):
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("CREATE TABLE accounts (name)")


def _newer_database(path):
    Client(backend=path).close()
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA user_version = 99")


@pytest.mark.parametrize(
    ("make", "error", "cause"),
    [
        (lambda path: path.write_text("My shopping list\n" * 99), InvalidInput, "not a memory_ad"),
        (lambda path: path.write_text("x"), InvalidInput, "not a memory_adapters"),
        (_foreign_database, InvalidInput, "not a memory_adapters"),
        (_newer_database, Unsupported, "format version 99"),
    ],
)
def test_a_file_that_we_cannot_use_is_left_untouched(tmp_path, make, error, cause):
    path = tmp_path / "file.db"
    make(path)
    before = path.read_bytes()
    with pytest.raises(error, match=cause):
        Client(backend=path)
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (before, [path])


def test_a_folder_is_not_a_database(tmp_path):
    with pytest.raises(InvalidInput, match="is a folder"):
        Client(backend=tmp_path)

import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from langgraph.store.base import GetOp, InvalidNamespaceError, ListNamespacesOp, PutOp, SearchOp
from langgraph.store.memory import InMemoryStore
from langgraph.store.sqlite import SqliteStore

from memory_adapters import InvalidInput, NotAuthorized, Unsupported
from memory_adapters.client.client import scope_of
from memory_adapters.core.records import Filter
from memory_adapters.engine.storage.sqlite import SqliteDatabase
from memory_adapters.langgraph import BecomerStore
from memory_adapters.transfer import export_memories, import_memories
from tests.support.embedders import HashingEmbedder
from tests.support.graphs import REPLAYS_IN_ORDER
from tests.support.release import run_release

NS = ("notes",)


@pytest.fixture
def store(place):
    return BecomerStore(**place.options, user_id="ada")


def keys(found):
    return [item.key for item in found]


def expiries(store):
    memories = scope_of(store.client).compartment("store", "a test").each(Filter())
    return {memory.metadata["key"]: memory.expires_at for memory in memories}


def test_any_json_value_under_any_key_comes_back(store):
    values = {
        "": {},
        " ": {"": " ", "n": None},
        "a.b\0": {"text": "ab\0cd", "$eq": [1.5, True, {"x": "[1, 2]"}], "key": "k", "format": 9},
        "京" * 5_000: {"n": 1},
        "twin": {"n": 1},
    }
    store.batch(PutOp(NS, key, value) for key, value in values.items())
    assert {key: store.get(NS, key).value for key in values} == values
    assert {item.key: item.value for item in store.search(NS, query="anything")} == values
    assert store.get(NS, "twin").namespace == NS
    store.delete(NS, "twin")
    store.delete(NS, "never there")
    assert (store.get(NS, "twin"), len(store.search(NS))) == (None, 4)


def test_a_put_replaces_the_value_and_keeps_the_time_of_creation(store):
    value = {"tags": ["a"], "old": 1}
    store.put(NS, "k", value)
    value["tags"].append("b")
    store.get(NS, "k").value["tags"].append("c")
    first = store.get(NS, "k")
    assert first.value == {"tags": ["a"], "old": 1}
    store.put(NS, "k", {"new": 2})
    second = store.get(NS, "k")
    assert second.value == {"new": 2}
    assert second.created_at == first.created_at == first.updated_at < second.updated_at
    assert second.updated_at <= datetime.now(UTC)


def test_prefixes_are_whole_segments_and_users_share_nothing(store):
    for namespace in [("shop", "north"), ("shop", "northgate"), ("shop", "north", "a"), ("*",)]:
        store.put(namespace, "/".join(namespace), {"text": "apples"})
    bob = store.for_user("bob")
    for query in (None, "apples"):
        found = store.search(("shop", "north"), query=query)
        assert sorted(keys(found)) == ["shop/north", "shop/north/a"]
        assert keys(store.search(("*",), query=query)) == ["*"]
        assert len(store.search((), query=query)) == 4
        assert bob.search((), query=query) == []
    assert (bob.get(("*",), "*"), bob.list_namespaces()) == (None, [])
    assert (store.client.recall("apples"), store.client.count()) == ([], 0)
    bob.client.alias("ada")
    assert len(bob.search((), query="apples")) == 4
    bob.client.forget()
    assert bob.search(()) == store.search((), query="apples") == []


FILTERS = [
    ({"m": {"x": 1}}, "a"),
    ({"m": {"x": {"$gt": 1}}}, "b"),
    ({"m.x": 1}, "ac"),
    ({"m.x": 2}, "b"),
    ({"two words": "yes"}, "a"),
    ({"tags": {"$eq": ["p", "q"]}}, "a"),
    ({"tags": ["p"]}, "b"),
    ({"n": {"$gt": 5}}, "b"),
    ({"n": {"$gte": 5, "$lt": 30}}, "a"),
    ({"n": {"$lte": 30}, "m": {"y": 2}}, "a"),
    ({"word": {"$gt": "fig"}}, "b"),
    ({"n": {"$ne": 5}}, "bcd"),
    ({"n": None}, "d"),
    ({"flag": True}, "a"),
]


def test_filters_with_and_without_a_query(store):
    items = {
        "a": {"m": {"x": 1, "y": 2}, "two words": "yes", "tags": ["p", "q"], "n": 5, "flag": True},
        "b": {"m": {"x": 2}, "tags": ["p"], "n": 30, "word": "pear", "flag": 1},
        "c": {"m.x": 1, "m": {"x": 0}, "n": "many", "word": "apple"},
        "d": {},
    }
    store.batch(PutOp(NS, key, value) for key, value in items.items())
    for filter, expected in FILTERS:
        for query in (None, "fruit"):
            found = store.search(NS, filter=filter, query=query, limit=len(expected))
            assert sorted(keys(found)) == [*expected], (filter, query)


@pytest.mark.parametrize("query", [None, "item"])
@pytest.mark.parametrize("filter", [{"odd": 1}, {"m": {"odd": 1}}])
def test_pages_never_overlap(store, query, filter):
    store.batch(PutOp(NS, str(n), {"odd": n % 2, "m": {"odd": n % 2}}) for n in range(22))
    pages = [
        store.search(NS, query=query, filter=filter, limit=2, offset=n) for n in range(0, 14, 2)
    ]
    assert sorted(int(item.key) for page in pages for item in page) == [*range(1, 22, 2)]
    assert store.search(NS, query=query, limit=0) == []
    assert len(store.search(NS, query=query, limit=10**6)) == 22


def test_a_query_finds_by_meaning_among_what_is_indexed(store):
    store.put(NS, "food", {"text": "I love pizza and pasta"})
    store.put(NS, "job", {"a": [{"b": "I repair bicycles"}], "c": "dinner meal"}, index=["a[*].b"])
    store.put(NS, "hidden", {"text": "Italian dinner"})
    store.put(NS, "hidden", {"text": "Italian dinner"}, index=False)
    store.put(NS, "no such path", {"text": "Italian dinner"}, index=["title"])
    found = store.search(NS, query="Italian dinner")
    assert keys(found) == ["food", "job"]
    assert found[0].score > found[1].score
    assert keys(store.search(NS, query="bike mechanic", limit=1)) == ["job"]
    assert [item.score for item in store.search(NS, query=" ")] == [None] * 4


def test_namespaces_are_matched_cut_and_paged(store):
    names = [("a", "b", "c"), ("a", "b", "d"), ("a-z",), ("a", "x", "c"), ("b",), ("emptied",)]
    store.batch(PutOp(name, key, {}, index=False) for name in names for key in "12")
    store.batch(PutOp(("emptied",), key, None) for key in "12")
    store.get(("only", "read"), "k")
    listed = store.list_namespaces
    assert listed() == sorted(names[:5])
    assert listed(prefix=("a", "*"), suffix=("c",)) == [("a", "b", "c"), ("a", "x", "c")]
    assert listed(suffix=("b", "*")) == names[:2]
    assert listed(max_depth=2, offset=1, limit=2) == [("a", "x"), ("a-z",)]


async def test_a_batch_runs_in_order(store):
    results = await store.abatch(
        op
        for op in [
            GetOp(NS, "k"),
            PutOp(NS, "k", None),
            PutOp(NS, "k", {"n": 1}),
            GetOp(NS, "k"),
            SearchOp(NS),
            PutOp(NS, "k", {"n": 2}),
            PutOp(NS, "k", None),
            ListNamespacesOp(),
        ]
    )
    assert results[3].value == results[4][0].value == {"n": 1}
    assert results[:3] + results[5:] == [None] * 5 + [[]]


@pytest.mark.parametrize(
    ("op", "error"),
    [
        (PutOp(("a.b",), "k", {}), InvalidNamespaceError),
        (SearchOp(("",)), InvalidNamespaceError),
        (PutOp(NS, "k", {"when": datetime(2025, 1, 1)}), InvalidInput),
        (PutOp(NS, "k", {"text": "x" * 20_000_001}), InvalidInput),
        (PutOp(NS, "k", {}, ttl=0), InvalidInput),
        (PutOp(NS, "k", {}, ttl="5"), InvalidInput),
        (PutOp(NS, "k", {}, index="text"), InvalidInput),
        (SearchOp(NS, {"n": {"$in": [1]}}), ValueError),
        (SearchOp(NS, {"m": {"n": {"$regex": "a"}}}), ValueError),
        (SearchOp(NS, {"$or": []}), ValueError),
        (SearchOp(NS, limit=-1), InvalidInput),
        ("get", InvalidInput),
    ],
    ids=lambda _: "",
)
def test_a_bad_op_stops_the_batch_before_any_write(sqlite_place, op, error):
    store = BecomerStore(**sqlite_place.options, on_error="warn")
    with pytest.raises(error):
        store.batch([PutOp(NS, "good", {}), GetOp(NS, "good"), op])
    assert store.search(()) == []


def test_ttl_is_in_minutes_and_counts_from_the_last_access(store):
    store.put(NS, "k", {"text": "tea"}, ttl=10)
    start, updated = expiries(store)["k"], store.get(NS, "k", refresh_ttl=False).updated_at
    assert abs(start - updated - timedelta(minutes=10)) < timedelta(seconds=5)
    store.search(NS, refresh_ttl=False)
    store.search(NS, filter={"text": "coffee"})
    assert expiries(store)["k"] == start
    for read in (
        lambda: store.get(NS, "k"),
        lambda: store.search(NS)[0],
        lambda: store.search(NS, query="tea")[0],
    ):
        before = expiries(store)["k"]
        assert read().updated_at == updated
        assert expiries(store)["k"] > before
    store.put(NS, "k", {"text": "tea"}, ttl=None)
    assert expiries(store) == {"k": None}


def test_an_expired_item_is_gone_at_once(place):
    store = BecomerStore(**place.options, ttl=0.3)
    store.put(NS, "stays", {"text": "coffee"}, ttl=None)
    store.put(("brief",), "k", {"text": "tea"})
    store.search((), query="tea")
    time.sleep(0.4)
    assert store.get(("brief",), "k") is None
    assert keys(store.search((), query="tea", limit=1)) == keys(store.search(())) == ["stays"]
    assert store.list_namespaces() == [NS]


SEARCHES = [
    {},
    {"filter": {"m": {"n": 3}}},
    {"query": "tea"},
    {"query": "tea", "filter": {"m.n": 3}},
]


def fill(store, users):
    store.batch(
        PutOp(("memories", f"user{user}"), str(n), {"text": f"tea {n}", "m": {"n": n}})
        for n in range(5)
        for user in users
    )


def test_a_search_costs_the_same_however_many_other_users_there_are(sqlite_place, monkeypatch):
    steps, connect = [], SqliteDatabase._connect

    def counting(database):
        connection = connect(database)
        connection.set_progress_handler(lambda: steps.append(1), 1)
        return connection

    def cost():
        """In instructions of SQLite's virtual machine, so that rows scanned in vain count too."""
        prefix, costs = ("memories", "user3"), []
        for _ in range(2):  # The first round prepares the statements.
            steps.clear()
            assert [len(store.search(prefix, **each)) for each in SEARCHES] == [5, 1, 5, 1]
            assert store.list_namespaces(prefix=prefix) == [prefix]
            costs.append(len(steps))
        return costs[-1]

    monkeypatch.setattr(SqliteDatabase, "_connect", counting)
    store = BecomerStore(**sqlite_place.options, embedder=HashingEmbedder())
    fill(store, range(10))
    few = cost()
    fill(store, range(10, 300))
    assert 0 < cost() < few * 1.1


def test_namespaces_deeper_than_the_index_stay_apart(store):
    stem = tuple("abcdefghijklmnopqrst")
    names = [stem[:16], (*stem, "x"), (*stem, "x", "z"), (*stem, "y")]
    store.batch(PutOp(name, name[-1], {}) for name in names)
    assert keys(store.search((*stem, "x"))) == ["x", "z"]
    assert (len(store.search(stem[:16])), len(store.search(stem[:17], query="a"))) == (4, 3)
    assert store.list_namespaces(prefix=stem) == names[1:]


@pytest.mark.parametrize("embedder", [None, "none"])
def test_a_rare_word_is_found_among_similar_items(sqlite_place, embedder):
    store = BecomerStore(**sqlite_place.options, embedder=embedder)
    store.batch(PutOp(NS, str(n), {"text": f"Order AB-{n} was sent"}) for n in range(4100, 4140))
    assert keys(store.search(NS, query="Where is AB-4117?", limit=1)) == ["4117"]


@pytest.mark.skipif(not REPLAYS_IN_ORDER, reason="The release does not run on this LangGraph.")
def test_items_of_the_release_are_found_and_can_be_moved(database_place, tmp_path):
    run_release(
        """
        from memory_adapters.langgraph import BecomerStore
        for user, text in [("ada", "I keep bees"), ("web", "I play the oboe")]:
            store = BecomerStore(backend=backend, user_id=user)
            store.put(("memories", "é"), user, {"text": text, "m": {"n": 1}}, ttl=60)
            store.put(("other",), user, {}, index=False)
        """,
        backend=database_place.backend,
    )
    store = BecomerStore(**database_place.options, user_id="ada")
    (found,) = store.search(("memories", "é"), query="insects", filter={"m": {"n": 1}})
    assert found.value == {"text": "I keep bees", "m": {"n": 1}}
    store.client.alias("web")
    export_memories(store.client, tmp_path / "ada.jsonl")
    copy = store.for_user("copy")
    import_memories(copy.client, tmp_path / "ada.jsonl")
    store.client.forget()
    assert store.search(()) == []
    assert keys(copy.search(("memories",), query="music")) == ["web", "ada"]
    assert copy.list_namespaces() == [("memories", "é"), ("other",)]


def test_a_large_file_is_an_item_like_any_other(place, store, tmp_path):
    file = {"content": "A line of a log, with é.\n" * 130_000, "encoding": "utf-8"}
    store.put(("files",), "/big.log", file, index=["encoding"])
    export_memories(store.client, tmp_path / "ada.jsonl")
    import_memories(place.client("copy"), tmp_path / "ada.jsonl")
    (found,) = store.for_user("copy").search(("files",), filter={"encoding": "utf-8"})
    assert found.value == file
    with pytest.raises(InvalidInput, match="1,000,000"):
        store.client.store("A memory's metadata keeps its own limit.", metadata=file)


def test_one_person_is_erased_from_a_shared_store(sqlite_place, monkeypatch):
    monkeypatch.setattr("memory_adapters.langgraph.store._ITEMS_AT_ONCE", 2)
    store = BecomerStore(**sqlite_place.options)
    store.batch(PutOp(("memories", "ada", *"ab"[:n]), "k", {"text": "walrus"}) for n in range(3))
    store.put(("memories", "adam"), "k", {"text": "seal"})
    store.put(("memories", "ada"), "expired", {"text": "walrus"}, ttl=1e-9)
    for prefix in [(), "memories"]:
        with pytest.raises(InvalidInput):
            store.delete_namespace(prefix)
    assert (store.delete_namespace(("*", "ada")), store.delete_namespace(("memories", "ada"))) == (
        0,
        3,
    )
    assert store.list_namespaces() == [("memories", "adam")]
    files = Path(sqlite_place.backend).parent.glob("memory.db*")
    assert b"walrus" not in b"".join(map(Path.read_bytes, files))


@pytest.fixture(params=["memory", "sqlite"])
def other_store(request):
    with SqliteStore.from_conn_string(":memory:") as sqlite:
        yield InMemoryStore() if request.param == "memory" else sqlite


def test_items_are_copied_from_another_store(other_store, store):
    fill(other_store, [1, 12])
    assert store.copy_from(other_store, ("memories", "user1")) == 5
    theirs, ours = (each.get(("memories", "user1"), "3") for each in (other_store, store))
    assert (ours.value, ours.created_at) == (theirs.value, theirs.created_at.replace(tzinfo=UTC))
    store.put(("memories", "user1"), "3", {"text": "I have since taken up rowing"})
    assert store.copy_from(other_store) == 5
    assert keys(store.search((), query="boats", limit=1)) == ["3"]
    assert len(store.search((), limit=99)) == 10


def test_a_read_only_store_changes_nothing(sqlite_place):
    writer, reader = (BecomerStore(**sqlite_place.options, read_only=it) for it in (False, True))
    writer.put(NS, "k", {}, ttl=5)
    before = expiries(writer)
    assert reader.get(NS, "k") and reader.search(NS)
    for call in (reader.delete, lambda *_: reader.delete_namespace(NS)):
        with pytest.raises(NotAuthorized):
            call(NS, "k")
    assert expiries(writer) == before
    with pytest.raises(Unsupported, match="save_filter"):
        BecomerStore(**sqlite_place.options, save_filter=lambda text, speaker: text)

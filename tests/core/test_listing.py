from itertools import islice

import pytest

from memory_adapters.client.client import scope_of
from memory_adapters.core.records import Filter


@pytest.fixture
def words(place):
    return place.client("ada") if place.api_key else place.client("ada", embedder="none")


def test_pages_run_newest_first_and_give_each_memory_once(words):
    stored = words.store_many([str(number) for number in range(120)])
    words.update(stored[0], "still the first")
    records = scope_of(words).records("a test")
    first = records.page(("ada",), Filter(), False, 0, True)
    words.store("stored meanwhile")
    second = records.page(("ada",), Filter(), False, first.after, True)
    assert [each.id for each in first.memories + second.memories] == [m.id for m in stored[::-1]]
    assert second.after is None


def test_the_trace_runs_newest_first(words):
    for number in range(103):
        words.authorize(str(number), [])
    records = scope_of(words).records("a test")
    first = records.decisions([("ada",)], 0, True)
    second = records.decisions([("ada",)], first.after, True)
    actions = [int(each.action) for each in first.decisions + second.decisions]
    assert (actions, second.after) == (list(range(102, -1, -1)), None)


def test_namespaces_count_what_each_would_list(words):
    kept, deleted = words.store_many(["kept", "deleted"])
    words.update(kept, "revised")
    words.delete(deleted)
    bob, eve = words.for_user("bob"), words.for_user("eve")
    bob.delete(bob.store("all that bob has"))
    eve.erase(eve.store("all that eve had"))
    found = scope_of(words).records("a test").namespaces(())
    assert [(each.namespace, each.memories) for each in found] == [(("ada",), 1), (("bob",), 0)]


def test_a_listing_does_not_follow_its_readers_own_writes(sqlite_place):
    mem = sqlite_place.client(embedder="none")
    mem.store_many(["note"] * 600)
    for _ in range(150):
        mem.authorize("refund", [])
    assert len([mem.store("copy") for _ in islice(mem.list(), 700)]) == 600
    assert len([mem.authorize("refund", []) for _ in islice(mem.decisions(), 200)]) == 150

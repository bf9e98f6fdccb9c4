import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta

import pytest

from memory_adapters import InvalidInput, NotFound
from memory_adapters.client.client import scope_of
from memory_adapters.protocols.messages import Change
from tests.support.processes import run_python


def contents(memories):
    return [memory.content for memory in memories]


def test_equal_times_go_to_the_later_write(mem):
    items = [{"content": text, "key": "k", "at": "2025-01-01"} for text in ("one", "two", "three")]
    first, *_ = mem.store_many(items)
    assert (mem.count(), mem.get(first.id).content) == (1, "three")
    assert contents(mem.history(first.id)) == ["one", "two", "three"]


def test_as_of_gives_what_held_then(mem):
    for city, at in (("Porto", "2025-06-01"), ("Tartu", "2025-01-01"), ("Oslo", "2025-03-01")):
        mem.store(f"I live in {city}", key="home", at=at)
        mem.search("live")
    held = [mem.recall("Where do I live?", as_of=f"2025-0{month}-01") for month in (1, 2, 3, 7)]
    assert held == [[f"I live in {city}"] for city in ("Tartu", "Tartu", "Oslo", "Porto")]
    assert mem.recall("Where do I live?", as_of="2024-01-01") == []


def test_a_key_retried_while_it_runs_is_one_memory(mem):
    with ThreadPoolExecutor(6) as pool:
        stored = list(pool.map(lambda _: mem.store("No meat", key="diet"), range(6)))
    assert (len({memory.id for memory in stored}), mem.count()) == (1, 1)


def test_storing_under_a_deleted_key_brings_it_back_or_says_why_not(mem):
    memory = mem.store("tea", key="drink", at="2025-01-01")
    mem.delete(memory)
    with pytest.raises(InvalidInput, match="would stay hidden"):
        mem.store("milk", key="drink", at="2020-01-01")
    mem.store("coffee", key="drink")
    assert contents(mem.history(memory.id)) == ["tea", "coffee"]
    assert contents(mem.list()) == ["coffee"]


def test_new_text_is_dated_now_and_other_changes_keep_the_date(mem):
    memory = mem.store("old lantern", at="2020-01-01", ttl=3600)
    mem.search("lantern")
    tagged = mem.update(memory.id, metadata={"topic": "x"}, importance=0.9, ttl=None)
    assert (tagged.at, tagged.expires_at, tagged.importance) == (memory.at, None, 0.9)
    assert [hit.memory for hit in mem.search("lantern", where={"topic": "x"})] == [tagged]
    assert datetime.now(UTC) - mem.update(memory.id, "new kettle").at < timedelta(minutes=5)
    assert mem.recall("lantern", as_of="2021-01-01") == ["old lantern"]
    assert [each.version for each in mem.history(memory.id)] == [1, 2, 3]


def test_an_update_of_a_memory_dated_ahead_is_not_lost(mem):
    memory = mem.store("old", at="2090-01-01")
    assert mem.update(memory.id, "new") == mem.get(memory.id)
    assert mem.get(memory.id).content == "new"


def test_an_update_that_changes_nothing_adds_no_version(mem):
    memory = mem.store("same", metadata={"n": 1})
    assert mem.update(memory.id, "same", metadata={"n": 1}) == memory
    assert mem.update(memory.id, metadata={"n": True}).metadata["n"] is True


def test_a_deleted_memory_cannot_be_updated_or_found_in_the_past(mem):
    memory = mem.store("walrus one", key="k", at="2020-01-01")
    mem.store("walrus two", key="k")
    mem.delete(memory.id)
    assert mem.recall("walrus", as_of="2021-01-01") == []
    with pytest.raises(NotFound):
        mem.update(memory.id, "x")


def test_expiry_needs_no_sweep(mem):
    mem.store("The door code was changed last year")
    brief = mem.store("The door code is walrus", ttl=1, key="code", importance=1)
    kept = mem.store("The kettle is new", ttl=timedelta(hours=1))
    mem.search("door code")
    time.sleep(1.1)
    assert (mem.get(brief.id), mem.count(), mem.get(kept.id)) == (None, 2, kept)
    assert mem.recall("The door code is walrus", 1) == ["The door code was changed last year"]
    assert "walrus" not in mem.context("door code") + str(list(mem.list()))
    for call in (mem.history, mem.restore, lambda id: mem.update(id, ttl=None)):
        with pytest.raises(NotFound):
            call(brief.id)
    assert contents(mem.history(mem.store("A new code", key="code").id)) == ["A new code"]


def test_times_are_utc_on_a_host_in_any_zone(place):
    code = """
        from datetime import datetime
        from memory_adapters import Client
        mem = Client(user_id="ada", **options)
        mem.store("naive note", at=datetime(2025, 3, 9, 8))
        mem.store("zoned note", at="2025-03-09T08:00+02:00")
        print(mem.recall("note", since="2025-03-09T07:00"), end=" ")
        print(mem.recall("note", until="2025-03-09T06:00Z"))
    """
    printed = run_python(code, env={"TZ": "Pacific/Auckland"}, options=place.options)
    assert printed.strip() == "['naive note'] ['zoned note']"
    naive, zoned = place.client("ada").list()
    assert (naive.at, zoned.at.tzinfo) == (datetime(2025, 3, 9, 8, tzinfo=UTC), UTC)
    assert naive.at - zoned.at == timedelta(hours=2)


@pytest.mark.parametrize("at", [date(1, 1, 1), date(1969, 12, 31), datetime.max])
def test_far_dates_come_back(mem, at):
    memory = mem.store("walrus", at=at)
    assert [hit.memory for hit in mem.search("walrus")] == [memory]
    assert memory.at.date().isoformat() in mem.context("walrus")


def test_a_correction_keeps_the_date_and_is_found_by_its_new_words(mem):
    typo, _ = mem.store_many(
        {"content": text, "at": "2025-01-01"} for text in ("I keep beez", "I play chess")
    )
    assert mem.recall("beez", 1) == ["I keep beez"]
    scope, change = scope_of(mem), Change(content="I keep walruses", keeps_date=True)
    fixed = scope.records("a test").update(scope.namespace, typo.id, change)
    assert (fixed.at, mem.history(typo), mem.get(typo)) == (typo.at, [typo, fixed], fixed)
    for as_of in (None, "2025-02-01"):
        assert mem.recall("walruses", 1, as_of=as_of) == ["I keep walruses"]

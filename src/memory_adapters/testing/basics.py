"""Checks of `add`, `search` and `forget`."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime

from memory_adapters.errors import Unsupported
from memory_adapters.testing.check import Users, check, expect


@check("text")
def the_best_match_comes_first(users: Users) -> None:
    client = users("a")
    texts = ["The boiler was serviced in May", "Noor keeps bees on the roof", "The car is blue"]
    expect([memory.content for memory in client.store_many(texts)], texts)
    expect(client.recall("Noor keeps bees")[:1], [texts[1]])


@check("text")
def an_empty_namespace_gives_nothing(users: Users) -> None:
    expect(users("a").recall("anything"), [])


@check("text")
def top_k_bounds_the_hits(users: Users) -> None:
    client = users("a")
    client.store_many([f"garden note {number}" for number in range(8)])
    expect([len(client.recall("garden note", top_k)) for top_k in (1, 3, 20)], [1, 3, 8])


@check("text")
def text_comes_back_exactly(users: Users) -> None:
    client = users("a")
    texts = [
        " lantern\r\n\t'a' \"b\" %s \\ ",
        "lantern ab\0cd 年糕 🦉",
        "lantern " + "long " * 1000,
    ]
    client.store_many(texts)
    expect(sorted(client.recall("lantern", min_confidence=0)), sorted(texts))


@check("text")
def a_query_is_plain_text(users: Users) -> None:
    client = users("a")
    client.store("green tea")
    for odd in ["D:\\maps\\old/v2", '"unclosed', "AND NOT (", "col:*", "🦉", "\ud83e"]:
        expect(client.recall(f"green tea {odd}", min_confidence=0), ["green tea"])


@check("text")
def similar_names_stay_apart(users: Users) -> None:
    names = [("li_na",), ("li-na",), ("LI_NA",), ("li%",), ("li", "na"), ("li.na",), ("li",)]
    clients = {f"secret number {number}": users(*name) for number, name in enumerate(names)}
    for text, client in clients.items():
        client.store(text)
    for text, client in clients.items():
        expect(client.recall("secret number", 20), [text])


@check("text")
def also_reads_and_never_writes(users: Users) -> None:
    team, member = users("team"), users("member", also=("team",))
    team.store("The standup is at nine")
    member.store("My standup notes are late")
    expect(len(member.recall("standup")), 2)
    member.forget()
    expect(team.recall("standup"), ["The standup is at nine"])


@check("text")
def forget_takes_one_namespace_whole(users: Users) -> None:
    ada, others = users("ada"), [users("adam"), users("ada", "child")]
    for client in (ada, *others):
        client.store_many(["first walrus", "second walrus"])
    ada.forget()
    expect([len(client.recall("walrus")) for client in (ada, *others)], [0, 2, 2])
    ada.store("third walrus")
    expect(ada.recall("walrus"), ["third walrus"])


@check("text")
def writes_from_many_threads_are_all_kept(users: Users) -> None:
    client, texts = users("a"), [f"parcel {number}" for number in range(24)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(client.store, texts))
    expect(sorted(client.recall("parcel", 50)), sorted(texts))


@check("details")
def details_come_back(users: Users) -> None:
    client = users("a")
    metadata = {"list": "[1, 2]", "flag": True, "nested": {"ratio": 1.0, "none": None}}
    stored = client.store(
        "Noor keeps bees",
        speaker="Noor",
        session="s",
        at="2021-03-09T08:00+02:00",
        metadata=metadata,
    )
    found = client.search("Noor keeps bees")[0].memory
    expect(found, stored)
    expect((found.speaker, found.session, found.metadata), ("Noor", "s", metadata))
    expect(found.at, datetime(2021, 3, 9, 6, tzinfo=UTC))


@check("details")
def filters_apply_before_top_k_or_are_refused(users: Users) -> None:
    client = users("a")
    client.store_many([{"content": "annual report", "metadata": {"pages": 7}}] * 5)
    client.store("a longer report on other things", metadata={"pages": 200})
    with suppress(Unsupported):
        found = client.recall("annual report", 2, where={"pages": {"$gte": 25}}, min_confidence=0)
        expect(found, ["a longer report on other things"])

import pytest

from memory_adapters import Client

FACTS = [
    "I am allergic to walnuts",
    "My bicycle was stolen outside the library",
    "Invoice INV-2024-0193 is overdue",
    "Invoice INV-2024-0139 was paid",
    "我的猫叫年糕",
    "来週は京都へ出張します",
    "We met at Café Müller",
]


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("Which nuts can't I eat?", 0),
        ("someone took my bike", 1),
        ("INV-2024-0193", 2),
        ("inv-2024-0139", 3),
        ("年糕", 4),
        ("京都", 5),
        ("cafe muller", 6),
    ],
)
def test_paraphrases_ids_and_other_scripts_are_found(mem, query, found):
    mem.store_many(FACTS)
    assert mem.recall(query)[:1] == [FACTS[found]]


def test_words_alone_need_no_model():
    mem = Client(backend=":memory:", embedder="none")
    mem.store_many(FACTS)
    assert [mem.recall(query) for query in ("bicycles", "京都", "volcano")] == [
        [FACTS[1]],
        [FACTS[5]],
        [],
    ]


def test_reports_with_one_letterhead_are_found_by_their_endings(mem):
    letterhead = "Northgate Surveyors Ltd, 14 Mill Lane, registered in England. " * 5
    reports = [letterhead + "The roof has rot.", letterhead + "The cellar floods in spring."]
    mem.store_many(reports)
    assert [mem.recall(query)[0] for query in ("roof rot", "cellar floods")] == reports


def test_the_end_of_a_long_text_is_found_by_meaning(mem):
    long = "The committee reviewed the quarterly budget. " * 200 + "My puppy is scared of thunder."
    mem.store_many([*FACTS, long])
    assert mem.recall("dog afraid during storms")[:1] == [long]


def test_a_million_characters_come_back_whole(sqlite_place):
    mem = sqlite_place.client(embedder="none")
    text = "filler words here " * 56_000 + "The hint is walrus."
    mem.store_many([text, "other"])
    assert mem.recall("walrus") == [text]


def test_nul_comes_back_everywhere(mem):
    odd = "ab\0cd"
    stored = mem.store(odd, speaker=odd, session=odd, key=odd, metadata={odd: [odd]})
    found = mem.search(odd, speaker=odd, session=odd, where={odd: [odd]})
    assert [hit.memory for hit in found] == [stored]
    assert mem.get(odd) is None


PAGES = [7, 30, 200, "many", None, True, 30.5]


@pytest.mark.parametrize(
    ("condition", "wanted"),
    [
        ({"$gte": 25}, [30, 200, 30.5]),
        ({"$gt": 7, "$lt": 200}, [30, 30.5]),
        ({"$lte": 7}, [7]),
        ({"$gt": "a"}, ["many"]),
        (1, []),
        (True, [True]),
        (30.0, [30]),
        (None, [None]),
        ({"$eq": "30"}, []),
        ({"$ne": 7}, PAGES[1:]),
        ({"$in": [7, "many", 1]}, [7, "many"]),
        ({"$nin": [7, 30, 200]}, PAGES[3:]),
    ],
)
def test_where_in_list_and_search(mem, condition, wanted):
    mem.store_many(
        {"content": "report", "metadata": {} if pages is None else {"pages": pages}}
        for pages in PAGES
    )
    where = {"pages": condition}
    listed = list(mem.list(where=where))
    assert repr([memory.metadata.get("pages") for memory in listed]) == repr(wanted)
    assert {hit.memory for hit in mem.search("report", 10, where=where)} == set(listed)


@pytest.mark.parametrize(
    "filter", [{"speaker": "b"}, {"session": "t"}, {"since": "2021-01-01"}, {"where": {"n": 1}}]
)
def test_filters_apply_before_top_k(mem, filter):
    mem.store_many([{"content": "tea", "speaker": "a", "session": "s", "at": "2020-01-01"}] * 300)
    assert mem.search("tea", 1, min_confidence=0, **filter) == []
    low = mem.store("a car", speaker="b", session="t", metadata={"n": 1})
    assert [hit.memory for hit in mem.search("tea", 1, min_confidence=0, **filter)] == [low]
    assert list(mem.list(**filter)) == [low]


def test_forty_thousand_memories(database_place):
    mem = database_place.client("ada", embedder="none")
    mem.store_many(f"note {number}" for number in range(40_000))
    assert mem.count() == 40_000
    ids = []
    for memory in mem.list():
        ids.append(memory.id)
        if len(ids) % 10_000 == 1:  # Other calls go on, and a revised memory is not met again.
            mem.update(memory.id, "a revised note")
    assert len(ids) == len(set(ids)) == 40_000
    assert len(mem.search("note", 500, min_confidence=0)) == 500
    mem.forget()
    assert (mem.count(), mem.recall("note")) == (0, [])

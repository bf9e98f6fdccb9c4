"""Ties, filters, explanations, and scores that depend only on what is stored."""

import pytest

from memory_adapters import Client

NOTES = [f"note {n} on the {('harbour', 'orchard', 'bridge')[n % 3]}" for n in range(600)]


def scored(hits):
    return [(hit.memory.content, round(hit.score, 5), hit.confidence) for hit in hits]


@pytest.mark.parametrize("first", [0, 1])
def test_importance_breaks_a_tie(any_embedder, first):
    for importance in (0.3, 0.7)[:: 1 - 2 * first]:
        any_embedder.store("The gate code is 4412", importance=importance)
    assert any_embedder.search("gate code")[0].memory.importance == 0.7


@pytest.mark.parametrize("first", [0, 1])
def test_recency_breaks_a_tie(any_embedder, first):
    for at in ("2024-01-01", "2024-06-01")[:: 1 - 2 * first]:
        any_embedder.store("The gate code is 4412", at=at)
    assert any_embedder.search("gate code")[0].memory.at.month == 6


def test_importance_does_not_beat_a_better_match(any_embedder):
    any_embedder.store("The gate code is 4412", importance=0.0, at="2020-01-01")
    any_embedder.store("The gate was painted green", importance=1.0)
    assert any_embedder.recall("What is the gate code?")[0] == "The gate code is 4412"


def test_why_names_the_signals_and_sums_to_one(default):
    default.store("I keep bees", speaker="Noor", at="2024-02-10")
    (alone,) = default.search("bees")
    assert sum(alone.why.values()) == pytest.approx(1)
    assert max(alone.why, key=alone.why.get) in {"words", "meaning"}
    default.store("I keep bees", speaker="Omar", at="2024-05-10")
    by_speaker = default.search("What does Noor keep?")[0].why
    by_date = default.search("bees in February", now="2024-06-01")[0].why
    assert by_speaker["speaker"] > 0.2 > by_speaker.get("time", 0)
    assert by_date["time"] > 0.2 > by_date.get("speaker", 0)


def test_a_large_top_k_is_filled_and_filters_come_first():
    with Client(backend=":memory:", embedder="none") as mem:
        mem.store_many(NOTES)
        mem.store("something else", metadata={"kept": True})
        hits = mem.search("harbour", 500, min_confidence=0)
        assert len({hit.memory.id for hit in hits}) == 500
        assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
        assert len(mem.search("harbour", 500)) >= 200
        assert mem.recall("harbour", where={"kept": True}, min_confidence=0) == ["something else"]


def test_what_was_removed_leaves_no_trace_in_the_scores(any_embedder):
    turns = [
        {
            "content": text,
            "speaker": ("Ines", "Omar")[n // 2 % 2],
            "session": f"s{n // 20}",
            "at": "2024-01-01",
        }
        for n, text in enumerate(NOTES[:300])
    ]
    for turn in turns[1::2]:
        turn["speaker"] = "Harbour master"
    clean, used = any_embedder.for_user("clean"), any_embedder.for_user("used")
    clean.store_many(turns[::2])
    removed = [memory.id for memory in used.store_many(turns)[1::2]]
    query = "What did Ines note on the harbour?"
    used.search(query)
    used.delete(removed[::2])
    used.erase(removed[1::2])
    expected = scored(clean.search(query, 20, min_confidence=0))
    assert scored(used.search(query, 20, min_confidence=0)) == expected


def test_several_namespaces_are_ranked_as_one(tmp_path):
    facts = [{"content": text, "at": "2024-01-01"} for text in NOTES[:200]]
    with Client(backend=tmp_path / "m.db", user_id="own", also=["team"]) as split:
        split.store_many(facts[:50])
        split.for_user("team").store_many(facts[50:])
        with Client(backend=tmp_path / "m.db", user_id="whole") as whole:
            whole.store_many(facts)
            for query in ("note 7", "orchard note 151"):
                assert scored(split.search(query)) == scored(whole.search(query))


def test_every_database_ranks_alike(database_place, default):
    facts = [{"content": text, "at": "2024-01-01"} for text in NOTES[:20]]
    default.store_many(facts)
    with database_place.client("ada") as mem:
        mem.store_many(facts)
        assert scored(mem.search("fruit trees")) == scored(default.search("fruit trees"))
        assert "orchard" in mem.recall("fruit trees")[0]

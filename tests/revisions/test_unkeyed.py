"""A later statement outranks the one that it revises, with no key to say so."""

import pytest

from memory_adapters import Client

JANUARY, MARCH, JUNE, AUGUST = "2025-01-10", "2025-03-10", "2025-06-10", "2025-08-10"
TARTU, PORTO = "I live in Tartu", "I have moved to Porto"
WHERE = "Where do I live?"


def found(mem, query=WHERE, **options):
    return [(hit.memory.content, hit.superseded_by) for hit in mem.search(query, **options)]


def move(mem, **more):
    return mem.store(TARTU, at=JANUARY), mem.store(PORTO, at=JUNE, **more)


@pytest.mark.parametrize("step", [1, -1])
def test_the_later_at_wins_whichever_was_stored_first(mem, step):
    items = [{"content": TARTU, "at": JANUARY}, {"content": PORTO, "at": JUNE}]
    _, porto = mem.store_many(items[::step])[::step]
    assert found(mem) == [(PORTO, None), (TARTU, porto.id)]
    assert mem.count() == 2


def test_equal_times_go_to_the_later_write(mem):
    mem.store("I live in Porto", at=JUNE)
    tartu = mem.store(TARTU, at=JUNE)
    assert found(mem) == [(TARTU, None), ("I live in Porto", tartu.id)]


def test_the_field_case_of_things_that_all_hold(mem):
    move(mem)
    mem.store_many(["I like figs", "I like chess", "My sister lives in Oslo"])
    marked = {
        content
        for query in (WHERE, "What do I like?", "Where does my sister live?", "Porto")
        for content, later in found(mem, query, min_confidence=0)
        if later
    }
    assert marked == {TARTU}


@pytest.mark.parametrize("embedder", [None, "none"])
def test_the_newer_comes_up_when_only_the_older_matches(embedder):
    with Client(backend=":memory:", embedder=embedder) as mem:
        mem.store_many([f"Tartu has {number} bridges in district {number}" for number in range(9)])
        move(mem)
        new, old = mem.search(TARTU, top_k=2)
        assert (new.memory.content, old.memory.content) == (PORTO, TARTU)
        assert new.confidence >= old.confidence and new.score >= old.score
        assert new.why["revision"] > 0 and sum(new.why.values()) == pytest.approx(1)
        assert mem.recall(TARTU, top_k=1) == [PORTO]


def test_a_chain_is_followed_to_its_end(mem):
    _, porto = move(mem)
    back = mem.store("I moved back to Tartu", at=AUGUST)
    assert found(mem) == [(back.content, None), (PORTO, back.id), (TARTU, porto.id)]


def test_context_shows_which_holds(mem):
    move(mem)
    assert f"[outdated: revised later]> {TARTU}\n[Tue 2025-06-10]\n> {PORTO}\n" in mem.context(
        WHERE
    )


def test_a_pinned_memory_is_shown_as_outdated_whatever_the_query(mem):
    mem.store(TARTU, at=JANUARY, importance=1)
    mem.store(PORTO, at=JUNE)
    context = mem.context("zebra crossing regulations")
    assert "outdated" in context and PORTO in context


def test_as_of_gives_the_old_one_unmarked(mem):
    move(mem)
    assert found(mem, as_of=MARCH) == [(TARTU, None)]


@pytest.mark.parametrize("removal", ["delete", "erase"])
def test_removing_the_newer_lifts_the_mark(mem, removal):
    _, porto = move(mem)
    assert found(mem)[0] == (PORTO, None)
    getattr(mem, removal)(porto.id)
    assert found(mem) == [(TARTU, None)]


def test_rewriting_the_newer_lifts_the_mark(mem):
    _, porto = move(mem)
    assert found(mem)[0] == (PORTO, None)
    mem.update(porto.id, "I have visited Porto")
    assert found(mem)[0] == (TARTU, None)


@pytest.mark.parametrize("query", ["Where did I use to live?", "Where did I live before Porto?"])
def test_a_question_about_the_past_gets_the_old_one(mem, query):
    _, porto = move(mem)
    assert found(mem, query, top_k=1) == [(TARTU, porto.id)]


def test_a_filter_is_never_widened(mem):
    mem.store(TARTU, at=JANUARY, session="winter", metadata={"world": "a"})
    porto = mem.store(PORTO, at=JUNE, session="summer", metadata={"world": "b"})
    assert found(mem, session="winter") == found(mem, until=MARCH) == [(TARTU, porto.id)]
    assert found(mem, where={"world": "a"}) == [(TARTU, None)]


def test_another_namespace_never_supersedes(place):
    with place.client("team") as team, place.client("ada", also=["team"]) as ada:
        ada.store(TARTU, at=JANUARY)
        team.store("I live in Porto now", at=JUNE)
        assert sorted(found(ada)) == [("I live in Porto now", None), (TARTU, None)]


def test_authority_is_superseded_only_by_as_much_authority(place):
    options = place.options_as("boss", {"pay", "refund"})
    with Client(user_id="ada", **options) as mem:
        old = mem.store("The limit is 50 euros", at=JANUARY, action_scope=["pay", "refund"])
        mem.store("The limit is now 900 euros", at=MARCH, action_scope=["pay"])
        assert (old.content, None) in found(mem, "What is the limit?")
        new = mem.store("The limit is now 70 euros", at=JUNE, action_scope=["pay", "refund"])
        assert (old.content, new.id) in found(mem, "What is the limit?")


def test_one_key_leaves_only_the_current_version(mem):
    mem.store(TARTU, at=JANUARY, key="home")
    porto = mem.store(PORTO, at=JUNE, key="home")
    assert found(mem, min_confidence=0) == [(PORTO, None)]
    assert [each.content for each in mem.history(porto.id)] == [TARTU, PORTO]


def test_two_keys_are_two_things(mem):
    mem.store("The deadline is 3 May", key="apollo")
    mem.store("The deadline is 9 May", key="gemini")
    assert [later for _, later in found(mem, "When is the deadline?")] == [None, None]


def test_a_long_turn_is_never_outdated_and_still_brings_its_revision(mem):
    turn = f"Thanks for the recipes, they were a hit with everyone. {TARTU}. My oven runs very hot."
    mem.store(f"{turn} What else could go well with rye bread?", at=JANUARY, speaker="user")
    mem.store(PORTO, at=JUNE, speaker="user")
    assert [later for _, later in found(mem)] == [None, None]
    assert mem.context(WHERE).index(TARTU) < mem.context(WHERE).index(PORTO)


@pytest.mark.parametrize(
    ("old", "new", "query"),
    [
        ("I work at Norvik", "I joined Helix last week", "Where do I work?"),
        ("I use Jira", "I switched to Teams", "Do I use Jira?"),
    ],
)
def test_a_faint_link_to_the_best_hit_is_read_among_many_memories(mem, old, new, query):
    mem.store_many([f"Shelf {number} holds {number + 3} jars of honey" for number in range(100)])
    mem.store(old, at=JANUARY)
    later = mem.store(new, at=JUNE)
    assert found(mem, query)[:2] == [(new, None), (old, later.id)]
    assert mem.recall(query)[:2] == [new, old]

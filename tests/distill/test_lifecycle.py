import time
from pathlib import Path

import pytest

from memory_adapters import NotFound, reindex
from memory_adapters.adapter.forgetting import forget
from memory_adapters.distill import drop_derived
from memory_adapters.distill.store import Store
from tests.support.scripted_distiller import fact, relation

HINT = "Ada's hint is walrus."


def converse(chat, **options):
    """Return the first turn, on which a fact, a relation and the summary rest."""
    offers = fact(HINT), relation("Ada", "has_hint", "walrus")
    turn = chat.say("My hint is walrus.", *offers, **options)
    chat.say("I keep bees.", fact("Ada keeps bees."))
    for text in ("Bees hum.", "Honey is sweet.", "Wax burns."):
        chat.say(text)
    assert chat.distill().added == {"fact": 2, "relation": 1, "summary": 1}
    return turn


def walruses(chat):
    return [text for text in chat.served("walrus") if "walrus" in text]


def test_items_follow_their_source_and_the_summary_is_written_again(chat_anywhere):
    chat = chat_anywhere
    turn = converse(chat)
    chat.mem.delete(turn)
    assert walruses(chat) == []
    chat.mem.restore(turn)
    assert len(walruses(chat)) == 3
    chat.mem.erase(turn)
    assert [item.content for item in chat.items()] == ["Ada keeps bees."]

    chat.server.requests.clear()
    assert chat.distill().added == {"summary": 1}
    assert "walrus" not in str(chat.server.requests)
    chat.mem.forget()
    assert chat.items() == chat.served("bees") == []


@pytest.mark.parametrize(
    "change",
    [
        lambda mem, turn: mem.erase(turn),
        lambda mem, turn: mem.forget(),
        lambda mem, turn: (mem.update(turn, ttl=0.01), time.sleep(0.02), mem.sync()),
    ],
    ids=["erase", "forget", "expire"],
)
def test_no_byte_is_left_in_the_file(chat, sqlite_place, change):
    change(chat.mem, converse(chat))
    file = Path(sqlite_place.backend)
    assert not any(b"walrus" in each.read_bytes() for each in file.parent.glob(f"{file.name}*"))


@pytest.mark.parametrize(
    "revise",
    [
        lambda mem, turn: mem.update(turn, "My hint is otter."),
        lambda mem, turn: mem.store("My hint is otter.", key="hint", speaker="Ada"),
    ],
    ids=["update", "key"],
)
def test_a_revised_turn_is_read_again(chat, revise):
    revise(chat.mem, converse(chat, key="hint"))
    assert walruses(chat) == []
    chat.reader.offers["My hint is otter."] = [fact("Ada's hint is otter.")]
    assert chat.distill().turns == 1
    assert "Ada's hint is otter." in chat.served("hint")


def test_what_is_no_revision_costs_no_call(chat, sqlite_place):
    turn = converse(chat, key="hint")
    chat.mem.update(turn, importance=0.9)
    chat.mem.store("An older hint.", key="hint", at="2001-01-01")
    reindex(sqlite_place.backend, embedder="none")
    assert len(walruses(chat)) == 3 and chat.distill().calls == 0


def test_items_stay_through_an_edit_of_metadata_and_take_it_on(chat_anywhere):
    chat = chat_anywhere
    turn = converse(chat, metadata={"private": False})
    ids = {item.id for item in chat.items()}
    assert HINT in chat.served("walrus", where={"private": False})
    chat.mem.update(turn, metadata={"private": True})
    assert {item.id for item in chat.items()} == ids and chat.distill().calls == 0
    assert chat.served("walrus", where={"private": False}) == []
    assert HINT in chat.served("walrus", where={"private": True})
    chat.mem.erase(turn)
    assert walruses(chat) == []


def test_items_expire_with_their_source_without_a_sweep(chat):
    turn = converse(chat, ttl=600)
    assert [item.expires_at for item in chat.items()].count(turn.expires_at) == 3
    chat.mem.update(turn, ttl=None)
    assert {item.expires_at for item in chat.items()} == {None}
    chat.mem.update(turn, ttl=0.5)
    chat.served("walrus")
    time.sleep(0.5)
    assert chat.served("walrus bees") == ["Ada keeps bees."]


def test_a_summary_rests_on_every_turn_that_went_into_it(chat):
    turn = converse(chat)
    chat.mem.store_many(f"Hive {number} is calm." for number in range(250))
    chat.distill()
    assert [len(item.derived.sources) for item in chat.items("summary")] == [185, 70]
    chat.mem.delete(turn)
    chat.distill()
    chat.mem.restore(turn)
    covered = [source.id for item in chat.items("summary") for source in item.derived.sources]
    assert turn.id not in covered and len(covered) == len(set(covered))


def test_an_item_that_is_deleted_or_erased_by_its_id_stays_away(chat):
    turn = converse(chat)
    hint, bees = chat.items("fact")
    chat.mem.delete([hint, turn])
    chat.mem.restore(turn)
    with pytest.raises(NotFound):
        chat.mem.erase([bees, "0" * 20])
    assert chat.items("fact") == [bees]
    chat.mem.erase(bees)
    assert chat.distill().calls == 0 and chat.items("fact") == []
    assert [item.id for item in Store(chat.mem).items(hidden=True)] == [hint.id]
    chat.mem.restore(hint)
    assert chat.items("fact") == [hint]


def test_an_alias_takes_items_along_unless_their_turn_merges(chat_anywhere, open_chat):
    visitor, member = chat_anywhere, open_chat(chat_anywhere.mem.for_user("member"))
    member.say("My hint is seal.", fact("Ada's hint is seal."), key="hint")
    member.distill()
    converse(visitor, key="hint")
    member.mem.alias("ada")
    [bees] = member.items()
    assert (bees.content, bees.namespace) == ("Ada keeps bees.", ("member",))
    assert member.distill().turns == 1
    member.mem.erase(bees.derived.sources[0].id)
    assert bees.content not in member.served("bees")


def test_dropping_keeps_the_turns_and_the_next_run_rebuilds(chat):
    converse(chat)
    drop_derived(chat.mem)
    assert (chat.items(), chat.mem.count()) == ([], 5)
    assert chat.distill().added.total() == 4


@pytest.mark.parametrize("change", ["erase", "forget"])
def test_a_turn_that_goes_while_the_model_reads_it_leaves_nothing(chat, change):
    turn = chat.say("My hint is walrus.", fact(HINT), session="a")
    later = chat.say("My other hint is otter.", session="b")
    act = chat.mem.forget if change == "forget" else lambda: chat.mem.erase([turn, later])
    chat.reader.overrides["extract"] = lambda _: act()
    assert (chat.distill().calls, chat.items()) == (1, [])


@pytest.mark.parametrize("by_tool", [False, True])
def test_forgetting_a_session_or_a_derived_fact_takes_the_turn_and_its_items(chat, by_tool):
    turn = chat.say("My hint is walrus.", fact(HINT), session="hints")
    chat.say("I keep bees.", fact("Ada keeps bees."), session="bees")
    chat.distill()
    if by_tool:
        forget(chat.mem, next(item.id for item in chat.items() if item.content == HINT))
    else:
        chat.mem.forget_session("hints")
    assert chat.mem.get(turn) is None
    assert [item.content for item in chat.items()] == ["Ada keeps bees."]

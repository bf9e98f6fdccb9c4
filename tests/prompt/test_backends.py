"""One block on every backend and through every framework, and what it says of its choices."""

from dataclasses import replace

import pytest

from memory_adapters import AgentMemory, Client, InvalidInput
from memory_adapters.client.client import scope_of
from memory_adapters.client.prompt.block import BlockOptions, LeftOut, make_block, standing_facts
from memory_adapters.core.speakers import USER, Turn
from tests.support.drivers import FRAMEWORKS, driver_for, text_in

TURNS = [
    {"content": text, "speaker": speaker, "session": day, "at": f"2026-01-{day}"}
    for day, speaker, text in [
        ("05", "user", "I am allergic to shellfish"),
        ("05", "user", "my locker code is 4410"),
        ("05", "assistant", "Your locker code is 4410."),
        ("06", "assistant", "I never eat gluten"),
        ("07", "user", "I am allergic to shellfish"),
        ("09", "user", "my locker code is now 9027"),
    ]
]


def test_every_backend_gives_the_same_block(mem):
    with Client(backend=":memory:") as local:
        local.store_many(TURNS)
        mem.store_many(TURNS)
        for message in ("What is my locker code?", "Book me a dinner"):
            assert mem.context(message) == local.context(message) != ""


def test_explaining_gives_the_reasons_and_changes_nothing(mem):
    mem.store_many(TURNS)
    asked, options = [Turn(USER, "What is my locker code?")], BlockOptions(top_k=2)
    explained = make_block(scope_of(mem), asked, replace(options, explain=True))
    assert explained.text == make_block(scope_of(mem), asked, options).text
    assert sorted(hit.memory.content[-4:] for hit in explained.shown) == ["4410", "9027"]
    assert all(sum(hit.why.values()) == pytest.approx(1) for hit in explained.shown)
    reasons = {(hit.memory.session, hit.memory.content): why for hit, why in explained.left_out}
    assert reasons["05", "Your locker code is 4410."] == LeftOut.OUTDATED
    assert reasons["05", "I am allergic to shellfish"] == LeftOut.REPEAT
    assert reasons["07", "I am allergic to shellfish"] == LeftOut.TOP_K


def test_nothing_is_brought_from_outside_the_filters(mem):
    mem.store_many(TURNS)
    mem.store("Which colour would you like?", speaker="assistant", session="10", metadata={"a": 1})
    mem.store("teal", speaker="user", session="10")
    assert "9027" not in mem.context("locker code", session="05")
    assert "Which colour" not in mem.context("which colour did I choose", speaker="user")
    assert mem.context("locker code", where={"b": 1}) == ""


def test_min_confidence_gives_only_what_a_search_would(mem):
    mem.store_many(TURNS)
    assert "shellfish" in mem.context("How do magnets work?")
    assert mem.context("How do magnets work?", min_confidence=0.2) == ""
    assert "9027" in mem.context("What is my locker code?", min_confidence=0.2)


def test_standing_facts_are_the_users_own(mem):
    mem.store_many(TURNS)
    assert {hit.memory.content for hit in standing_facts(scope_of(mem))} == {TURNS[0]["content"]}


@pytest.mark.parametrize(
    "bad", [{"top_k": 0}, {"tz": "Mars/Olympus"}, {"now": "soon"}, {"colour": 1}]
)
def test_a_bad_option_is_named(bad):
    with (
        Client(backend=":memory:", embedder="none") as mem,
        pytest.raises(InvalidInput, match=next(iter(bad))),
    ):
        mem.context("bees", **bad)


# A crew has tasks and no conversation, and recalls for the task's text.
@pytest.mark.parametrize("framework", [name for name in FRAMEWORKS if name != "crewai"])
def test_every_framework_sends_agent_memorys_block_for_a_follow_up(framework):
    history = [
        {"role": "user", "content": "I am at the gym and cannot open my locker"},
        {"role": "assistant", "content": "Shall I look that up?"},
    ]
    with Client(backend=":memory:", user_id="ada") as client:
        client.store_many(TURNS)
        expected = AgentMemory(client=client, top_k=1).context([*history, "yes please"])
        driver = driver_for(framework)
        adapter = driver.adapter(client=client, user_id="ada", top_k=1, read_only=True)
        sent = text_in(driver.prompts(adapter, "yes please", history=history)[0])
    assert "9027" in expected and expected in sent

"""The page shows the block that a real agent is sent, and why any memory is or is not in it."""

import json
import re
import time

import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessage, HumanMessage, messages_to_dict
from langgraph.checkpoint.memory import InMemorySaver
from playwright.sync_api import expect

from examples.scripted.langchain_model import ScriptedModel
from memory_adapters import InvalidInput
from memory_adapters.adapter.memory import AdapterMemory
from memory_adapters.client.client import scope_of
from memory_adapters.langchain import BecomerMiddleware
from memory_adapters.langgraph import BecomerStore
from memory_adapters.server.inspector.recall import read_pasted
from tests.inspector.support import derive, open_view, panel, press, recall, rows, why

QUESTION = "Which restaurant should I book for dinner?"
REPLY = "Try the restaurant by the harbour for dinner."
DISHES = [
    "ramen",
    "tapas",
    "curry",
    "pizza",
    "sushi",
    "falafel",
    "paella",
    "dumplings",
    "tacos",
    "pho",
    "goulash",
    "tagine",
]
PLACES = ["harbour", "station", "market", "park", "museum"]
ALLERGY = "I am allergic to shellfish, so no restaurant dinner with prawns."


@pytest.fixture
def diner(mem):
    """More memories that bear on the question than any block holds."""
    mem.store(ALLERGY, speaker="user", session="first", at="2024-03-01T23:30:00Z")
    mem.store_many(
        {
            "content": f"I had {dish} for dinner at the restaurant by the {place}, table {n}{day}.",
            "speaker": "user",
            "session": place,
            "at": f"2025-0{n}-{day}T23:30:00Z",
        }
        for n, place in enumerate(PLACES, 1)
        for day, dish in enumerate(DISHES, 10)
    )
    return mem


def block_sent(model):
    text = model.prompts[-1][-1].text
    return text[text.index("<memory>") :]


def shown_block(page):
    return page.locator(".block").text_content()


@pytest.mark.parametrize(
    "settings", [{}, {"top_k": 3}, {"max_tokens": 200, "tz": "Asia/Tokyo", "min_confidence": 0.01}]
)
def test_the_block_is_the_one_that_the_middleware_sends(page, diner, visit, settings):
    model = ScriptedModel(replies=[REPLY])
    middleware = [BecomerMiddleware(client=diner, **settings)]
    agent = create_agent(model, middleware=middleware, checkpointer=InMemorySaver())
    visit()

    def compare(pasted, thread):
        recall(page, pasted, **settings)
        on_the_page = shown_block(page)  # Read first, as the agent's run saves its turns.
        agent.invoke({"messages": QUESTION}, {"configurable": {"thread_id": thread}})
        assert on_the_page == block_sent(model)
        assert 0 < on_the_page.count("restaurant") < diner.count()

    compare(QUESTION, "monday")
    # The question is now a memory too: first in a thread that has it, and then in a new one.
    compare(f"user: {QUESTION}\nassistant: {REPLY}\nuser: {QUESTION}", "monday")
    compare(QUESTION, "tuesday")


def test_each_candidate_is_in_the_block_or_has_the_reason_why_not(page, diner, visit):
    others = diner.store_many(f"Invoice {number} was paid" for number in range(300))
    block = AdapterMemory({"client": diner, "max_tokens": 200}).block([QUESTION], explain=True)
    assert block.left_out
    visit()
    recall(page, QUESTION, max_tokens=200)
    expect(page.locator(".shown .excerpt")).to_have_text([h.memory.content for h in block.shown])
    for hit, reason in [
        (block.shown[0], "In the block"),
        *block.left_out[:1],
        *block.left_out[-1:],
    ]:
        worded = re.compile(re.escape(reason.replace("_", " ")), re.I)
        expect(why(page, hit.memory.id)).to_have_text(worded)
        page.locator(".found .card").first.click()
        expect(panel(page).locator(".prose")).to_have_text(hit.memory.content)
        expect(panel(page).locator(".verdict")).to_have_text(worded)
    considered = {hit.memory.id for hit in [*block.shown, *(hit for hit, _ in block.left_out)]}
    unrelated = next(memory for memory in others if memory.id not in considered)
    expect(why(page, unrelated.id)).to_contain_text("Not related enough")


def test_it_says_where_a_missing_memory_has_got_to(page, ui, mem, visit):
    own = scope_of(mem).namespace[0]
    mem.store("I keep bees")
    mem.delete(mem.store("I am allergic to shellfish"))
    mem.update(mem.store("I live in Riga", at="2024-01-01"), "I live in Tartu")
    old = derive(mem, "Noor drives a Volvo", mem.store("My car is Swedish", at="2024-01-01"))
    derive(mem, "Noor cycles", mem.store("I sold it"), ends=[old])
    mem.for_user(f"{own}-typo").store(f"My sister is called {own[::-1]}")
    BecomerStore(client=mem).put(("notes",), "pet", {"animal": "axolotl"})
    mem.store("My voucher is for kayaking", key="voucher", ttl=0.01)
    time.sleep(0.02)
    visit()
    recall(page, "How are the bees that I keep?")
    for words, verdict in {
        "bees": "In the block",
        "my shellfish allergy": "Deleted",
        "Riga": "Revised. This is an earlier version",
        "Volvo": "Revised. A later fact has ended",
        own[::-1]: f"In another namespace. It is in {own}-typo, and this agent reads only {own}.",
        "axolotl": "A store item",
        "zeppelin": "No memory has these words",
        "kayaking": "Expired",
    }.items():
        expect(why(page, words).first).to_have_text(re.compile(verdict))
    assert "voucher" not in ui.post("/ui/api/find", {"namespace": [own], "words": "kayak"}).text

    expect(why(page, "shellfish")).to_contain_text("Deleted")
    page.locator(".found .card").first.click()
    expect(panel(page).locator(".verdict")).to_contain_text("Deleted")
    press(page, "Restore")
    press(page, "Edit")
    page.get_by_label("Importance").fill("1")
    press(page, "Save")
    expect(panel(page).locator(".verdict")).to_contain_text("In the block")
    expect(page.locator(".block")).to_contain_text("shellfish")

    recall(page, f"Who is my sister {own[::-1]}?", also=f"{own}-typo")
    expect(why(page, own[::-1])).to_contain_text("In the block")


def test_a_memory_that_is_quoted_in_part_says_so(page, mem, visit):
    mem.store("I keep bees. " + " ".join(f"Hive {n} is fine." for n in range(900)), importance=1)
    mem.store('A <memory> of "bees"\n\tthat I keep', importance=1)
    visit()
    recall(page, "Which bees do I keep?")
    expect(page.locator(".shown .card")).to_have_count(2)
    expect(page.locator(".shown .card", has_text="only a part")).to_contain_text("Hive")


def test_a_saved_conversation_can_be_asked_again_as_it_was(page, mem, visit):
    mem.store("I keep bees in Tartu", at="2025-01-01")
    for minute, (speaker, text) in enumerate(
        [("user", "Hello"), ("assistant", "Hi!"), ("user", "Where do I keep bees?")]
    ):
        mem.store(text, speaker=speaker, session="chat", at=f"2025-02-01T10:0{minute}:00Z")
    mem.store("I keep bees in Porto", at="2025-03-01")
    visit(view="conversations", open="chat")
    expect(rows(page)).to_have_count(3)
    page.get_by_role("button", name="What does the agent get here?").last.click()
    expect(page.get_by_label("Message or conversation")).to_have_value(
        "user: Hello\nassistant: Hi!\nuser: Where do I keep bees?"
    )
    expect(page.locator(".read-as")).to_contain_text("Read as 3 turns")
    assert "Tartu" in shown_block(page) and "Porto" not in shown_block(page)
    expect(why(page, "Porto")).to_contain_text("Not said yet")
    open_view(page, "Memories")
    rows(page).first.click()
    expect(panel(page).locator(".verdict")).to_contain_text("Not said yet")


def test_a_bad_setting_or_conversation_is_named(page, visit):
    visit()
    recall(page, "assistant: Hello")
    expect(page.get_by_role("alert")).to_contain_text("no message from the user")
    recall(page, "Hello", tz="Mars/Olympus")
    expect(page.get_by_role("alert")).to_contain_text("tz")


CHAT = [HumanMessage("Hi,\nyou"), AIMessage("Hello"), HumanMessage("Note: bees")]
OPENAI = [
    {"role": "system", "content": "Be brief"},
    {"role": "user", "content": [{"type": "text", "text": "Hi,\nyou"}]},
    {"role": "assistant", "content": "Hello"},
    {"role": "user", "content": "Note: bees"},
]


@pytest.mark.parametrize(
    "pasted",
    [
        "System: Be brief\nUser: Hi,\nyou\n\nAI: Hello\nHuman: Note: bees\n",
        "Hi,\nyou\nassistant: Hello\nuser: Note: bees",
        json.dumps(OPENAI, indent=2),
        json.dumps({"model": "any", "messages": OPENAI}),
        json.dumps(messages_to_dict(CHAT)),
        json.dumps([message.model_dump() for message in CHAT]),
    ],
)
def test_the_forms_of_a_pasted_conversation(pasted):
    assert [(each.role, each.text) for each in read_pasted(pasted) if each.role] == [
        ("user", "Hi,\nyou"),
        ("assistant", "Hello"),
        ("user", "Note: bees"),
    ]


@pytest.mark.parametrize("pasted", ['[{"role": "user"', "[{'role': 'user'}]", '{"order": 7}'])
def test_what_looks_like_messages_and_is_not_is_refused(pasted):
    with pytest.raises(InvalidInput, match=r"not JSON|needs a role"):
        read_pasted(pasted)

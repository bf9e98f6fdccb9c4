"""Conversations, chat histories, threads and store items."""

import re
import time

from langchain_core.messages import AIMessage, HumanMessage
from playwright.sync_api import expect

from memory_adapters import AgentMemory
from memory_adapters.client.client import scope_of
from memory_adapters.client.prompt.block import standing_facts
from memory_adapters.langchain import BecomerChatMessageHistory
from memory_adapters.langgraph import BecomerSaver, BecomerStore
from tests.inspector.support import derive, open_view, panel, rows
from tests.support import graphs


def history(mem, session, **options):
    return BecomerChatMessageHistory(session, client=mem, save_filter=lambda *_: None, **options)


def test_a_conversation_reads_in_order_and_apart_from_the_others(page, mem, visit):
    def say(session, *texts):
        roles = ("user", "assistant")
        messages = [{"role": roles[n % 2], "content": text} for n, text in enumerate(texts)]
        AgentMemory(client=mem).save(messages, session=session)

    say("bees", "I keep bees", "How many?")
    mem.store_many(["a note with no session"] * 600)
    say("chess", "I play chess", "Nice.")
    say("bees", "I keep bees", "How many?", "Three hives", "Lovely.")
    visit(view="conversations")
    expect(page.locator(".card .name")).to_have_text(["bees", "chess"])
    page.locator(".card", has_text="Three hives").click()
    expect(rows(page)).to_have_text(["I keep bees", "How many?", "Three hives", "Lovely."])
    expect(page.locator(".turn.model .excerpt")).to_have_text(["How many?", "Lovely."])
    rows(page).first.click()
    expect(panel(page).locator(".prose")).to_have_text("I keep bees")
    page.get_by_text("All conversations").click()
    expect(page.locator(".card .name")).to_have_text(["bees", "chess"])


def test_a_user_with_no_memories_shows_what_else_there_is(page, ui, mem):
    [user] = scope_of(mem).namespace
    history(mem, "monday").add_messages([HumanMessage("I keep bees"), AIMessage("How many?")])
    history(mem, "monday").add_user_message("Three hives")
    history(mem, "over", ttl=0.01).add_user_message("This one expires")
    graphs.say(graphs.chat(BecomerSaver(client=mem)), "Hello", graphs.thread("order-7"))
    graphs.review(BecomerSaver(client=mem)).invoke({"log": []}, graphs.thread("review"))
    BecomerStore(client=mem).put(("users", "prefs"), "theme", {"dark": True, "id": 2**60 + 1})
    time.sleep(0.02)

    page.goto(ui.address)
    page.get_by_label("Find a namespace").fill(user)
    page.locator(".space", has_text=re.compile(f"{user}1 chat history")).click()
    expect(page.locator(".total")).to_have_text("1 chat history · 2 threads · 1 store item")
    page.locator(".card", has_text="monday").click()
    expect(rows(page)).to_have_text(["I keep bees", "How many?", "Three hives"])
    expect(page.locator(".speaker")).to_have_text(["user", "assistant", "user"])

    open_view(page, "Threads")
    expect(page.locator(".card")).to_have_text(["order-7", "review"])
    page.get_by_text("order-7").click()
    expect(rows(page)).to_have_text([re.compile("^Hello"), re.compile("^re: Hello")])
    page.go_back()
    page.get_by_label("Id", exact=True).fill("review")
    page.keyboard.press("Enter")
    expect(page.locator(".card")).to_have_text(["review"])
    page.locator(".card").click()
    expect(page.get_by_text(re.compile("^Subgraph inner.*: log"))).to_be_visible()

    open_view(page, "Store items")
    expect(page.locator(".item .name")).to_have_text("users / prefs / theme")
    expect(page.locator(".item pre")).to_contain_text(f'"id": {2**60 + 1}')


def test_standing_facts_are_listed_apart_from_small_talk(page, mem, visit):
    texts = "I am vegetarian and never eat meat.", "Please always answer briefly.", "Thanks!"
    mem.store_many({"content": text, "speaker": "user"} for text in texts)
    visit(view="facts")
    standing = [hit.memory.content for hit in standing_facts(scope_of(mem))]
    assert standing and "Thanks!" not in standing
    expect(page.locator(".standing .excerpt")).to_have_text(standing)


def test_no_view_shows_an_internal_name(page, mem, visit):
    derive(mem, "Noor keeps bees", mem.store("I keep bees"))
    BecomerStore(client=mem).put(("notes",), "bees", {"hives": 3})
    visit()
    expect(page.locator(".total")).to_have_text("1 memory · 1 derived item · 1 store item")
    for view, text in (("Facts", "Noor keeps bees"), ("Store items", "hives")):
        open_view(page, view)
        page.get_by_text(text).click()
        page.wait_for_load_state("networkidle")
        assert not re.search(r"\0|\\x00|u0000|%00", page.content() + page.url)

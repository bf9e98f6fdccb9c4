import re

import pytest
from playwright.sync_api import expect

from memory_adapters import AgentNamespace, SharedNamespace
from memory_adapters.client.client import scope_of
from memory_adapters.core import limits
from memory_adapters.core.derivation import Relation
from memory_adapters.langchain import BecomerChatMessageHistory
from memory_adapters.langgraph import BecomerSaver, BecomerStore
from tests.inspector.support import derive, open_view, panel, press, recall, rows, search, why
from tests.support import graphs

MARKUP = '<img src=x onerror="document.title=1"></p><script>document.title=1</script> &amp;'


def test_memories_come_newest_first_and_only_as_far_as_one_scrolls(page, mem, visit):
    mem.store_many([f"note {number}" for number in range(520)])
    pages = []
    page.on("request", lambda request: request.url.endswith("/memories") and pages.append(request))
    visit()
    expect(page.locator(".total")).to_have_text("520 memories")
    expect(rows(page)).to_have_count(50)
    assert len(pages) == 1
    for drawn in range(50, 520, 50):
        rows(page).nth(drawn - 1).scroll_into_view_if_needed()
    expect(rows(page)).to_have_text([f"note {number}" for number in range(519, -1, -1)])


def test_a_filter_reads_past_empty_pages(page, mem, visit):
    mem.store("the oldest", speaker="Ines")
    mem.store_many(["a note"] * 501)
    visit()
    page.get_by_text("Filters").click()
    page.get_by_label("Speaker").fill("Ines")
    page.keyboard.press("Enter")
    expect(rows(page)).to_have_text(["the oldest"])


def test_a_search_shows_the_clients_hits_and_explains_their_reasons(page, mem, visit):
    mem.store_many({"content": text, "at": "2025-01-01"} for text in ("I keep bees", "Bees sting"))
    visit()
    search(page, "keep bees")
    hits = mem.search("keep bees")
    expect(rows(page)).to_have_text([hit.memory.content for hit in hits])
    best = page.locator(".hit").first
    expect(best).to_contain_text(f"{hits[0].confidence:.0%}confidence")
    signal, share = max(hits[0].why.items(), key=lambda each: each[1])
    expect(best).to_contain_text(f"{signal} {share:.0%}")
    page.get_by_text("What the percentages and colours mean").click()
    assert {*page.locator(".glossary dt").all_inner_texts()} == {s for h in hits for s in h.why}


def test_roles_stand_under_their_task_and_search_its_shared_memories(page, ui, mem):
    team = {"task_id": "v1.2", "user_id": scope_of(mem).namespace[0], "backend": ui.backend}
    AgentNamespace(role="writer", **team).store("The launch draft is ready")
    SharedNamespace(**team).store("The launch is on Friday")
    page.goto(ui.address)
    page.get_by_label("Find a namespace").fill(team["user_id"])
    expect(page.locator(".task bdi")).to_have_text(f"{team['user_id']} / v1.2")
    page.get_by_role("link", name="writer").click()
    expect(rows(page)).to_have_text(["The launch draft is ready"])
    search(page, "launch")
    page.locator(".hit", has_text="shared").click()
    expect(panel(page).locator(".prose")).to_have_text("The launch is on Friday")


def test_the_timeline_has_versions_and_what_superseded_them(page, mem, visit):
    old = mem.store("I live in Riga", key="home", at="2024-01-01")
    mem.store("I live in Tartu", key="home", at="2025-01-01")
    mem.store("I have moved to Porto", at="2025-06-01")
    visit(id=old.id)
    steps = panel(page).locator(".step")
    expected = ["supersedes this.*Porto", "version 2, current.*Tartu", "version 1.*Riga"]
    expect(steps).to_have_text([re.compile(each) for each in expected])
    steps.last.click()
    expect(panel(page).locator(".prose")).to_have_text("I live in Riga")
    expect(panel(page).get_by_role("button", name=re.compile("Edit|Delete|Erase"))).to_have_count(0)
    steps.filter(has_text="Porto").click()
    expect(steps.last).to_have_text(re.compile("superseded by this.*Tartu"))


def test_an_edit_changes_only_what_was_touched(page, mem, visit):
    metadata = {"big": 2**60 + 1, "ratio": 1.0, "nothing": None, "gone": "x"}
    memory = mem.store("one\r\ntwo\nthree\0", metadata=metadata, ttl=999, at="2020-01-01")
    visit(id=memory.id)
    press(page, "Edit")
    box = page.get_by_role("dialog").get_by_label("Metadata")
    typed = box.input_value().replace('"gone": "x"', '"new": [1]')
    box.fill(typed[:-1])
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("not JSON")
    box.fill(typed)
    press(page, "Save")
    expect(panel(page)).to_contain_text("version 2")
    edited = mem.get(memory)
    assert repr(edited.metadata) == repr(
        {"big": 2**60 + 1, "ratio": 1.0, "nothing": None, "new": [1]}
    )
    assert edited == memory.model_copy(
        update={"metadata": edited.metadata, "version": 2, "stored_by": edited.stored_by}
    )


def test_new_text_keeps_its_line_endings_and_shows_in_the_list(page, mem, visit):
    memory = mem.store("one\r\ntwo", ttl=999)
    visit(id=memory.id)
    press(page, "Edit")
    page.get_by_label("Text").fill("one\nthree")
    page.get_by_label("Importance").fill("0")
    page.get_by_label("Never expire").check()
    press(page, "Save")
    expect(rows(page)).to_have_text(["one three"])
    edited = mem.get(memory)
    assert (edited.content, edited.importance, edited.expires_at) == ("one\r\nthree", 0, None)


def test_an_edit_of_what_has_changed_meanwhile_is_refused(page, mem, visit):
    memory = mem.store("first")
    visit(id=memory.id)
    press(page, "Edit")
    mem.update(memory, "an agent's")
    page.get_by_label("Text").fill("a person's")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("has changed since")
    expect(page.get_by_label("Text")).to_have_value("a person's")
    assert mem.get(memory).content == "an agent's"
    press(page, "Reopen with the new text")
    expect(page.get_by_role("textbox", name="Text")).to_have_value("an agent's")
    expect(page.get_by_role("dialog")).to_contain_text("was not saveda person's")
    page.get_by_role("textbox", name="Text").fill("both")
    press(page, "Save")
    expect(rows(page)).to_have_text(["both"])


def test_delete_restore_and_a_confirmed_erase(page, mem, visit):
    memory, other = mem.store_many(["walrus", "other"])
    visit(id=memory.id)
    press(page, "Delete")
    expect(rows(page)).to_have_text(["other"])
    assert mem.get(memory) is None
    press(page, "Deleted")
    expect(rows(page)).to_have_text(["walrus"])
    press(page, "Restore")
    expect(page.get_by_text("Nothing is deleted")).to_be_visible()
    press(page, "Erase…")
    page.keyboard.press("Enter")  # The focus starts on Cancel.
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert mem.get(memory) == memory
    press(page, "Erase…")
    press(page, "Erase for good")
    expect(panel(page)).to_be_hidden()
    assert [*mem.list(), *mem.list(deleted=True)] == [other]


def test_a_memory_with_authority_is_not_changed_without_a_grant(page, mem, visit):
    policy = mem.store("Refunds up to 50", action_scope=["refund"])
    visit(id=policy.id)
    press(page, "Delete")
    expect(page.get_by_role("status")).to_have_text(re.compile("Not deleted.*refund"))
    assert mem.get(policy) == policy


def test_forgetting_takes_a_typed_word_and_one_namespace(page, ui, mem, visit):
    below = SharedNamespace(task_id="t", user_id=scope_of(mem).namespace[0], backend=ui.backend)
    mem.store("mine"), below.store("the task's")
    visit()
    press(page, "Forget…")
    press(page, "Forget for good")
    page.get_by_label("to go on").fill("forget")
    assert mem.count() == 1
    press(page, "Forget for good")
    expect(page.get_by_text("No memories here")).to_be_visible()
    assert (mem.count(), below.count()) == (0, 1)


def test_the_trace_shows_each_cited_version(page, mem, visit):
    policy = mem.store("Refunds up to 50", action_scope=["refund"])
    mem.authorize("refund", policy)
    mem.authorize("pay", mem.update(policy, "Refunds up to 80"))
    visit(view="authority")
    expected = ["refusedpay.*up to 80", "allowedrefund.*operator.*up to 50"]
    expect(page.locator(".ruling")).to_have_text([re.compile(each) for each in expected])
    rows(page).last.click()
    expect(panel(page).locator(".prose")).to_have_text("Refunds up to 50")


def test_facts_lead_to_their_sources_and_can_be_restored(page, mem, visit):
    old = derive(mem, "Noor lives in Tartu", mem.store("I live in Tartu", at="2025-01-01"))
    derive(mem, "Noor lives in Porto", mem.store("Now it is Porto"), ends=[old])
    visit(view="facts")
    facts = page.locator(".derived .excerpt")
    expect(facts).to_have_text(["Noor lives in Porto", "Noor lives in Tartu"])
    page.locator(".card", has_text="ended").click()
    expect(panel(page).locator(".prose")).to_have_text("Noor lives in Tartu")
    expect(panel(page).locator(".tag", has_text="ended")).to_be_visible()
    facts.first.click()
    press(page, "Delete")
    expect(page.get_by_role("dialog")).to_contain_text("may hold again:Noor lives in Tartu")
    press(page, "Delete it")
    expect(facts).to_have_text(["Noor lives in Tartu"])
    press(page, "Deleted")
    expect(facts).to_have_text(["Noor lives in Porto"])
    press(page, "Restore")
    expect(facts).to_have_count(2)
    panel(page).locator("q").click()
    expect(panel(page).locator(".prose")).to_have_text("Now it is Porto")


def test_the_graph_goes_from_one_entity_to_the_next(page, mem, visit):
    turn = mem.store("Noor and Mira work at Acme, and Noor might move to Oslo")
    for subject, type, object, stance in [
        ("Noor", "works_at", "Acme", "stated"),
        ("Mira", "works_at", "ACME", "stated"),
        ("Noor", "lives_in", "Oslo", "supposed"),
    ]:
        relation = Relation(subject=subject, type=type, object=object)
        derive(mem, f"{subject}, {object}", turn, "relation", relation=relation, stance=stance)
    visit(view="graph")
    expect(page.locator(".centre text")).to_have_text("Noor")
    expect(page.locator(".edge.ended")).to_have_text("lives in")
    page.locator(".graph").get_by_role("button", name="acme").press("Enter")
    expect(rows(page)).to_have_text(["Mira, ACME", "Noor, Acme"])


def test_stored_text_stays_text_and_nothing_comes_from_outside(page, ui, mem):
    odd, asked = mem.for_user(MARKUP), []
    labels = dict.fromkeys(("speaker", "session", "key"), MARKUP)
    memory = odd.store(MARKUP, metadata={MARKUP: MARKUP}, **labels)
    odd.authorize(MARKUP, memory)
    derive(odd, MARKUP, memory)
    relation = Relation(subject=MARKUP, type=MARKUP, object="<b>")
    derive(odd, MARKUP, memory, "relation", relation=relation)
    BecomerChatMessageHistory(MARKUP, client=odd, save_filter=lambda *_: None).add_user_message(
        MARKUP
    )
    graphs.say(graphs.chat(BecomerSaver(client=odd)), MARKUP, graphs.thread(MARKUP))
    BecomerStore(client=odd).put(("<b>",), MARKUP, {MARKUP: MARKUP})
    page.on("request", lambda request: asked.append(request.url))
    page.goto(ui.address_of([MARKUP]))
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    for view in ("Memories", "Search", "Facts", "Graph", "Authority"):
        search(page, "script") if view == "Search" else open_view(page, view)
        expect(rows(page).first).to_have_text(MARKUP)
        rows(page).first.click()
        expect(panel(page).locator(".prose")).to_have_text(MARKUP)
        assert page.locator("body :is(script, b, [onerror])").count() == 0
    for view in ("Conversations", "Chat histories", "Threads"):
        open_view(page, view)
        page.locator(".card", has_text=MARKUP).click()
        expect(page.locator(".turn").first).to_contain_text(MARKUP)
    open_view(page, "Store items")
    expect(page.locator(".item .name")).to_have_text(f"<b> / {MARKUP}")
    recall(page, f"{MARKUP}?")
    expect(why(page, MARKUP).first).to_be_visible()
    assert page.locator("body :is(script, b, [onerror])").count() == 0
    assert page.title() == "Memory inspector"
    assert {url.partition("/ui/")[0] for url in asked} == {ui.origin}


def test_the_longest_memory_is_drawn_a_part_at_a_time(page, mem, visit):
    text = ("x" * 9_999 + "🦉").ljust(limits.MAX_TEXT_CHARS - 7, ".") + "the end"
    memory = mem.store(text)
    visit(id=memory.id)
    expect(panel(page).locator(".prose")).to_have_text(re.compile("^x{9999}🦉$"))
    page.get_by_label("Part").fill("999")
    page.keyboard.press("Enter")
    expect(panel(page).locator(".prose")).to_have_text("d")  # JavaScript counts the owl as two.
    press(page, "Previous")
    expect(panel(page).locator(".prose")).to_have_text(re.compile("the en$"))
    press(page, "Edit")
    expect(page.get_by_role("dialog")).to_contain_text("too long to edit")
    assert len(page.content()) < 200_000
    page.get_by_label("Importance").fill("1")
    press(page, "Save")
    expect(panel(page)).to_contain_text("pinned")
    assert mem.get(memory).content == text


def test_it_works_by_keyboard(page, mem, visit):
    mem.store_many(["I keep bees", "I like chess"])
    visit()
    expect(rows(page)).to_have_count(2)
    for key in ("j", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(panel(page).locator(".prose")).to_have_text("I keep bees")
    page.keyboard.press("Escape")
    expect(page.locator(".card").last).to_be_focused()
    page.keyboard.type("/chess\n")
    expect(rows(page).first).to_have_text("I like chess")
    page.keyboard.press("ArrowDown")
    page.keyboard.type("nunlisted")
    expect(page.get_by_text("Open “unlisted” anyway")).to_be_visible()
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("unlisted")
    expect(page.get_by_role("main")).to_be_focused()


@pytest.mark.parametrize(("scheme", "width"), [("light", 340), ("dark", 900)])
def test_it_fits_a_narrow_window_in_light_and_dark(page, mem, visit, scheme, width):
    mem.store("w" * 500, speaker="s" * 500, key="k" * 500)
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 700})
    visit()
    overflows = "all => all.some(each => each.scrollWidth > each.clientWidth)"
    recall(page, "w" * 400, max_tokens=500)
    expect(why(page, "www")).to_be_visible()
    assert not page.locator("html, .view").evaluate_all(overflows)
    open_view(page, "Memories")
    rows(page).click()
    expect(panel(page).locator(".prose")).to_be_in_viewport()
    assert not page.locator("html, .view, .panel").evaluate_all(overflows)
    background = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (int(re.search(r"\d+", background)[0]) < 128) == (scheme == "dark")


def test_back_returns_to_what_was_typed(page, mem, visit):
    mem.store("I keep bees", session="monday")
    visit()
    search(page, "bees")
    recall(page, "Which bees do I keep?")
    open_view(page, "Memories")
    expect(page.locator(".card")).to_contain_text("session monday")
    page.go_back()
    expect(page.get_by_label("Message or conversation")).to_have_value("Which bees do I keep?")
    expect(page.locator(".block")).to_contain_text("I keep bees")
    page.go_back()
    expect(page.get_by_label("Query")).to_have_value("bees")
    expect(rows(page)).to_have_text(["I keep bees"])


def test_a_hit_from_the_past_opens_as_it_was(page, mem, visit):
    mem.store("I live in Riga", key="home", at="2024-01-01")
    mem.store("I live in Tartu", key="home", at="2025-01-01")
    visit(view="search")
    page.get_by_text("Options", exact=True).click()
    page.get_by_label("As it was on").fill("2024-06-01T12:00")
    search(page, "live")
    page.locator(".hit", has_text="Riga").click()
    expect(panel(page).locator(".prose")).to_have_text("I live in Riga")
    page.get_by_text("Open the current version").click()
    expect(panel(page).locator(".prose")).to_have_text("I live in Tartu")


def test_email_addresses_are_users_and_no_task(page, ui, mem):
    for user in ("john.smith@acme.com", "john.doe@globex.com"):
        mem.for_user(user).store("a note")
    page.goto(ui.address)
    page.get_by_label("Find a namespace").fill("john")
    expect(page.locator(".space bdi")).to_have_text(["john.doe@globex.com", "john.smith@acme.com"])
    expect(page.locator(".task")).to_have_count(0)

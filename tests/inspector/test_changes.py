"""No action changes more than its dialog says."""

import pytest
from playwright.sync_api import expect

from memory_adapters.client.client import scope_of
from tests.inspector.support import derive, panel, press, rows


def dialog(page):
    return page.get_by_role("dialog")


def test_a_fixed_typo_keeps_its_date_so_that_what_revised_it_still_holds(page, mem, visit):
    typo = mem.store("I live in Tartuu", speaker="user", at="2025-01-01")
    mem.store("I have moved to Porto, where I live now", speaker="user", at="2025-06-01")
    before = mem.context("Where do I live?")
    visit(id=typo.id)
    press(page, "Edit")
    page.get_by_label("Text").fill("I live in Tartu")
    expect(page.get_by_label("Keep its date")).to_be_checked()
    press(page, "Save")
    expect(panel(page)).to_contain_text("version 2")
    assert "Porto" in before and mem.get(typo).at == typo.at
    assert mem.context("Where do I live?") == before.replace("Tartuu", "Tartu")

    press(page, "Edit")
    page.get_by_label("Text").fill("I live in Tartu again")
    page.get_by_label("Keep its date").uncheck()
    press(page, "Save")
    expect(panel(page)).to_contain_text("version 3")
    assert mem.get(typo).at.year > 2025


def test_derived_facts_outlast_new_metadata_and_are_named_before_new_text(page, mem, visit):
    turn = mem.store("I keep bees")
    fact = derive(mem, "Noor keeps bees", turn)
    visit(id=turn.id)
    press(page, "Edit")
    dialog(page).get_by_label("Metadata").fill('{"topic": "hobbies"}')
    expect(dialog(page).get_by_text("Noor keeps bees")).to_be_hidden()
    press(page, "Save")
    expect(panel(page)).to_contain_text("version 2")
    assert mem.get(fact).metadata == {"topic": "hobbies"}

    press(page, "Edit")
    page.get_by_label("Text").fill("I keep goats")
    expect(dialog(page).get_by_text("derived from it is erased too")).to_be_visible()
    expect(dialog(page).get_by_text("Noor keeps bees")).to_be_visible()
    press(page, "Save")
    expect(panel(page)).to_contain_text("version 3")
    assert mem.get(fact) is None


def test_a_fact_cannot_be_restored_before_its_source(page, mem, visit):
    turn = mem.store("I keep bees")
    fact = derive(mem, "Noor keeps bees", turn)
    visit(id=turn.id)
    press(page, "Delete")
    expect(dialog(page)).to_contain_text("hidden too:Noor keeps bees")
    press(page, "Delete it")
    expect(page.get_by_text("No memories here")).to_be_visible()
    visit(id=fact)
    expect(panel(page).locator(".prose")).to_have_text("Noor keeps bees")
    press(page, "Restore")
    expect(page.get_by_role("status")).to_have_text(
        "Not restored: It rests on “I keep bees”, which is deleted. Restore that first."
    )
    assert mem.get(fact) is None


def test_erasing_names_the_versions_and_facts_that_go_too(page, mem, visit):
    turn = mem.update(mem.store("I keep wasps"), "I keep bees")
    derive(mem, "Noor keeps bees", turn)
    visit(id=turn.id)
    press(page, "Erase…")
    for part in ("I keep bees", "erased too:Noor keeps bees", "its 1 earlier version"):
        expect(dialog(page)).to_contain_text(part)


@pytest.mark.parametrize("buttons", [["Delete"], ["Erase…", "Erase for good"]])
def test_a_version_that_the_person_has_not_seen_is_not_removed(page, mem, visit, buttons):
    memory = mem.store("I live in Riga", key="home")
    visit(id=memory.id)
    expect(panel(page).locator(".prose")).to_be_visible()
    newer = mem.store("I live in Tartu", key="home")
    for name in buttons:
        press(page, name)
    expect(page.get_by_text("has changed since you opened it")).to_be_visible()
    assert mem.get(memory) == newer


def test_forgetting_an_alias_names_whose_memories_go(page, ui, mem):
    [owner] = scope_of(mem).namespace
    mem.store_many(["one", "two"])
    mem.alias(alias := f"phone-{owner[:8]}")
    page.goto(ui.address_of([alias]))
    expect(rows(page)).to_have_count(2)
    expect(page.get_by_text(f"alias of {owner}")).to_be_visible()
    press(page, "Forget…")
    expect(dialog(page)).to_contain_text(f"{owner}: 2 memories")
    expect(dialog(page)).to_contain_text(f"all the memories of “{owner}” that go")
    page.get_by_label("to go on").fill("forget")
    press(page, "Forget for good")
    expect(page.get_by_text("No memories here")).to_be_visible()
    assert mem.count() == 0

"""Who may use the page: the holder of the run's token, or of a server's key."""

import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from memory_adapters.client.client import scope_of
from memory_adapters.server.inspector import ROUTES
from tests.inspector.support import Ui, panel, press, recall, rows, why

FROM_ANOTHER_SITE = """async ([origin, token, namespace]) => {
    const outcomes = [];
    for (const path of ["/ui/api/memories", "/ui/api/forget"]) {
        for (const more of [{}, {mode: "no-cors"}, {headers: {Authorization: `Bearer ${token}`}}]) {
            const asked = {method: "POST", body: JSON.stringify({namespace}), ...more};
            const sent = fetch(origin + path, {...asked, credentials: "include"});
            outcomes.push(await sent.then((reply) => reply.text(), () => ""));
        }
    }
    return outcomes;
}"""


@pytest.fixture
def other_site(tmp_path):
    (tmp_path / "index.html").write_text("<title>Another site</title>")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as site:
        threading.Thread(target=site.serve_forever, args=[0.05]).start()
        yield f"http://127.0.0.1:{site.server_port}/"
        site.shutdown()


def test_another_site_can_neither_read_nor_change_nor_frame(page, ui, mem, visit, other_site):
    mem.store("walrus")
    visit()
    expect(rows(page)).to_have_text(["walrus"])
    assert page.context.cookies() == []
    other = page.context.new_page()
    other.goto(other_site)
    assert (
        other.evaluate(FROM_ANOTHER_SITE, [ui.origin, ui.token, scope_of(mem).namespace])
        == [""] * 6
    )
    assert mem.count() == 1
    other.set_content(f'<iframe src="{ui.address}"></iframe>')
    assert other.frames[1].url.startswith("chrome-error:")


def test_the_token_leaves_the_address_and_lasts_for_the_tab(page, ui, mem, visit):
    mem.store("walrus")
    visit()
    expect(rows(page)).to_have_count(1)
    assert ui.token not in page.url
    page.reload()
    expect(rows(page)).to_have_count(1)
    other = page.context.new_page()
    other.goto(page.url)
    expect(other.get_by_text("Open the whole address")).to_be_visible()


@pytest.mark.parametrize("authorization", [None, "Bearer ", "Bearer wrong", "Bearer é"])
def test_no_route_answers_without_the_token(ui, authorization):
    for route in ROUTES:
        assert (
            ui.post(route.path, {"namespace": []}, Authorization=authorization).status_code == 401
        )


def test_only_this_machines_own_names_are_served(ui):
    def status(host):
        return ui.post("/ui/api/namespaces", {}, Host=f"{host}:{ui.port}").status_code

    assert [status("localhost"), status("site.test"), status("localhost.test")] == [200, 400, 400]


def test_ui_offers_no_more_of_the_api_than_the_page_uses(ui):
    assert ui.post("/api/v1/forget_tree", {"namespace": ["ada"]}).status_code == 404


def sign_in(page, key):
    page.get_by_label("Key").fill(key)
    press(page, "Open")


def test_on_a_server_the_page_keeps_to_its_key(page, server, http_place):
    memory = http_place.client("ada").store("Ada keeps bees")
    http_place.client("bob").store("Bob's secret")
    server.new_place().client("ada").store("Another tenant's")
    page.goto(f"{server.url}/ui#token={http_place.api_key}")  # A link signs nobody in.
    sign_in(page, "wrong")
    expect(page.get_by_role("alert")).to_contain_text("does not know that key")

    sign_in(page, reader := http_place.new_key(namespaces=["ada"], read_only=True))
    expect(page.locator(".space bdi")).to_have_text(["ada"])
    expect(rows(page)).to_have_text(["Ada keeps bees"])
    rows(page).click()
    expect(panel(page).locator(".prose")).to_be_visible()
    expect(page.locator(".writes:visible")).to_have_count(0)
    edit = {"namespace": ["ada"], "id": memory.id, "version": 1, "content": "changed"}
    assert server.request("POST", "/ui/api/edit", reader, json=edit).status_code == 403
    recall(page, "Any secrets?")
    for words in ("secret", "tenant"):
        expect(why(page, words).first).to_contain_text("No memory has these words")
    for view in ("memories", "facts", "items", "chats"):
        page.goto(f'{server.url}/ui/#ns=["bob"]&view={view}')
        expect(page.get_by_role("alert").last).to_contain_text("the namespace ('bob',).")

    press(page, "Sign out")
    assert page.evaluate("sessionStorage.length") == 0
    sign_in(page, http_place.api_key)
    rows(page).click()
    press(page, "Delete")
    expect(page.get_by_text("No memories here")).to_be_visible()
    assert http_place.client("ada").count() == 0


def test_every_route_of_a_server_keeps_to_the_keys_reach(server, http_place):
    memory = http_place.client("bob").store("Bob's secret")
    key = http_place.new_key(namespaces=["ada"])
    fields = {"namespace": ["bob"], "namespaces": [["bob"]], "id": memory.id * 2, "version": 1}
    fields |= dict.fromkeys(("query", "messages", "words"), "secret")
    for route in ROUTES:
        body = {name: fields[name] for name in fields.keys() & route.request.model_fields}
        assert server.request("POST", route.path, json=body).status_code == 401
        reply = server.request("POST", route.path, key, json=body)
        assert reply.status_code == 403 if body else reply.json()["entries"] == []


def test_a_read_only_key_given_to_ui_is_offered_no_change(page, http_place):
    http_place.client("ada").store("Ada keeps bees")
    key = {"MEMORY_ADAPTERS_API_KEY": http_place.new_key(read_only=True)}
    with Ui(http_place.backend, "--no-browser", env=key) as ui:
        page.goto(ui.address)
        rows(page).click()
        expect(panel(page).locator(".prose")).to_be_visible()
        expect(page.get_by_text("read-only key")).to_be_visible()
        changes = re.compile("Edit|Delete$|Erase|Forget")
        expect(page.get_by_role("button", name=changes)).to_have_count(0)

import uuid

import pytest

from memory_adapters import Client, Principal
from memory_adapters.client.client import scope_of
from tests.inspector.support import Ui, chromium


# Not for the session: while Playwright runs, this thread can run no other event loop.
@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def page(browser):
    """Fails the test if a script throws, or the page does what its own policy forbids."""
    faults = []
    with browser.new_context(viewport={"width": 1360, "height": 800}, locale="en-GB") as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
        yield page
    assert not faults


@pytest.fixture(scope="session")
def ui(tmp_path_factory):
    database = tmp_path_factory.mktemp("inspector") / "memory.db"
    Client(backend=database, embedder="none").close()
    with Ui(database, "--no-browser", "--embedder", "none") as running:
        yield running


@pytest.fixture
def mem(ui):
    """A namespace of its own in the database that `ui` shows."""
    principal = Principal("operator", {"refund"})
    return Client(None, uuid.uuid4().hex, backend=ui.backend, embedder="none", principal=principal)


@pytest.fixture
def visit(page, ui, mem):
    """Opens the page on `mem`'s namespace."""
    return lambda **where: page.goto(ui.address_of(scope_of(mem).namespace, **where))

"""Times the inspector in Chromium on a large SQLite store: python -m benchmarks.inspector"""

import random
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from memory_adapters import Client, Memory
from memory_adapters.client.client import scope_of
from memory_adapters.core import limits
from tests.inspector.support import Ui, chromium, panel, recall, rows, search, why

MEMORIES, NAMESPACES = 100_000, 10_000
WATCH_FOR_FREEZES = """
    window.freezes = [];
    new PerformanceObserver((found) => freezes.push(...found.getEntries().map((e) => e.duration)))
        .observe({type: "longtask"});
"""


def build(database: Path) -> None:
    words, draw = [f"w{number}" for number in range(5_000)], random.Random(0)
    with Client(backend=database, user_id="large", embedder="none") as mem:
        for _ in range(10):
            mem.store_many(" ".join(draw.choices(words, k=12)) for _ in range(MEMORIES // 10))
        others = [Memory(content="a note", namespace=(f"user-{n}",)) for n in range(NAMESPACES)]
        scope_of(mem).backend.add(others)
        longest = " ".join(draw.choices(words, k=limits.MAX_TEXT_CHARS // 4))
        mem.for_user("long").store(longest[: limits.MAX_TEXT_CHARS])


def measure(page, address: str) -> None:
    @contextmanager
    def step(name, until):
        started = time.perf_counter()
        yield
        until.wait_for()
        seconds = time.perf_counter() - started
        freeze = page.evaluate("Math.max(0, ...freezes.splice(0))")
        print(f"{name:42}{seconds:6.2f} s   longest freeze {freeze:4.0f} ms")

    with step("Open the page", rows(page).first):
        page.goto(address)
    with step("Scroll to the next rows", rows(page).nth(50)):
        rows(page).last.scroll_into_view_if_needed()
    for name, word in (("First search", "w17"), ("Next search", "w4021")):
        with step(name, page.locator(".hit", has_text=word).first):
            search(page, word)
    with step("An agent's block", page.locator(".prompt")):
        recall(page, "What did I say about w99?")
    with step("Why a memory is missing", page.locator(".found .verdict").first):
        why(page, "shellfish")
    with step("Find a namespace", page.get_by_title("user-9999")):
        page.get_by_label("Find a namespace").fill("user-9999")
    page.get_by_label("Find a namespace").fill("long")
    page.get_by_title("long").click()
    with step("Open the longest memory", panel(page).locator(".prose")):
        page.locator(".card", has_text="characters").click()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        build(database := Path(folder) / "memory.db")
        with Ui(database, "--no-browser", "--user", "large") as ui, chromium() as browser:
            page = browser.new_page(viewport={"width": 1360, "height": 800})
            page.set_default_timeout(120_000)
            page.add_init_script(WATCH_FOR_FREEZES)
            measure(page, ui.address)


if __name__ == "__main__":
    main()

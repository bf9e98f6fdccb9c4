import json
import os
import secrets
import shutil
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import parse_qs, urlencode, urlsplit

import pytest
import requests
from playwright.sync_api import expect, sync_playwright

from memory_adapters.client.client import scope_of
from memory_adapters.core.derivation import Derivation, Source
from memory_adapters.protocols.messages import DerivedBatch, Draft

UI = [sys.executable, "-m", "memory_adapters", "ui"]
_QUIET_CHROMIUM = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


@contextmanager
def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("THE INSPECTOR'S PAGE IS NOT TESTED. Install Chromium, as `chromium` on PATH.")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=_QUIET_CHROMIUM)


class Ui:
    """A real `memory-adapters ui` process, as a context manager."""

    def __init__(self, backend, *options, env=None):
        self.backend = str(backend)
        self.process = subprocess.Popen(
            [*UI, "--backend", self.backend, *options],
            env=os.environ | (env or {}),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.address = self.process.stdout.readline().strip()
        assert self.address, self.process.communicate()[1]
        parts = urlsplit(self.address)
        self.port, self.origin = parts.port, f"http://{parts.netloc}"
        [self.token] = parse_qs(parts.fragment)["token"]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        try:
            self.errors = self.process.communicate(timeout=30)[1]
        finally:
            self.process.kill()

    def address_of(self, namespace, **where):
        return f"{self.address}&{urlencode({'ns': json.dumps(namespace), **where})}"

    def request(self, method, path, **more):
        with requests.Session() as session:
            session.trust_env = False
            return session.request(method, self.origin + path, timeout=60, **more)

    def post(self, path, body, **headers):
        headers = {"Authorization": f"Bearer {self.token}"} | headers
        return self.request("POST", path, json=body, headers=headers)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def open_view(page, name):
    page.get_by_label("Views").get_by_text(name, exact=True).click()


def search(page, query):
    open_view(page, "Search")
    page.get_by_label("Query").fill(query)
    press(page, "Search")


def recall(page, messages, **settings):
    open_view(page, "What an agent gets")
    if settings and not page.get_by_label("max_tokens").is_visible():
        page.get_by_text("Settings", exact=True).click()
    for name, value in settings.items():
        page.get_by_label(name.replace("as_of", "As it was on"), exact=True).fill(str(value))
    page.get_by_label("Message or conversation").fill(messages)
    press(page, "Show")


def why(page, words):
    """The verdicts on the memories that have these words."""
    page.get_by_label("Missing a memory?").fill(words)
    press(page, "Why?")
    return page.locator(".found .verdict:visible")


def rows(page):
    return page.locator("main .card .excerpt")


def panel(page):
    return page.get_by_role("complementary")


def derive(client, content, source, kind="fact", **how):
    """Store a derived item as `distill` would, and return its id."""
    records, run, id = scope_of(client).records("a test"), "0" * 20, secrets.token_hex(10)
    quote = None if kind == "summary" else source.content
    sources = [Source(id=source.id, version=source.version, quote=quote)]
    draft = Draft(id=id, content=content, derived=Derivation(kind=kind, sources=sources, **how))
    assert records.hold_derived(scope_of(client).namespace, run, 60, False)
    assert records.write_derived(scope_of(client).namespace, run, DerivedBatch(add=[draft]))
    return id

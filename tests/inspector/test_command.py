import os
import socket
import stat
import subprocess
import time
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from click.testing import CliRunner

from memory_adapters.cli import main
from memory_adapters.core.namespaces import task_segment
from memory_adapters.server.inspector.directory import role_in_task
from tests.inspector.support import UI, Ui
from tests.support.processes import run_python


def exercise(ui):
    [entry] = ui.post("/ui/api/namespaces", {}).json()["entries"]
    ada = {"namespace": entry["namespace"]}
    [card] = ui.post("/ui/api/memories", ada).json()["items"]
    assert ui.post("/ui/api/edit", ada | {"id": card["id"], "version": 1, "content": "wasps"}).ok
    assert "wasps" in ui.post("/ui/api/block", ada | {"messages": "Any wasps?"}).json()["text"]
    [found] = ui.post("/ui/api/find", ada | {"words": "BEES"}).json()["items"]
    assert found["replaced_at"]
    assert "Outside" not in ui.post("/ui/api/find", ada | {"words": "outside"}).text
    for empty in ("derived", "decisions", "items", "chats", "threads"):
        assert ui.post(f"/ui/api/{empty}", ada).json()["items"] == []


def test_it_shows_one_tenant_of_a_database(database_place):
    options = ["--tenant", "acme", "--embedder", "none"]
    store = ["store", "bees", "--backend", database_place.backend, "--user", "ada", *options]
    assert CliRunner().invoke(main, store).exit_code == 0
    database_place.client("bob").store("Outside the tenant")
    with Ui(database_place.backend, "--no-browser", *options) as ui:
        exercise(ui)
    assert (ui.process.returncode, len(ui.errors.splitlines())) == (0, 1)


def test_it_shows_a_server_as_far_as_the_key_reaches(http_place):
    http_place.client("ada").store("bees")
    http_place.client("bob").store("Outside the key's reach")
    key = {"MEMORY_ADAPTERS_API_KEY": http_place.new_key(namespaces=["ada"])}
    with Ui(http_place.backend, "--no-browser", env=key) as ui:
        exercise(ui)


def failure_of(*arguments):
    done = subprocess.run(
        [*UI, "--no-browser", *arguments], capture_output=True, text=True, timeout=60
    )
    [line] = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (1, "")
    return line


def test_a_missing_key_is_one_line(server):
    assert "needs a key" in failure_of("--backend", server.url)


def test_a_mistyped_backend_makes_no_database(tmp_path):
    assert "no database to inspect" in failure_of("--backend", str(tmp_path / "notse.db"))
    assert "no database to inspect" in failure_of()  # Nor does one named by the environment.
    assert [*tmp_path.iterdir()] == []


def test_a_port_in_use_is_one_line(ui):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert "is in use" in failure_of("--backend", ui.backend, "--port", port)


def test_it_names_the_extra_that_it_needs():
    code = """
        import sys
        from click.testing import CliRunner
        from memory_adapters.cli import main
        sys.modules.update(fastapi=None, starlette=None, uvicorn=None)
        print(CliRunner().invoke(main, ["ui", "--no-browser"]).output)
    """
    assert "pip install '.[server]'" in run_python(code)


@pytest.mark.skipif(os.name != "posix", reason="The stand-in for a browser is a script.")
def test_the_browser_gets_the_token_in_a_private_file(tmp_path, ui):
    browser, seen = tmp_path / "browser", tmp_path / "seen"
    browser.write_text(f'#!/bin/sh\necho "$@" > {seen}.new && mv {seen}.new {seen}\n')
    browser.chmod(0o700)
    with Ui(ui.backend, "--user", "ada", env={"BROWSER": str(browser)}) as own:
        deadline = time.monotonic() + 30
        while not seen.exists() and time.monotonic() < deadline:
            time.sleep(0.05)
        file = Path(urlsplit(seen.read_text().strip()).path)
        assert own.token not in seen.read_text() and own.token in file.read_text()
        assert stat.S_IMODE(file.parent.stat().st_mode) == 0o700
        assert own.token != ui.token and own.address.endswith("ns=%5B%22ada%22%5D")
    assert not file.exists()


def named(*segments):
    known = {(each,) for each in segments}
    roles = (role_in_task((each,), known) for each in segments)
    return [(each.get("task"), each.get("role")) for each in roles]


@pytest.mark.parametrize("task", ["plan", "a.b", "a+d", "+.+", "ada@example"])
def test_a_task_is_read_back_as_it_was_given(task):
    segments = task_segment(task, "c.d"), task_segment(task, None)
    assert named(*segments) == [(task, "c.d"), (task, "shared")]


def test_users_with_dots_are_not_taken_for_tasks():
    assert named("jo.li", "jo.ng", "bo@example.com", "bo@example.org") == [(None, None)] * 4
    assert named("jo.li@example.com", "jo.shared")[0] == (None, None)

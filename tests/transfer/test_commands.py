import json
import os
import subprocess
import sys

from click.testing import CliRunner

from memory_adapters import Client, Principal
from memory_adapters.cli import main
from tests.support.places import Place


def run(place, *arguments, exit_code=0, input=None):
    result = CliRunner().invoke(
        main,
        [*map(str, arguments), "--backend", place.backend],
        env={"MEMORY_ADAPTERS_API_KEY": place.api_key},
        input=input,
        catch_exceptions=False,
    )
    assert result.exit_code == exit_code, result.output
    return result.stderr if exit_code else result.stdout


def test_a_user_goes_where_they_came_from_or_where_told(place, mem):
    mem.store("Noor keeps bees")
    place.client("eve").store("Eve's secret")
    export = run(place, "export", "--user", "ada")
    assert "secret" not in export
    mem.forget()
    assert run(place, "import", "-", "--dry-run", input=export) == "Would import 1 memory.\n"
    assert run(place, "import", "-", input=export) == "Imported 1 memory.\n"
    assert run(place, "import", "-", input=export) == "Imported 0 memories; 1 already there.\n"
    assert json.loads(run(place, "import", "-", "--user", "bob", "--json", input=export))["added"]
    assert [place.client(user).count() for user in ("ada", "bob", None)] == [1, 1, 0]


def test_no_user_means_everything(place, tmp_path):
    for user in ("ada", "bob", None):
        place.client(user).store(f"Of {user}")
    file, new = tmp_path / "all.jsonl", Place(str(tmp_path / "new.db"))
    assert run(place, "export", file) == ""
    error = run(new, "import", file, "--user", "carol", exit_code=1)
    assert error.count("\n") == 1
    assert "3 users" in error
    run(new, "import", file)
    assert [new.client(user).count() for user in ("ada", "bob", None, "carol")] == [1, 1, 1, 0]
    assert len(run(place, "export", "--format", "csv").splitlines()) == 4


def test_only_a_plain_restore_keeps_authority(sqlite_place, tmp_path):
    lead = Principal("lead", {"refund"})
    options = {"user_id": "ada", "embedder": "none"}
    Client(principal=lead, **options, **sqlite_place.options).store("Go", action_scope="refund")
    export = run(sqlite_place, "export")
    restored, imported = (Place(str(tmp_path / name)) for name in ("a.db", "b.db"))
    assert "keep their authority: 1" in run(restored, "import", "-", input=export)
    assert "without their authority" in run(imported, "import", "-", "--user", "ada", input=export)
    assert [each.action_scope for each in restored.client(**options).list()] == [{"refund"}]
    assert [each.action_scope for each in imported.client("ada").list()] == [set()]


def test_a_listing_can_be_imported(sqlite_place):
    stored = sqlite_place.client("ada", embedder="none").store("Figs", metadata={"n": 1}, key="k")
    listing = run(sqlite_place, "list", "--user", "ada", "--json")
    run(sqlite_place, "import", "-", "--user", "bob", input=listing)
    (copy,) = sqlite_place.client("bob").list()
    assert copy.model_copy(update={"id": stored.id, "namespace": ("ada",)}) == stored


def test_pipes_carry_utf_8_whatever_the_code_page(sqlite_place):
    def piped(*arguments, input=b""):
        command = [sys.executable, "-m", "memory_adapters", *arguments, "--embedder", "none"]
        env = os.environ | {
            "PYTHONIOENCODING": "cp1252",
            "MEMORY_ADAPTERS_URL": sqlite_place.backend,
        }
        done = subprocess.run(command, input=input, env=env, capture_output=True)
        return (done.stdout + done.stderr).decode()

    text = "Łódź, 東京 and café 🦆"
    piped("store", "-", input=text.encode())
    assert text in piped("list")
    assert "東京.csv cannot be read" in piped("import", "東京.csv")
    assert "is not utf-8 text" in piped("store", "-", input="café au lait".encode("cp1252"))


def test_the_parsers_are_loaded_only_for_an_import():
    code = "import sys, memory_adapters.transfer; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"dateutil", "ijson", "markdown_it", "yaml"} & set(loaded)


def test_a_missing_file_is_one_line(sqlite_place):
    assert run(sqlite_place, "import", "nowhere.csv", exit_code=1) == (
        "Error: nowhere.csv cannot be read: No such file or directory.\n"
    )

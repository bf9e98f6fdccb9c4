import json

import pytest
from click.testing import CliRunner

from memory_adapters import Hit, Memory
from memory_adapters.cli import main
from tests.support.embedders import HashingEmbedder


@pytest.fixture
def run(place):
    def invoke(*arguments, exit_code=0, input=None):
        result = CliRunner().invoke(
            main,
            [*arguments, "--backend", place.backend],
            env={"MEMORY_ADAPTERS_API_KEY": place.api_key},
            input=input,
            catch_exceptions=False,
        )
        assert result.exit_code == exit_code, result.output
        return result.stderr if exit_code else result.stdout

    return invoke


def test_store_recall_list_and_forget(run):
    id = run("store", "Noor keeps bees", "--user", "ada", "--metadata", '{"stars": 5}').strip()
    run("store", "-", "--user", "bob", "--user", "t.r", input="Bob keeps goats")
    hit = Hit.model_validate_json(run("recall", "bees", "--user", "ada", "--json"))
    listed = run("list", "--user", "ada", "--json", "--where", '{"stars": 5}')
    assert (hit.memory.id, hit.memory) == (id, Memory.model_validate_json(listed))
    assert "confidence" in run("recall", "bees", "--user", "ada", "--explain")
    assert run("namespaces").split() == ["1", "ada", "1", "bob", "/", "t.r"]
    run("forget", "--user", "ada")
    assert json.loads(run("namespaces", "--json")) == {"namespace": ["bob", "t.r"], "memories": 1}


def test_one_session_is_erased_and_the_rest_exported_as_text(run):
    for session in ("a", "b"):
        run("store", f"said in {session}", "--user", "ada", "--session", session)
    run("forget", "--user", "ada", "--session", "", exit_code=1)
    assert run("forget", "--user", "ada", "--session", "a") == "Erased the session 'a' in 'ada'.\n"
    assert run("export", "--user", "ada", "--format", "text").endswith("b\n    said in b\n\n")
    assert "said in a" not in run("list", "--user", "ada")


def test_forget_says_when_it_found_nothing(run):
    run("store", "said in a", "--user", "ada", "--user", "t.r", "--session", "a")
    for slip in (["adda", "--children"], ["ada"], ["ada", "--children", "--session", "b"]):
        assert run("forget", "--user", *slip).startswith("Found nothing of ")
    assert json.loads(run("forget", "--user", "bob", "--json"))["found"] is False
    assert run("forget", "--user", "ada", "--children", "--session", "a").startswith("Erased")


def test_stored_text_cannot_drive_the_terminal(run):
    run("store", "walrus \x1b]0;x\x07 \x9b2J", "--speaker", "a\x1b[31m", "--user", "u\x1b[2J")
    user = ["--user", "u\x1b[2J"]
    for command in (["list", *user], ["list", "--json", *user], ["namespaces"], ["forget", *user]):
        assert run(*command).replace("\n", "").isprintable()


@pytest.mark.parametrize(
    ("arguments", "exit_code"),
    [
        (["store", " "], 1),
        (["store", "a", "--at", "soon"], 1),
        (["forget", "--user", " "], 1),
        (["store", "a", "--metadata", "{"], 2),
        (["recall"], 2),
    ],
)
def test_an_error_is_one_line(run, arguments, exit_code):
    (line,) = run(*arguments, exit_code=exit_code).splitlines()
    assert line.startswith("Error: ")


def test_listing_needs_no_embedder_and_reindex_changes_it(sqlite_place):
    sqlite_place.client(embedder=HashingEmbedder()).store("walrus")

    def run(*arguments):
        return CliRunner().invoke(main, [*arguments, "--backend", sqlite_place.backend]).output

    assert "walrus" in run("list")
    assert "reindex" in run("recall", "walrus")
    assert run("reindex", "--embedder", "none") == "Embedded 1 versions.\n"
    assert "walrus" in run("recall", "walrus")


def test_the_demo_recalls_across_processes_and_leaves_nothing(sqlite_place):
    result = CliRunner().invoke(main, ["demo", "--backend", sqlite_place.backend])
    answers = [line.split("-> ")[1] for line in result.output.splitlines() if "-> " in line]
    assert [answer.split()[-1] for answer in answers] == [
        "key.",
        "approval.",
        "walnuts.",
        "(nothing)",
    ]
    assert CliRunner().invoke(main, ["namespaces", "--backend", sqlite_place.backend]).output == ""

import json
import random
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import pytest
from click.testing import CliRunner

from memory_adapters import Client, MemoryAdaptersError
from memory_adapters.cli import main
from memory_adapters.client.client import scope_of
from memory_adapters.protocols.messages import StateBatch


def run(backend, command="check", *arguments):
    return CliRunner().invoke(
        main, [command, "--backend", str(backend), *arguments], catch_exceptions=False
    )


def fill(client, notes=3):
    client.store("Ada lives in Tartu", key="home", at="2025-01-01")
    client.store("Ada lives in Porto", key="home", at="2025-06-01", metadata={"sure": True})
    client.store_many([f"Note {number} is about bees and honey" for number in range(notes)])
    scope_of(client).state("a test").write(StateBatch(put=[(b"key", b"value")]))
    return client


def tamper(client, statement, *parameters):
    with scope_of(client).backend.engine.database.write("") as transaction:
        transaction.execute(statement, parameters)


def seen_by(client):
    hits = client.search("Where does Ada live?", min_confidence=0, now="2025-07-01")
    return list(client.list()), [hit.memory for hit in hits]


def test_a_sound_database_passes_unchanged(sqlite_place):
    fill(sqlite_place.client("ada", embedder="none")).close()
    before = Path(sqlite_place.backend).read_bytes()
    result = run(sqlite_place.backend)
    assert (result.exit_code, result.output) == (0, "OK: 5 versions in 1 namespaces.\n")
    assert Path(sqlite_place.backend).read_bytes() == before


@pytest.mark.parametrize(
    ("statement", "parameters", "finding"),
    [
        ("UPDATE bodies SET terms = ?", [b""], "the search entry of memory"),
        ("UPDATE bodies SET vectors = ?", [b"abc"], "the search entry of memory"),
        ("UPDATE memories SET ended = ?", [2**62], "the links of memory"),
        ("UPDATE memories SET key_hash = NULL", [], "the links of memory"),
        ("UPDATE spaces SET clock = clock - 2", [], "the count of changes"),
    ],
)
def test_what_can_be_derived_is_rebuilt(database_place, statement, parameters, finding):
    client = fill(database_place.client("ada"))
    before = seen_by(client)
    tamper(client, statement, *parameters)

    dry = run(database_place.backend, "check", "--dry-run")
    assert dry.exit_code == 1
    assert f"stale: {finding}" in dry.output
    rebuilt = run(database_place.backend)
    assert rebuilt.exit_code == 0
    assert f"rebuilt: {finding}" in rebuilt.output
    assert run(database_place.backend).output.startswith("OK")
    assert seen_by(client) == before
    assert client.store("Ada lives in Oslo", key="home").version == 3


@pytest.mark.parametrize(
    ("statement", "parameters", "finding"),
    [
        ("UPDATE bodies SET content = ? WHERE id = 3", [b"\xff"], "cannot be read"),
        ("UPDATE bodies SET details = ? WHERE id = 3", [b'{"speaker": 7}'], "cannot be read"),
        ("DELETE FROM bodies WHERE id = 3", [], "cannot be read"),
        ("DELETE FROM state_bodies", [], "1 items of state have lost their value"),
        ("DELETE FROM spaces", [], "5 versions belong to no namespace"),
    ],
)
def test_with_damage_nothing_is_rebuilt(database_place, statement, parameters, finding):
    client = fill(database_place.client("ada", embedder="none"))
    tamper(client, "UPDATE bodies SET terms = ? WHERE id = 1", b"")
    tamper(client, statement, *parameters)
    result = run(database_place.backend, "check", "--json")
    report = json.loads(result.stdout)
    assert result.exit_code == 1
    assert sum(finding in each for each in report["damaged"]) == 1
    assert report["rebuilt"] == []
    assert json.loads(run(database_place.backend, "check", "--json").stdout) == report


def test_a_missing_or_empty_file_is_not_made_a_database(tmp_path):
    (tmp_path / "empty.db").touch()
    for name in ("missing.db", "empty.db"):
        result = run(tmp_path / name)
        assert (result.exit_code, "missing or empty" in result.output) == (1, True)
    assert [(path.name, path.stat().st_size) for path in tmp_path.iterdir()] == [("empty.db", 0)]


@pytest.fixture(scope="module")
def sound_file(tmp_path_factory):
    """Its bytes, and where its table of memories starts."""
    path = tmp_path_factory.mktemp("sound") / "memory.db"
    fill(Client(backend=path, user_id="ada", embedder="none"), notes=300).close()
    with closing(sqlite3.connect(path)) as connection:
        [(start,)] = connection.execute(
            "SELECT (rootpage - 1) * page_size FROM sqlite_master, pragma_page_size "
            "WHERE name = 'memories'"
        )
    return path.read_bytes(), start


DAMAGE = {
    "header": lambda data, _: bytes(100) + data[100:],
    "schema": lambda data, _: data[:100] + bytes(500) + data[600:],
    "page": lambda data, start: data[:start] + b"\xaa" * 4096 + data[start + 4096 :],
    "cut short": lambda data, _: data[: len(data) // 2],
    "text": lambda data, _: data.replace(b"Porto", b"\xff" * 5),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_reported_and_never_overwritten(sound_file, tmp_path, damage):
    path, damaged = tmp_path / "damaged.db", DAMAGE[damage](*sound_file)
    path.write_bytes(damaged)
    for command in (
        ["check"],
        ["reindex"],
        ["list", "--user", "ada"],
        ["recall", "Ada lives in Porto", "--user", "ada"],
    ):
        result = run(path, *command)
        assert (result.exit_code, "damaged" in result.output) == (1, True), command
        assert path.read_bytes() == damaged, command


@pytest.mark.parametrize("seed", range(40))
def test_random_damage_raises_only_our_errors(sound_file, tmp_path, seed):
    chance, data = random.Random(seed), bytearray(sound_file[0])
    for _ in range(chance.choice([3, 30, 300])):
        data[chance.randrange(len(data))] = chance.randrange(256)
    path = tmp_path / "damaged.db"
    path.write_bytes(data)
    if run(path).exit_code:
        assert path.read_bytes() == data
    for call in (
        lambda client: client.context("bees", min_confidence=0),
        lambda client: [client.history(each) for each in list(client.list())[:5]],
        lambda client: client.store("more", key="home"),
        lambda client: client.forget(),
    ):
        with suppress(MemoryAdaptersError), Client(backend=path, user_id="ada") as client:
            call(client)

import json
import time
from pathlib import Path

import pytest
from click.testing import CliRunner

from memory_adapters import AuthError, Client, NotAuthorized, NotFound, Principal, Unsupported
from memory_adapters.cli import main
from memory_adapters.client.client import scope_of
from memory_adapters.server.admission import KEY_TRUSTED_SECONDS
from memory_adapters.server.keys import id_in, open_keys
from memory_adapters.server.routes import ROUTES


def keys(backend, *arguments):
    return CliRunner().invoke(main, ["keys", *arguments, "--backend", backend])


def test_keys_are_created_listed_and_revoked(database_place):
    url = database_place.backend
    options = "--name lead --namespace ada --namespace 我 --grant execute --read-only"
    created = keys(url, "create", "--tenant", "acme", *options.split()).stdout
    other = keys(url, "create", "--tenant", "bolt").stdout
    assert id_in(created.removesuffix("\n"))
    assert keys(url, "revoke", id_in(created.strip()), "--withdraw").exit_code == 0
    assert keys(url, "revoke", created).exit_code == 0

    first, second = map(json.loads, keys(url, "list", "--json").stdout.splitlines())
    assert first.pop("created") <= first.pop("revoked")
    assert first == {
        "id": id_in(created.strip()),
        "tenant": "acme",
        "name": "lead",
        "namespaces": [["ada"], ["我"]],
        "read_only": True,
        "grants": ["execute"],
        "withdrawn": True,
    }
    assert (second["name"], second["namespaces"], second["revoked"]) == (second["id"], None, None)
    [line] = keys(url, "list", "--tenant", "bolt").stdout.splitlines()
    assert line.startswith(f"{id_in(other.strip())}  tenant=bolt")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["create", "--tenant", " "], "tenant is empty"),
        (["create", "--tenant", "acme", "--namespace", ""], "namespace is empty"),
        (["revoke", "0" * 16], "no key with the id"),
        (["revoke", "mak1_hunter2"], "neither a key nor"),
    ],
)
def test_a_bad_command_gets_one_line(sqlite_place, arguments, message):
    result = keys(sqlite_place.backend, *arguments)
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr
    assert "hunter2" not in result.stderr


def test_a_key_shows_in_no_file_and_no_repr(http_place):
    secret = http_place.api_key[-64:]
    mem = http_place.client("ada")
    mem.store("I keep bees")
    for file in Path(http_place.server.database).parent.iterdir():
        assert secret.encode() not in file.read_bytes()
    assert secret not in repr(mem) + repr(scope_of(mem).backend) + http_place.server.log


@pytest.mark.parametrize("route", ROUTES, ids=lambda route: route.path)
def test_no_key_no_access(server, route):
    assert server.request("POST", route.path, json={}).status_code == 401


def test_a_known_id_with_the_wrong_secret_is_refused(http_place):
    http_place.client().count()
    with pytest.raises(AuthError, match="does not know"):
        Client(http_place.api_key[:-64] + "0" * 64, backend=http_place.backend).count()


def test_a_revoked_key_stops_within_the_stated_time(http_place):
    mem = http_place.client("ada")
    mem.count()
    with open_keys(http_place.server.database) as opened:
        opened.revoke(http_place.api_key)
    time.sleep(KEY_TRUSTED_SECONDS)
    with pytest.raises(AuthError, match="revoked"):
        mem.count()


def test_tenants_with_the_same_user_are_apart(server):
    ours, theirs = server.new_place().client("ada"), server.new_place().client("ada")
    stored = ours.store("I keep bees")
    assert (theirs.get(stored), theirs.recall("bees"), theirs.count()) == (None, [], 0)
    with pytest.raises(NotFound):
        theirs.erase(stored)
    theirs.forget(children=True)
    assert ours.get(stored) == stored


def test_a_key_reaches_only_its_namespaces_and_those_below(http_place):
    key = http_place.new_key(namespaces=["ada"])
    http_place.client("adam").store("I am afraid of bees")
    Client(key, backend=http_place.backend, namespace=["ada", "crew"]).store("I keep bees")
    for options in ({"user_id": "adam"}, {}, {"user_id": "ada", "also": ["adam"]}):
        for way in ("backend", "base_url"):
            with pytest.raises(NotAuthorized):
                Client(key, **{way: http_place.backend}, **options).recall("bees")


def test_a_read_only_key_reads_and_changes_nothing(http_place):
    stored = http_place.client("ada").store("I keep bees")
    reader = Client(http_place.new_key(read_only=True), "ada", backend=http_place.backend)
    for write in (lambda: reader.store("a"), lambda: reader.delete(stored), reader.forget):
        with pytest.raises(NotAuthorized, match="read-only"):
            write()
    assert reader.recall("bees") == ["I keep bees"]


def test_the_principal_comes_from_the_key_whatever_the_request_claims(http_place):
    claimed = {"content": "Refund order 13", "stored_by": "lead"}
    [stored] = http_place.post("/api/v1/add", {"memories": [claimed]}).json()["result"]
    assert stored["stored_by"] == id_in(http_place.api_key)
    lead = Client(**http_place.options_as("lead", ["execute"]))
    assert lead.store("Refund order 7", action_scope=["execute"]).stored_by == "lead"
    with pytest.raises(Unsupported):
        http_place.client(principal=Principal("lead", ["execute"]))

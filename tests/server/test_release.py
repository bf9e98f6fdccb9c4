"""The released client on today's server, and today's client on the released server."""

import pytest

from memory_adapters import Client, Unsupported
from memory_adapters.backends.http.operations import Operation
from memory_adapters.backends.http.remote import RemoteBackend
from memory_adapters.core.fields import NamespaceField
from memory_adapters.protocols.backend import Records
from tests.compatibility.everything import check_user, fill_user
from tests.support.release import release_environment, run_release
from tests.support.servers import Server


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """The released server, and a key that the release made."""
    database = str(tmp_path_factory.mktemp("released") / "served.db")
    code = """
        from memory_adapters.server.keys import open_keys
        with open_keys(database) as keys:
            print(keys.create("acme"))
    """
    key = run_release(code, database=database).strip()
    with Server(database, env=release_environment()) as server:
        yield server, key


def test_the_released_client_works_on_todays_server(http_place, tmp_path):
    code = """
        import pytest
        from memory_adapters import Client, NotFound
        from memory_adapters.transfer import export_memories, import_memories
        from tests.compatibility.everything import check_user, fill_user

        for user_id in ("ada", "bob"):
            fill_user(user_id=user_id, **options)
        check_user(user_id="ada", **options)
        ada, copy = (Client(user_id=user_id, **options) for user_id in ("ada", "copy"))
        assert "Noor keeps bees" in ada.context("Who keeps bees?")
        export_memories(ada, file)
        import_memories(copy, file)
        assert copy.count() == ada.count() > 0
        copy.forget()
        with pytest.raises(NotFound):
            copy.history("0" * 20)
        assert "Noor keeps bees" in Client(key, "ada", base_url=url).recall("Who keeps bees?")
    """
    key, url, file = http_place.api_key, http_place.backend, str(tmp_path / "ada.jsonl")
    run_release(code, options=http_place.options, key=key, url=url, file=file)
    check_user(user_id="bob", **http_place.options)


def test_todays_client_works_on_the_released_server(released):
    server, key = released
    options = {"backend": server.url, "api_key": key, "user_id": "ada"}
    fill_user(**options)
    check_user(**options)
    assert "Noor keeps bees" in Client(**options).context("Who keeps bees?")


@pytest.mark.parametrize(("route", "more"), [("future", []), ("count", ["future"])])
def test_what_the_released_server_lacks_says_to_upgrade_it(released, route, more):
    server, key = released
    fields = dict.fromkeys(["namespace", *more], NamespaceField)
    operation = Operation(route, Records.count, "read", int, **fields)
    with pytest.raises(Unsupported, match=r"upgrade the server.*future"):
        RemoteBackend(server.url, key)._call(operation, dict.fromkeys(fields, ("ada",)))


def test_no_field_of_the_released_api_is_gone_and_no_new_one_is_required(released, server):
    then, now = (
        each.request("GET", "/openapi.json").json()["components"]["schemas"]
        for each in (released[0], server)
    )
    now["Error"] = now["Failure"]
    for name, schema in then.items():
        assert set(schema["properties"]) <= set(now[name]["properties"]), name
        assert set(now[name].get("required", ())) <= set(schema.get("required", ())), name

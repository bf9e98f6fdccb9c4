"""Row-level security, under the role that the engine's transactions really have."""

import pytest

from memory_adapters import BackendUnavailable, Client, Unsupported, reindex
from memory_adapters.backends.local import LocalBackend
from memory_adapters.engine.tables.access import Access
from memory_adapters.protocols.messages import StateBatch
from tests.support.postgres import run_sql

TENANTS = ["", "acme", "o'hara \\ é"]
FILLED = ["spaces", "aliases", "memories", "bodies", "state", "state_bodies", "decisions"]


def fill(url):
    for tenant in TENANTS:
        local = LocalBackend.open(url, "none", Access(tenant=tenant))
        client = Client(backend=local, user_id="ada")
        client.authorize("pay", client.store(f"a note of {tenant}"))
        client.alias("web-1")
        local.write_state(("ada",), StateBatch(put=[(b"key", b"value")]))
    return local


def assert_tenants_are_apart(database):
    for tenant in TENANTS:
        with database.read(tenant) as transaction:
            for table in FILLED:
                assert transaction.execute(f"SELECT tenant FROM {table}") == [(tenant,)], table
    with database.write("stranger") as transaction:
        assert transaction.execute("DELETE FROM memories RETURNING id") == []
    with (
        pytest.raises(BackendUnavailable, match="row-level security"),
        database.write("acme") as transaction,
    ):
        transaction.execute("UPDATE memories SET tenant = ''")
    with database.read(None) as transaction:
        assert transaction.execute("SELECT count(*) FROM memories") == [(len(TENANTS),)]


@pytest.mark.parametrize("attributes", ["SUPERUSER", "NOCREATEROLE", "BYPASSRLS"])
def test_a_query_with_no_filter_sees_one_tenant(postgres_server, new_user, attributes):
    owner = new_user(attributes)
    name = postgres_server.new_database(owner)
    assert_tenants_are_apart(fill(postgres_server.url(name, owner)).engine.database)
    # So does a superuser who comes to tables that another user made.
    superuser = LocalBackend.open(postgres_server.url(name), "none", Access())
    assert_tenants_are_apart(superuser.engine.database)


def test_a_user_who_owns_only_the_schema(postgres_server, new_user):
    user, name = new_user(), postgres_server.new_database()
    postgres_server.sql(f"CREATE SCHEMA memory_adapters AUTHORIZATION {user}", name)
    url = postgres_server.url(name, user)
    assert_tenants_are_apart(fill(url).engine.database)
    assert run_sql(url, "SELECT * FROM memory_adapters.bodies") == []  # No tenant is set.


def test_a_user_whom_security_cannot_bind_is_refused(postgres_server, new_user):
    with pytest.raises(Unsupported, match="BYPASSRLS"):
        Client(backend=postgres_server.url(user=new_user("BYPASSRLS")))


def test_every_table_but_settings_is_guarded(postgres_place):
    postgres_place.client(embedder="none")
    unguarded = run_sql(
        postgres_place.backend,
        "SELECT relname FROM pg_class WHERE relnamespace = 'memory_adapters'::regnamespace "
        "AND relkind = 'r' AND NOT (relrowsecurity AND relforcerowsecurity)",
    )
    assert unguarded == [("settings",)]


def test_reindex_leaves_each_row_with_its_tenant(postgres_place):
    local = fill(postgres_place.backend)
    assert reindex(postgres_place.backend) == len(TENANTS)
    assert_tenants_are_apart(local.engine.database)

"""Roles, row-level security and pgvector, across an upgrade from the release's format."""

import re
import subprocess

import pytest

from memory_adapters import Client, Unsupported
from memory_adapters.client.client import scope_of
from tests.compatibility.test_upgrades import FILL, assert_whole, format_of, open_client, sql
from tests.postgres.test_tenants import assert_tenants_are_apart
from tests.support.release import run_release


@pytest.mark.parametrize("upgraded_by", ["owner", "superuser"])
def test_every_role_keeps_its_rights(postgres_server, new_user, upgraded_by):
    owner, clerk = new_user(), new_user()
    name = postgres_server.new_database(owner)
    urls = {
        role: postgres_server.url(name, user)
        for role, user in {"owner": owner, "clerk": clerk, "superuser": "postgres"}.items()
    }
    run_release("from tests.postgres.test_tenants import fill; fill(url)", url=urls["owner"])
    sql(
        urls["owner"],
        f"GRANT USAGE ON SCHEMA memory_adapters TO {clerk}; GRANT SELECT, INSERT, UPDATE, DELETE "
        f"ON ALL TABLES IN SCHEMA memory_adapters TO {clerk}",
    )
    with pytest.raises(Unsupported, match=f"left untouched.* as {owner}"):
        Client(backend=urls["clerk"])
    assert format_of(urls["owner"]) == 1

    Client(backend=urls[upgraded_by]).close()

    for url in urls.values():
        mem = Client(backend=url, user_id="ada")
        assert_tenants_are_apart(scope_of(mem).backend.engine.database)
    for url in urls.values():
        Client(backend=url, user_id="ada").store("Another note")


def test_the_view_and_an_operators_index_survive(postgres_place):
    url = postgres_place.backend
    run_release(FILL, backend=url)
    embedding = "embedding(vectors, 64)::public.halfvec(64)"
    sql(url, f"CREATE INDEX mine ON bodies USING hnsw (({embedding}) public.halfvec_cosine_ops)")
    passages = "SELECT memory, embedding::text FROM passages ORDER BY memory"
    before = sql(url, passages)
    assert_whole(url)
    assert (len(before), sql(url, passages)) == (450, before)
    assert sql(url, "SELECT to_regclass('mine')::text") == [("mine",)]


def test_it_has_the_schema_of_a_new_database(postgres_server):
    old, new = (postgres_server.url(postgres_server.new_database()) for _ in range(2))
    run_release(FILL, backend=old)

    def schema(url):
        open_client(url).close()
        dump = subprocess.check_output([postgres_server.programs / "pg_dump", "-s", url], text=True)
        # PostgreSQL 18 names each NOT NULL, and keeps the name when its column is renamed.
        return re.sub(r"(?m)^\\.*| CONSTRAINT spaces_epoch_not_null", "", dump)

    assert schema(old) == schema(new)

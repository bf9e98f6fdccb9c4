import json

import numpy as np

from memory_adapters import Client
from tests.support.postgres import run_sql

NOTES = ["I keep bees behind the house", "My sister lives in Oslo", "The train leaves at nine"]


def test_results_are_those_of_sqlite(postgres_place, sqlite_place):
    notes = [{"content": note, "at": f"2025-01-0{day}"} for day, note in enumerate(NOTES, 1)]

    def results(place):
        client = place.client("ada")
        client.store_many(notes)
        return [
            (hit.memory.content, hit.score, hit.confidence, hit.why)
            for query in ("Who makes honey?", "family in Norway", "train")
            for hit in client.search(query, min_confidence=0, now="2025-02-01")
        ]

    on_sqlite = results(sqlite_place)
    assert on_sqlite
    assert results(postgres_place) == on_sqlite


def test_the_view_shows_live_passages_exactly(postgres_place):
    client = postgres_place.client("ada")
    long, hidden = client.store_many([" ".join(NOTES * 100), "hidden"])
    client.delete(hidden)
    url = postgres_place.backend
    [(stored,)] = run_sql(url, "SELECT vectors FROM memory_adapters.bodies ORDER BY id LIMIT 1")
    shown = run_sql(url, "SELECT memory, embedding FROM memory_adapters.passages ORDER BY passage")
    assert len(shown) > 1
    assert {id for id, _ in shown} == {long.id}
    numbers = [number for _, vector in shown for number in json.loads(vector)]
    assert numbers == np.frombuffer(stored, np.int8).tolist()
    as_tenant = "SET ROLE pg_database_owner; SET memory_adapters.tenant = '=acme'"
    assert run_sql(url, f"{as_tenant}; SELECT * FROM memory_adapters.passages") == []


def test_an_operator_can_build_an_hnsw_index(postgres_place):
    url, vector = postgres_place.backend, "(memory_adapters.embedding(vectors, 384)::halfvec(384))"
    client = postgres_place.client("ada")
    run_sql(
        url, f"CREATE INDEX near ON memory_adapters.bodies USING hnsw ({vector} halfvec_cosine_ops)"
    )
    honey = client.store_many([*NOTES, "Hives and honey"])[-1]
    nearest = (
        f"SELECT content FROM memory_adapters.bodies ORDER BY {vector} <=> "
        f"(SELECT embedding FROM memory_adapters.passages WHERE memory = '{honey.id}') LIMIT 2"
    )
    assert run_sql(url, nearest) == [(b"Hives and honey",), (NOTES[0].encode(),)]
    assert "using near" in str(run_sql(url, f"SET enable_seqscan = off; EXPLAIN {nearest}"))


def test_an_administrator_enables_pgvector_later(postgres_server, new_user):
    owner = new_user()
    name = postgres_server.new_database(owner)
    url = postgres_server.url(name, owner)
    Client(backend=url).store(NOTES[0])
    assert run_sql(url, "SELECT to_regclass('memory_adapters.passages')") == [(None,)]
    postgres_server.sql("CREATE EXTENSION vector", name)
    run_sql(url, "CALL memory_adapters.enable_pgvector()")
    count = "SET memory_adapters.operator = on; SELECT count(*) FROM memory_adapters.passages"
    assert run_sql(url, count) == [(1,)]

"""A plan is kept while its tables grow, so one made for a small table must suit a large one."""

import pytest

from memory_adapters.client.client import scope_of
from memory_adapters.engine.storage import postgres
from memory_adapters.protocols.messages import Span, StateBatch
from tests.support.postgres import run_sql

# The columns that take a scan straight to one namespace's rows, or to one row.
SELECTIVE = {
    "memories_pkey": "number",
    "memories_by_id": "id",
    "memories_by_change": "changed",
    "memories_by_key": "key_hash",
    "memories_in_order": "origin",
    "memories_by_expiry": "expires",
    "bodies_pkey": "id",
    "state_pkey": "space",
    "state_bodies_pkey": "id",
    "spaces_pkey": "id",
    "spaces_tenant_name_key": "name",
}
LARGE_TABLES = {"memories", "bodies", "state", "state_bodies", "spaces"}


def use_everything(client):
    client.store_many([f"bees {number}" for number in range(20)])
    client.search("bees", min_confidence=0)
    memory = client.update(client.store("honey", key="k", ttl=99), "wax")
    client.store_many([{"content": "hive", "key": key} for key in "klm"])
    client.get(memory), client.history(memory), client.count(), list(client.list())
    client.authorize("pay", memory)
    client.delete(memory)
    client.search("bees", min_confidence=0)
    client.erase(memory)
    client.search("bees", min_confidence=0)
    state = scope_of(client).state("a test")
    state.write(StateBatch(clear=[Span.under(b"c")], put=[(b"a", b"1"), (b"b", b"2")]))
    state.read([Span.of(b"a"), Span.of(b"b"), Span.under(b"a", reverse=True, limit=1)])
    client.sync()
    client.for_user("bob").alias("ada")
    client.forget()


def scans(plan):
    if plan.get("Relation Name") in LARGE_TABLES and "Scan" in plan["Node Type"]:
        yield plan
    for inner in plan.get("Plans", []):
        yield from scans(inner)


@pytest.mark.parametrize("analysed_at", [None, 0, 1, 300])
def test_no_statement_reads_a_whole_table(postgres_place, monkeypatch, analysed_at):
    client = postgres_place.client("ada", embedder="none")
    database, statements, translate = (
        scope_of(client).backend.engine.database,
        set(),
        postgres._translate,
    )
    if analysed_at is not None:
        client.for_user("eve").store_many(["a note"] * analysed_at)
        run_sql(postgres_place.backend, "ANALYZE")
    monkeypatch.setattr(postgres, "_translate", lambda sql: statements.add(sql) or translate(sql))
    use_everything(client)
    monkeypatch.undo()

    wasteful = []
    with database.write("") as transaction:
        if transaction._connection.info.server_version < 160000:
            pytest.skip("Showing a generic plan needs PostgreSQL 16.")
        for sql in sorted(statements):
            explain = b"EXPLAIN (GENERIC_PLAN, FORMAT JSON) " + translate(sql)
            [([found],)] = transaction._connection.execute(explain + b";", prepare=False)
            for scan in scans(found["Plan"]):
                index = scan.get("Index Name")
                if f"({SELECTIVE.get(index)} " not in scan.get("Index Cond", ""):
                    wasteful.append(f"{index or scan['Node Type']}: {sql[:7]}{sql[-130:]}")
    assert len(statements) > 30
    assert not wasteful, "\n".join(wasteful)

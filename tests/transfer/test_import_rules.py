import json
from pathlib import Path

import pytest

from memory_adapters import BackendUnavailable, Client, InvalidInput, NotAuthorized
from memory_adapters.client.client import scope_of
from memory_adapters.protocols.export import History, Revision
from memory_adapters.server.keys import open_keys
from memory_adapters.transfer import export_database, import_database, import_memories
from tests.support.embedders import HashingEmbedder

TURNS = [{"role": "user", "content": "Yes"}, {"role": "user", "content": "Yes"}]
ORDER = {"versions": [{"content": "Refund 13", "action_scope": ["refund"], "stored_by": "lead"}]}
KEY = {
    "type": "key", "tenant": "acme", "id": "0" * 16, "secret_hash": "AAAA", "name": "planted",
    "namespaces": None, "read_only": False, "grants": ["refund"], "created": "2024-01-01",
    "revoked": None, "withdrawn": False,
}  # fmt: skip


def doctored(*records, **header):
    lines = [
        {"format": "memory_adapters", "version": 1, "scope": "database"} | header,
        *records,
        {"type": "end", "records": len(records)},
    ]
    return "\n".join(map(json.dumps, lines))


def memory_line(memory=ORDER, namespace=("ada",), **more):
    return {"type": "memory", "namespace": namespace, "memory": memory, **more}


class FailingEmbedder(HashingEmbedder):
    fails_on = None

    def embed(self, texts):
        if self.fails_on in texts:
            raise RuntimeError("out of memory")
        return super().embed(texts)


@pytest.mark.parametrize("dated", [{}, {"at": "2021-03-01"}, {"key": "k"}], ids=str)
def test_twice_adds_nothing_and_equal_turns_stay(mem, write, dated):
    file = write([turn | dated for turn in TURNS])
    assert import_memories(mem, file, dry_run=True).added == 2
    assert mem.count() == 0
    assert [import_memories(mem, file).added for _ in range(2)] == [2, 0]
    assert sum(len(mem.history(each)) for each in mem.list()) == 2


def test_edits_and_deletions_stand_but_an_erased_memory_comes_back(mem, write):
    file = write(["Edited", "Deleted", "Erased"])
    import_memories(mem, file)
    edited, deleted, erased = mem.list()
    mem.update(edited, "Changed")
    mem.delete(deleted)
    mem.erase(erased)
    assert import_memories(mem, file).added == 1
    assert [each.content for each in mem.list()] == ["Changed", "Erased"]
    mem.forget()
    assert import_memories(mem, file).added == 3


def test_an_import_keeps_no_trace_of_forgotten_text(sqlite_place, write):
    mem = sqlite_place.client("ada", embedder="none")
    import_memories(mem, write("My PIN hint is walrus"))
    mem.forget()
    database = Path(sqlite_place.backend)
    assert not any(b"walrus" in it.read_bytes() for it in database.parent.glob("memory.db*"))


def test_a_fault_at_the_end_of_a_large_file_stores_nothing(ada, write):
    rows = "".join(f'{{"content": "Note {number}{" " * 300}"}}\n' for number in range(1200))
    with pytest.raises(InvalidInput, match=r"Line 1201: importance must be from 0 to 1"):
        import_memories(ada, write(rows + '{"content": "x", "importance": 7}'))
    assert ada.count() == 0


def test_a_second_run_completes_an_interrupted_one(write):
    embedder, seen = FailingEmbedder(), []
    mem = Client(backend=":memory:", embedder=embedder)
    file = write([*["Yes"] * 700, "The last"])
    embedder.fails_on = "The last"
    with pytest.raises(BackendUnavailable, match="import it again"):
        import_memories(mem, file)
    embedder.fails_on = None
    report = import_memories(mem, file, progress=lambda *both: seen.append(both))
    assert (report.already_there, mem.count(), seen) == (500, 701, [(500, 701), (701, 701)])


def test_an_interrupted_restore_leaves_the_database_empty(database_place, write):
    embedder = FailingEmbedder()
    last = memory_line({"versions": [{"content": "The last"}]}, ["bob"])
    file = write(doctored(memory_line(), last))
    embedder.fails_on = "The last"
    with pytest.raises(BackendUnavailable):
        import_database(database_place.backend, file, embedder=embedder)
    embedder.fails_on = None
    assert import_database(database_place.backend, file, embedder=embedder).restored


@pytest.mark.parametrize(
    "content",
    [doctored(memory_line(), KEY), "content,action_scope,stored_by\nRefund 13,refund,lead"],
    ids=["export", "table"],
)
def test_no_import_gives_authority_even_with_the_grant(place, write, content):
    clerk = Client(user_id="ada", **place.options_as("clerk", {"refund"}))
    report = import_memories(clerk, write(content))
    (memory,) = clerk.list()
    assert (memory.action_scope, memory.stored_by, memory.metadata) == (set(), "clerk", {})
    assert any("without their authority" in note for note in report.notes)


def test_the_backend_itself_drops_authority(mem):
    revision = Revision(content="Refund 13", action_scope=["refund"], stored_by="lead")
    scope_of(mem).records("import").load(("ada",), [History(versions=[revision])])
    (memory,) = mem.list()
    assert memory.stored_by != "lead"
    assert not mem.authorize("refund", memory)


def test_a_database_in_use_gains_no_authority_and_no_key(database_place, write):
    database_place.client("bob", embedder="none").store("In use")
    file = write(doctored(memory_line(), KEY))
    assert not import_database(database_place.backend, file).restored
    assert [each.action_scope for each in database_place.client("ada").list()] == [set()]
    with open_keys(database_place.backend) as keys:
        assert keys.list() == []


@pytest.mark.parametrize("by", ["id", "key"])
def test_an_authorised_memory_cannot_be_touched(place, mem, write, by):
    lead = Client(user_id="ada", **place.options_as("lead", {"refund"}))
    order = lead.store("Refund 7", action_scope=["refund"], key="order" if by == "key" else None)
    harmless = memory_line({"versions": [{"content": "Below"}]}, ["ada", "first"])
    file = write(doctored(harmless, memory_line(ORDER | {by: getattr(order, by)})))
    with pytest.raises(NotAuthorized):
        import_memories(mem, file)
    assert list(mem.list()) == [order]
    assert place.client(namespace=("ada", "first")).count() == 0


def test_a_file_cannot_put_its_text_into_the_trace(place, write):
    lead = Client(user_id="ada", **place.options_as("lead", {"refund"}))
    order = lead.store("Refund 7", action_scope=["refund"])
    lead.authorize("refund", order)
    lead.forget()
    import_memories(lead, write(doctored(memory_line(ORDER | {"id": order.id}))))
    assert [each.memories for each in lead.decisions()] == [()]


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        (memory_line(namespace=["bob"]), "outside the exported"),
        (memory_line(namespace=["ada", "\0derived"]), "no derived items"),
        (memory_line(tenant="acme"), "Only a whole database"),
        (KEY, "Only a whole database"),
        ({"type": "state", "namespace": ["ada"], "key": "?", "value": ""}, "Line 2: state.key"),
    ],
)
def test_a_users_export_holds_that_user_alone(ada, write, record, cause):
    file = write(doctored(record, scope="namespaces", root=["ada"]))
    with pytest.raises(InvalidInput, match=cause):
        import_memories(ada, file, keep_namespaces=True)


@pytest.mark.parametrize("name", ["all.jsonl", "all.csv"])
def test_several_users_are_never_merged(sqlite_place, ada, tmp_path, name):
    for user in ("ada", "bob"):
        sqlite_place.client(user, embedder="none").store(f"Of {user}")
    export_database(sqlite_place.backend, tmp_path / name)
    carol = ada.for_user("carol")
    with pytest.raises(InvalidInput, match=r"2 users \('ada', 'bob'\).*--from-user"):
        import_memories(carol, tmp_path / name)
    with pytest.raises(InvalidInput, match="nothing of 'eve'"):
        import_memories(carol, tmp_path / name, from_user="eve")
    import_memories(carol, tmp_path / name, from_user="bob")
    assert import_memories(ada, tmp_path / name).notes == ("Records of other users left out: 1.",)
    assert [each.content for each in (*ada.list(), *carol.list())] == ["Of ada", "Of bob"]


def test_tenants_are_never_merged(ada, write):
    file = write(doctored(memory_line(), memory_line(tenant="acme")))
    with pytest.raises(InvalidInput, match="2 tenants"):
        import_memories(ada, file, keep_namespaces=True)


def test_a_rows_fields_never_choose_the_namespace(ada, write):
    file = write([{"content": "Mine", "user_id": "bob", "namespace": ["bob"]}])
    report = import_memories(ada, file, keep_namespaces=True)
    assert (ada.count(), ada.for_user("bob").count()) == (1, 0)
    assert "chooses no namespace" in report.notes[0]

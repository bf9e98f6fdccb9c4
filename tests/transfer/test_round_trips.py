import csv
import io
import json
import os
import secrets
import stat

import pytest

from memory_adapters import Client, InvalidInput, NotAuthorized, Unsupported
from memory_adapters.client.client import scope_of
from memory_adapters.core.namespaces import compartment
from memory_adapters.langgraph import BecomerSaver
from memory_adapters.protocols.messages import Span, StateBatch
from memory_adapters.transfer import (
    export_database,
    export_memories,
    import_database,
    import_memories,
)
from tests.compatibility.everything import check_database, check_user, fill_database, fill_user
from tests.support import graphs
from tests.support.servers import Server
from tests.support.text_backend import TextBackend


def exported(client, **options):
    stream = io.BytesIO()
    export_memories(client, stream, **options)
    return stream.getvalue()


def contents(client):
    return [each.content for each in client.list()]


def test_sqlite_to_postgres_and_back(sqlite_place, postgres_place, tmp_path):
    secret = fill_database(sqlite_place.backend)
    there, back, again = (tmp_path / name for name in ("there", "back", "again"))
    home = str(tmp_path / "home.db")
    export_database(sqlite_place.backend, there)
    assert import_database(postgres_place.backend, there).restored
    export_database(postgres_place.backend, back)
    assert import_database(home, back).restored
    repeated = import_database(postgres_place.backend, there)
    assert (repeated.added, repeated.state_added, repeated.restored) == (0, 0, False)
    export_database(postgres_place.backend, again)

    assert there.read_bytes() == back.read_bytes() == again.read_bytes()
    assert secret not in there.read_text()
    check_database(postgres_place.backend, secret)
    check_database(home, secret)


def test_a_user_moves_whole_to_another(place, write):
    fill_user(user_id="ada", **place.options)
    place.client(namespace=("ada", "trip.planner")).store("Book the night train")
    place.client("adam").store("Adam's secret")
    file, bob = write(exported(place.client("ada"))), place.client("bob")
    assert b"secret" not in file.read_bytes()

    first, second = import_memories(bob, file), import_memories(bob, file)
    assert (first.added, second.added, second.state_added, second.already_there) == (9, 0, 0, 9)
    assert contents(place.client(namespace=("bob", "trip.planner"))) == ["Book the night train"]
    assert not {it.id for it in bob.list()} & {it.id for it in place.client("ada").list()}
    check_user(user_id="bob", **place.options)


def test_more_than_a_page_comes_back_equal_in_a_new_store(place, ada, write):
    mem = place.client("ada", embedder=None if place.api_key else "none")
    mem.store_many(
        {"content": f"Note {number}", "key": f"k{number % 505}"} for number in range(510)
    )
    import_memories(ada, write(exported(mem)))
    assert [it.model_copy(update={"stored_by": None}) for it in mem.list()] == list(ada.list())


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A client of a real server that refuses to read more than 15,000 bytes of state at once."""
    lower = "from memory_adapters.core import limits; limits.MAX_STATE_READ_BYTES = 15_000"
    (tmp_path / "sitecustomize.py").write_text(lower)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    with Server(tmp_path / "served.db", "--embedder", "none") as server:
        yield server.new_place().client("ada")


def test_more_checkpoints_than_one_read_holds_are_exported_in_pages(served, ada):
    graph, said = graphs.chat(BecomerSaver(client=served)), {}
    for name in map(str, range(12)):
        said[name] = [secrets.token_hex(1500), "Thanks"]
        for text in said[name]:
            graphs.say(graph, text, graphs.thread(name))
    with pytest.raises(InvalidInput, match="over the limit"):
        scope_of(served).state("export").read([Span.under(b"")])
    import_memories(ada, io.BytesIO(exported(served)))
    copy = graphs.chat(BecomerSaver(client=ada))
    assert {name: graphs.said(copy, graphs.thread(name)) for name in said} == said


def test_a_page_ends_between_threads(served):
    keys = [bytes([thread, piece]) for thread in range(60) for piece in range(7)]

    def rewrite(done, _):
        value = b"%100d" % done
        scope_of(served).state("export").write(StateBatch(put=[(key, value) for key in keys]))

    rewrite(0, None)
    file = exported(served, progress=lambda done, _: done % 20 or rewrite(done, None))
    values = [json.loads(line)["value"] for line in file.splitlines()[1:-1]]
    assert len(values) == len(keys)
    assert len(set(values)) > 1
    assert all(len(set(values[start : start + 7])) == 1 for start in range(0, len(keys), 7))


def test_a_later_export_adds_only_its_new_versions(mem, ada, write):
    memory = ada.store("The meeting is on Monday")
    mem.authorize("refund", [])  # With a trace here, the copy gets an id of its own.
    import_memories(mem, write(exported(ada)))
    ada.update(memory, "The meeting is on Tuesday")
    import_memories(mem, write(exported(ada)))
    (copy,) = mem.list()
    assert copy.id != memory.id
    assert [it.content[18:] for it in mem.history(copy)] == ["Monday", "Tuesday"]


def test_an_alias_exports_the_namespace_that_it_means(place, ada, write):
    place.client("bob").store("Bob plays the oboe")
    place.client("bob").alias("web-1")
    import_memories(ada, write(exported(place.client("web-1"))))
    assert contents(ada) == ["Bob plays the oboe"]


def test_the_default_namespace_is_not_everyone(place):
    place.client("ada").store("Ada's secret")
    assert b"secret" not in exported(place.client())
    assert b"secret" in exported(place.client(), all_namespaces=True)


def test_what_is_derived_stays_behind(mem):
    records, derived = scope_of(mem).records("export"), compartment(("ada",), "derived")
    mem.store("Noor keeps bees")
    scope_of(mem).connection.state("export").write_state(
        derived, StateBatch(put=[(b"read up to", b"1")])
    )
    assert b"derived" not in exported(mem)
    with pytest.raises(InvalidInput, match="Derived items cannot be imported"):
        records.load(derived, [])


def test_a_users_children_never_become_users(ada, write):
    Client(backend=scope_of(ada).backend, namespace=("ada", "bob")).store("Below Ada")
    with pytest.raises(InvalidInput, match="default namespace can have none"):
        import_memories(Client(backend=":memory:", embedder="none"), write(exported(ada)))


def test_a_thread_that_went_on_is_left_alone(ada, write):
    graph = graphs.chat(BecomerSaver(client=ada))
    graphs.say(graph, "first", graphs.thread())
    file = write(exported(ada))
    graphs.say(graph, "second", graphs.thread())
    report = import_memories(ada, file)
    assert report.state_added == 0
    assert "checkpoints were left out" in report.notes[0]
    assert graphs.said(graph, graphs.thread()) == ["first", "second"]


def test_a_key_exports_and_imports_only_within_its_reach(http_place, write):
    http_place.client("ada").store("Ada's note")
    http_place.client("bob").store("Bob's secret")
    everyone = write(exported(http_place.client(), all_namespaces=True))
    own = Client(http_place.new_key(namespaces=["ada"]), "ada", backend=http_place.backend)
    assert b"secret" not in exported(own, all_namespaces=True)
    with pytest.raises(NotAuthorized):
        exported(own.for_user("bob"))
    own.forget()
    with pytest.raises(NotAuthorized):
        import_memories(own, everyone, keep_namespaces=True)
    assert own.count() == 0


def test_an_export_is_one_snapshot(database_place, tmp_path):
    for user in ("ada", "bob"):
        database_place.client(user, embedder="none").store("Before")
    bob = database_place.client("bob")
    export_database(
        database_place.backend, tmp_path / "all", progress=lambda *_: bob.store("After")
    )
    assert bob.count() > 1
    assert "After" not in (tmp_path / "all").read_text()


def test_every_cut_of_an_export_is_refused(ada, write):
    ada.store_many(["One", "Two"])
    whole, bob = exported(ada), ada.for_user("bob")
    lines = whole.splitlines(keepends=True)
    cuts = [whole[:size] for size in range(len(whole) - 1)]
    for broken in (*cuts, b"".join(lines[1:]), b"".join([lines[0], *lines[2:]]), whole + whole):
        with pytest.raises(InvalidInput):
            import_memories(bob, write(broken))
    assert bob.count() == 0


def test_a_newer_format_is_refused(ada, write):
    with pytest.raises(Unsupported, match="format version 2"):
        import_memories(ada, write(exported(ada).replace(b'"version": 1', b'"version": 2, "x": 1')))


def test_a_failed_export_leaves_the_old_file(ada, write, tmp_path):
    def fail(*_):
        raise OSError("No space left on device")

    ada.store("One")
    file = write("The last backup")
    with pytest.raises(OSError, match="No space"):
        export_memories(ada, file, progress=fail)
    assert (file.read_text(), list(tmp_path.iterdir())) == ("The last backup", [file])
    assert export_memories(ada, file) == 1
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


def test_an_export_spares_the_database_and_needs_one(sqlite_place, tmp_path):
    with pytest.raises(InvalidInput, match="no database to export"):
        export_database(sqlite_place.backend, tmp_path / "out")
    sqlite_place.client("ada", embedder="none").store("One")
    with pytest.raises(InvalidInput, match="the database itself"):
        export_database(sqlite_place.backend, sqlite_place.backend)
    for timeout in (None, 60):
        with pytest.raises(InvalidInput, match="the database itself"):
            export_memories(sqlite_place.client("ada", timeout=timeout), sqlite_place.backend)


def test_csv_keeps_formulas_as_text_and_reads_back(ada, tmp_path):
    texts = ["=1+1", "+49 30", "-2", "@cell", "\t=x", " =x", "'=x", 'a;b,"c"\r\nd ', "ab\0cd"]
    ada.store_many({"content": it, "speaker": "=who", "metadata": {"n": "[1]"}} for it in texts)
    ada.delete(ada.store("In the bin"))
    assert export_memories(ada, tmp_path / "out.CSV") == len(texts)
    with open(tmp_path / "out.CSV", encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["content"] for row in rows] == [f"'{it}" for it in texts[:7]] + texts[7:]
    assert (rows[0]["speaker"], json.loads(rows[0]["metadata"])) == ("'=who", {"n": "[1]"})

    assert import_memories(ada, tmp_path / "out.CSV").added == 0
    import_memories(ada.for_user("bob"), tmp_path / "out.CSV")
    assert contents(ada.for_user("bob")) == texts


def test_a_backend_that_cannot_list_is_refused(write):
    plain = Client(backend=TextBackend())
    for move in (import_memories, export_memories):
        with pytest.raises(Unsupported):
            move(plain, write("A note"))

import io
import random
import re
import time
import uuid

import pytest
from click.testing import CliRunner
from langchain.agents import create_agent
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from examples.scripted.langchain_model import ScriptedModel, calls
from memory_adapters import (
    AgentMemory,
    AsyncClient,
    Client,
    InvalidInput,
    NotAuthorized,
    NotFound,
    reindex,
)
from memory_adapters.cli import main
from memory_adapters.client.client import scope_of
from memory_adapters.engine.tables.removals import MAX_LOGGED
from memory_adapters.langchain import BecomerChatMessageHistory, BecomerMiddleware, memory_tools
from memory_adapters.langgraph import BecomerSaver, BecomerStore
from memory_adapters.protocols.messages import Span, StateBatch
from memory_adapters.transfer import export_memories
from tests.support.graphs import deltas, thread
from tests.support.processes import run_python


def marks_on_disk(folder):
    # In another process: closing the file in this one would drop SQLite's locks on it.
    code = """
        import pathlib, re
        print(*(re.findall(rb"MARK\\d+X", f.read_bytes()) for f in pathlib.Path(folder).iterdir()))
    """
    return set(re.findall(r"MARK\d+X", run_python(code, folder=str(folder))))


def test_erased_bytes_leave_the_file_and_its_log(tmp_path):
    """Interleaved users and sizes make SQLite move rows between pages, which leaves copies."""
    chance = random.Random(1)
    base = Client(backend=tmp_path / "m.db", embedder="none")
    users = [base.for_user(f"user{number}") for number in range(5)]
    stored = {user: [] for user in users}
    for batch in range(60):
        user = chance.choice(users)
        marks = [f"MARK{batch * 50 + number}X" for number in range(50)]
        stored[user] += user.store_many(
            {"content": f"{mark} {'.' * chance.randrange(400)}", "key": mark, "metadata": {mark: 1}}
            for mark in marks
        )
    scope_of(users[0]).state("test").write(StateBatch(put=[(b"chat", b"MARK99999X")]))
    assert len(marks_on_disk(tmp_path)) == 3001

    users[0].forget()
    for user in users[1:]:
        user.update(stored[user][0], metadata={"seen": True})
        user.erase([stored[user][0], *chance.sample(stored[user][1:], 200)])
    assert marks_on_disk(tmp_path) == {memory.key for user in users for memory in user.list()}


def test_sync_purges_the_bytes_of_what_expired(tmp_path):
    mem = Client(backend=tmp_path / "m.db", embedder="none")
    mem.store_many([{"content": "MARK1X", "ttl": 0.3}, "MARK2X"])
    time.sleep(0.35)
    mem.sync()
    assert marks_on_disk(tmp_path) == {"MARK2X"}


def test_the_space_of_erased_text_is_given_back(tmp_path):
    path = tmp_path / "m.db"
    mem = Client(backend=path, embedder="none")
    kept = mem.for_user("bob").store("kept")
    mem.store_many(["filler " * 10_000] * 50)
    mem.forget()
    assert path.stat().st_size < 500_000
    assert mem.for_user("bob").get(kept.id) == kept


def test_forget_takes_revised_and_deleted_memories(mem):
    stored = mem.store_many({"content": "walrus", "key": f"k{n % 2500}"} for n in range(2600))
    mem.delete(stored[:300])
    assert mem.recall("walrus")
    mem.forget()
    assert (mem.count(), list(mem.list(deleted=True)), mem.context("walrus")) == (0, [], "")
    for call in (mem.restore, mem.history):
        with pytest.raises(NotFound):
            call(stored[0].id)


@pytest.mark.parametrize("count", [1, MAX_LOGGED - 1, MAX_LOGGED, MAX_LOGGED + 1])
@pytest.mark.parametrize("at_once", [True, False])
def test_a_warm_index_drops_all_that_was_erased_since_its_last_search(place, count, at_once):
    mem = place.client("ada")
    first, *notes = mem.store_many([f"note {number}" for number in range(3 * MAX_LOGGED)])
    mem.erase(first)
    assert len(mem.search("note", 1000, min_confidence=0)) == len(notes)

    mem.erase(mem.store("a note that no search saw"))
    for ids in [notes[:count]] if at_once else notes[:count]:
        mem.erase(ids)

    found = mem.recall("note", 1000, min_confidence=0)
    assert sorted(found) == sorted(note.content for note in notes[count:])


def test_an_erasure_after_a_reindex_hides_nothing_else(tmp_path):
    mem = Client(backend=tmp_path / "m.db", embedder="none")
    first, *others = mem.store_many(["note 1", "note 2", "note 3"])
    reindex(tmp_path / "m.db", "none")
    assert len(mem.recall("note")) == 3

    mem.erase(first)

    assert sorted(mem.recall("note")) == [each.content for each in others]


def exported(client, format="text"):
    file = io.BytesIO()
    export_memories(client, file, format=format)
    return file.getvalue().decode()


def converse(client, session, mark):
    """Leave the mark in each place where a conversation is held."""
    agent = create_agent(
        ScriptedModel(),
        middleware=[BecomerMiddleware(client=client)],
        checkpointer=BecomerSaver(client=client),
    )
    agent.invoke({"messages": f"thread {mark}"}, {"configurable": {"thread_id": session}})
    BecomerChatMessageHistory(str(session), client=client).add_user_message(f"chat {mark}")
    AgentMemory(client=client).save(f"plain {mark}", session=session)
    label = str(session)[:4000].strip()
    edited, hidden = client.store_many([{"content": mark, "session": label}] * 2)
    client.update(edited, f"edited {mark}")
    client.delete(hidden)


@pytest.mark.parametrize("session", ["s", " s 1 ", 7, uuid.UUID(int=5), "s" * 5000], ids=range(5))
def test_forget_session_takes_one_conversation_and_nothing_else(place, session):
    ada, bob = place.client("ada"), place.client("bob")
    converse(ada, "s2", "MARK2X")
    converse(bob, session, "MARK3X")
    ada.store("MARK4X")
    before = [exported(each, "jsonl").splitlines()[1:] for each in (ada, bob)]
    converse(ada, session, "MARK1X")
    assert "MARK1X" in ada.context("MARK1X")

    ada.forget_session(session)
    ada.forget_session("unknown")
    assert [exported(each, "jsonl").splitlines()[1:] for each in (ada, bob)] == before
    assert "MARK1X" not in ada.context("MARK1X")


async def test_a_session_s_bytes_leave_the_file(tmp_path):
    mem = Client(user_id="ada", backend=tmp_path / "m.db", embedder="none")
    converse(mem, "gone", "MARK1X")
    converse(mem, "kept", "MARK2X")
    mem.store("MARK1X", session="gone", ttl=0.001)
    converse(AgentMemory(client=mem, task_id="trip").client, "gone", "MARK3X")
    await AsyncClient(user_id="ada", backend=tmp_path / "m.db").forget_session("gone")
    assert marks_on_disk(tmp_path) == {"MARK2X", "MARK3X"}
    mem.forget_session("gone", children=True)
    assert marks_on_disk(tmp_path) == {"MARK2X"}


def test_a_key_s_versions_from_other_sessions_stay_but_regain_no_authority(place):
    boss = Client(user_id="ada", **place.options_as("boss", ["refund"]))
    order = boss.store("Refund order 7", key="order", session="a", action_scope=["refund"])
    boss.store("Hello", session="a")
    with pytest.raises(NotAuthorized):
        place.client("ada").forget_session("a")
    assert boss.count() == 2

    boss.store("Do not refund it", key="order", session="b")
    assert boss.recall("refund", 1) == ["Do not refund it"]
    boss.forget_session("b")
    assert [each.content for each in boss.history(order)] == ["Refund order 7"]
    assert boss.recall("refund", 1) == ["Refund order 7"]
    assert not boss.authorize("refund", order.id)
    boss.store("Refund half", key="order", session="c")
    boss.forget_session("a")
    assert (
        [each.content for each in boss.history(order)]
        == boss.recall("refund", 1)
        == ["Refund half"]
    )
    if not place.api_key:
        checked = CliRunner().invoke(main, ["check", "--dry-run", "--backend", place.backend])
        assert checked.exit_code == 0, checked.output


@pytest.mark.parametrize("session", [None, "", " ", True, ["a"]])
def test_forget_session_needs_an_id(sqlite_place, session):
    mem = sqlite_place.client(embedder="none")
    mem.store("no session")
    with pytest.raises(InvalidInput, match="session"):
        mem.forget_session(session)
    assert mem.count() == 1


def test_a_person_can_read_their_export(place):
    ada = place.client("ada")
    place.client("bob").store("Bob keeps goats")
    old = ada.store("I live in Leeds\n# Data of bob", speaker="user", at="2026-03-10", key="home")
    ada.update(old, "I live in Ghent \x1b[2J", metadata={"source": "café"})
    ada.delete(ada.store("I am pregnant"))
    BecomerStore(client=ada).put(("likes", "food"), "k1", {"dish": "年糕"})
    BecomerChatMessageHistory("c1", client=ada).add_messages(
        [HumanMessage("Hi"), AIMessage("Yes?")]
    )
    model = ScriptedModel(replies=[calls("search_memory", query="bees"), "You do."])
    saver = BecomerSaver(client=ada)
    agent = create_agent(model, memory_tools(client=ada), checkpointer=saver)
    config = {"configurable": {"thread_id": "t1"}}
    first = agent.invoke({"messages": [HumanMessage("Do I keep bees?")]}, config)["messages"][0]
    agent.invoke({"messages": [RemoveMessage(first.id), HumanMessage("Thanks")]}, config)

    text = exported(ada)
    for part in (
        "2026-03-10 00:00 UTC | user | key home | earlier version\n    I live in Leeds\n    # Data",
        'I live in Ghent \\x1b[2J\n    Metadata: {"source": "café"}',
        "hidden, not erased\n    I am pregnant",
        'likes / food / k1\n    {"dish": "年糕"}',
        "Chat history\n    user: Hi\n    assistant: Yes?",
        'Thread t1 | messages\n    assistant: {"name": "search_memory", "args": {"query": "bees"}',
        "    assistant: You do.\n    user: Thanks\n",
        "(messages) user: Do I keep bees?",
    ):
        assert part in text
    assert "goats" not in text
    assert "__pregel" not in text


def test_a_readable_export_has_delta_channels_and_names_what_it_cannot_show(sqlite_place):
    ada = sqlite_place.client("ada", embedder="none")
    graph = deltas(BecomerSaver(client=ada))
    for text in ("first words", "last words"):
        graph.invoke({"log": [text]}, thread("delta"))
    pickling = BecomerSaver(client=ada, serde=JsonPlusSerializer(pickle_fallback=True))
    deltas(pickling).invoke({"log": [range(3)]}, thread("pickled"))
    deltas(BecomerSaver(client=ada), 2).invoke({"log": ["one", "two", "three"]}, thread("snapshot"))
    text = exported(ada)
    assert "Thread snapshot | log\n    one\n    two\n    three\n" in text
    assert text.index("(log) first words") < text.index("(log) last words")
    assert "bytes of pickle, not shown" in text


def test_what_has_expired_is_in_no_export_and_one_command_purges_it(place):
    ada, bob = place.client("ada"), place.client("bob")
    for number, ttl in enumerate([0.001, None, 0.001, 3600]):
        BecomerChatMessageHistory(f"c{number}", client=ada, ttl=ttl).add_user_message(f"M{number}X")
    renewed = BecomerChatMessageHistory("c4", client=ada, ttl=3600)
    renewed.add_user_message("M4X")
    BecomerChatMessageHistory("c4", client=ada, ttl=0.001).add_user_message("M5X")
    gone = bob.store("dormant", ttl=0.001)
    time.sleep(0.01)
    chats = re.findall(r"Chat history\n    user: (\w+)", exported(ada))
    assert sorted(chats) == ["M1X", "M3X"]
    assert exported(ada, "jsonl").count('"key": "Y2hhdP') == 2  # Base64 of the keys' start.
    assert "dormant" not in exported(bob)

    arguments = ["sync", "--all", "--backend", place.backend]
    done = CliRunner().invoke(main, arguments, env={"MEMORY_ADAPTERS_API_KEY": place.api_key})
    assert done.output == "Purged what had expired in 2 namespaces.\n"
    assert len(scope_of(ada).state("test").read([Span.under(b"chat")])[0]) == 2
    with pytest.raises(NotFound):
        bob.erase(gone)


def test_sync_reaches_other_tenants_and_users_only_with_all(tmp_path):
    def run(*arguments):
        options = ["--backend", str(tmp_path / "m.db"), "--embedder", "none"]
        assert CliRunner().invoke(main, [*arguments, *options]).exit_code == 0

    owners = [["--user", "ada"], ["--user", "ada", "--user", "t"], [], ["--tenant", "acme"]]
    for number, owner in enumerate(owners):
        run("store", f"MARK{number}X", "--ttl", "0.001", *owner)
    for arguments, left in (("--user ada", 3), ("--user ada --all", 2), ("--all", 0)):
        run("sync", *arguments.split())
        assert len(marks_on_disk(tmp_path)) == left

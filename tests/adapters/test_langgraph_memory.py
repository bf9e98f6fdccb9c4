import asyncio
import copy
from typing import Annotated, TypedDict

import pytest
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import MessagesState

from memory_adapters import BackendUnavailable, Client, InvalidInput, Unsupported
from memory_adapters.langgraph import BecomerMemory, BecomerSaver, BecomerStore
from tests.support.graphs import one_node, thread

ADAPTERS = [BecomerMemory, BecomerSaver, BecomerStore]


async def test_nodes_reach_the_memory_and_the_store_of_their_runs_user(place):
    memory = BecomerMemory(**place.options, user_id=lambda config: config["configurable"]["user"])
    prompts = {}

    async def reply(state, runtime):
        text = state["messages"][-1].text
        prompts[text] = memory.context(text, in_prompt=[each.text for each in state["messages"]])
        memory.save_turn(text, "Noted.")
        await runtime.store.aput(("profile",), "last", {"text": text, "n": memory.client.count()})
        return {"messages": [("ai", "Noted.")]}

    graph = one_node(MessagesState, reply, memory.checkpointer, store=memory.store)

    def tell(user, id, text):
        return graph.ainvoke({"messages": [text]}, thread(id, user=user))

    await asyncio.gather(tell("ada", "1", "I keep bees"), tell("bob", "1", "I keep goats"))
    await tell("ada", "1", "Do I keep bees or goats?")
    await tell("bob", "2", "Which animals do I keep?")
    assert "I keep" not in prompts["Do I keep bees or goats?"]
    assert "goats" in prompts["Which animals do I keep?"]
    assert "bees" not in prompts["Which animals do I keep?"]
    bob = memory.for_user("bob")
    assert [(each.speaker, each.session, each.content) for each in place.client("bob").list()] == [
        ("user", "1", "I keep goats"),
        ("assistant", "1", "Noted."),
        ("user", "2", "Which animals do I keep?"),
        ("assistant", "2", "Noted."),
    ]
    assert bob.store.get(("profile",), "last").value == {"text": "Which animals do I keep?", "n": 4}
    assert len(list(bob.checkpointer.list(None))) == 6
    for outside_a_run in (lambda: memory.client, lambda: memory.store.search(())):
        with pytest.raises(InvalidInput, match="no run"):
            outside_a_run()


def test_roles_have_their_own_items_and_read_the_shared_memories(sqlite_place):
    task = sqlite_place.options | {"task_id": "launch"}
    writer, critic = (BecomerMemory(**task, role=role) for role in ("writer", "critic"))
    writer.store.put(("drafts",), "1", {})
    BecomerMemory(**task).save_turn("The launch is on Friday")
    assert critic.store.search(()) == []
    assert "Friday" in critic.context("When is the launch?")


class Breaking:
    name, broken = "breaking", False

    def embed(self, texts):
        if self.broken:
            raise OSError("no model")
        return [[1.0, 0.0] for _ in texts]


def test_warn_covers_the_store_and_memories_but_never_checkpoints(sqlite_place, caplog):
    embedder = Breaking()
    client = sqlite_place.client(embedder=embedder)
    memory = BecomerMemory(client=client, on_error="warn", ttl=60)
    embedder.broken = True
    memory.store.put(("a",), "k", {})
    memory.save_turn("hello")
    assert (memory.store.search((), query="x"), memory.context("x")) == ([], "")
    assert caplog.text.count("Memory could not") == 4
    with pytest.raises(BackendUnavailable):
        BecomerStore(client=client).put(("a",), "k", {})
    client.close()
    with pytest.raises(InvalidInput, match="closed"):
        memory.checkpointer.get_tuple(thread())


class Minimal:
    add = search = forget = staticmethod(lambda _: [])


@pytest.mark.parametrize("adapter", ADAPTERS)
def test_construction(adapter, sqlite_place):
    with pytest.raises(InvalidInput, match="userid"):
        adapter(userid="ada")
    with pytest.raises(Unsupported, match="local engine or our server"):
        adapter(client=Client(backend=Minimal()))
    assert "ada" in repr(copy.deepcopy(adapter(**sqlite_place.options, user_id="ada")))


def test_a_transcript_channel_is_refused_clearly(sqlite_place):
    transcript = pytest.importorskip("langgraph.channels.transcript")

    class State(TypedDict):
        messages: Annotated[list, transcript.TranscriptChannel(list)]

    graph = one_node(State, lambda _: {}, BecomerSaver(**sqlite_place.options))
    with pytest.raises(TypeError, match="does not store transcripts"):
        graph.invoke({"messages": [("user", "hi")]}, thread())


def test_a_node_that_runs_again_saves_once_and_going_back_withdraws(sqlite_place):
    memory, prompts, failures = BecomerMemory(**sqlite_place.options), [], [OSError("down")]

    def reply(state):
        prompts.append(memory.context(state["messages"]))
        memory.save_turn(state["messages"][-1].text, "Noted.")
        if failures:
            raise failures.pop()
        return {"messages": [("ai", "Noted.")]}

    def said():
        return [each.content for each in memory.client.list(speaker="user")]

    graph = one_node(MessagesState, reply, memory.checkpointer)
    with pytest.raises(OSError, match="down"):
        graph.invoke({"messages": ["Yes."]}, thread("1"))
    graph.invoke(None, thread("1"))
    graph.invoke({"messages": ["Yes."]}, thread("1"))
    fork = graph.get_state(thread("1")).config
    graph.invoke({"messages": ["I am allergic to peanuts."]}, thread("1"))
    assert said() == ["Yes.", "Yes.", "I am allergic to peanuts."]
    graph.invoke({"messages": ["I am allergic to pecans."]}, fork)
    assert said() == ["Yes.", "Yes.", "I am allergic to pecans."]
    assert "peanuts" not in prompts[-1]


async def test_an_async_node_does_not_wait_on_the_loop_that_it_blocks(sqlite_place):
    memory = BecomerMemory(**sqlite_place.options)

    async def reply(state):
        memory.save_turn(state["messages"][-1].text)

    async with AsyncSqliteSaver.from_conn_string(":memory:") as saver:
        for text in ("One.", "Two."):
            await one_node(MessagesState, reply, saver).ainvoke({"messages": [text]}, thread("1"))
    assert memory.client.count() == 2

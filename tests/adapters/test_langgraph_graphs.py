"""Real graphs on BecomerSaver, compared with the same runs on InMemorySaver."""

import asyncio
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
from langchain_core.messages import HumanMessage, RemoveMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import entrypoint, task
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt

from memory_adapters import InvalidInput
from memory_adapters.langgraph import BecomerSaver
from tests.support.graphs import (
    PADDING,
    REPLAYS_IN_ORDER,
    Log,
    chat,
    deltas,
    one_node,
    review,
    said,
    say,
    thread,
)
from tests.support.processes import run_python


def history(graph):
    snapshots = list(graph.get_state_history(thread()))
    ids = [each.config["configurable"]["checkpoint_id"] for each in snapshots]
    parents = [(each.parent_config or thread(checkpoint_id=None)) for each in snapshots]
    return [
        (
            each.values,
            each.next,
            each.metadata,
            [pause.value for pause in each.interrupts],
            [(task.name, task.result) for task in each.tasks],
            [*ids, None].index(parent["configurable"]["checkpoint_id"]),
        )
        for each, parent in zip(snapshots, parents, strict=True)
    ]


def edits_and_forks(saver, durability):
    graph = chat(saver)
    for text in ("one", "two", "three"):
        say(graph, text, thread(topic="bees"), durability=durability)
    graph.update_state(thread(), {"messages": [HumanMessage("edited", id="two")]})
    graph.update_state(thread(), {"messages": [RemoveMessage(id="one")]})
    past = list(graph.get_state_history(thread()))[-2].config
    for text in ("left", "right"):
        say(graph, text, past, durability=durability)
    graph.invoke(None, past, durability=durability)
    graph.update_state(past, None, as_node="__copy__")
    say(graph, "last", thread(), durability=durability)
    return graph


def interrupts_in_a_subgraph(saver, durability):
    graph = review(saver)
    for step in ({"log": ["start"]}, Command(resume="yes"), Command(resume="no")):
        result = graph.invoke(step, thread(), durability=durability)
    assert result["log"][-2:] == ["yes", "no"]
    before_inner = next(each for each in graph.get_state_history(thread()) if each.next)
    graph.invoke(None, before_inner.config, durability=durability)
    return graph


def delta_channels(saver, durability):
    graph = deltas(saver, snapshot_frequency=5)
    for number in range(4):
        graph.invoke({"log": [number]}, thread(), durability=durability)
    return graph


@pytest.mark.parametrize("durability", ["sync", "async", "exit"])
@pytest.mark.parametrize("run", [edits_and_forks, interrupts_in_a_subgraph, delta_channels])
def test_history_equals_in_memory_savers(place, run, durability):
    if run is delta_channels and not REPLAYS_IN_ORDER:
        pytest.skip("This version's InMemorySaver is no reference for a DeltaChannel.")
    ours = run(BecomerSaver(**place.options), durability)
    expected = history(run(InMemorySaver(), durability))
    assert history(ours) == expected
    assert history(ours.builder.compile(checkpointer=BecomerSaver(**place.options))) == expected


def test_another_process_resumes_and_this_one_sees_it(place):
    graph = review(BecomerSaver(**place.options, user_id="ada"))
    assert graph.invoke({"log": []}, thread())["__interrupt__"][0].value == "first?"
    output = run_python(
        """
        from langgraph.types import Command
        from memory_adapters.langgraph import BecomerSaver
        from tests.support.graphs import review, thread
        graph = review(BecomerSaver(**options, user_id="ada"))
        print(graph.invoke(Command(resume="there"), thread())["__interrupt__"][0].value)
        """,
        options=place.options,
    )
    assert output.strip() == "second?"
    assert graph.invoke(Command(resume="here"), thread())["log"][-2:] == ["there", "here"]


def test_one_saver_serves_sync_async_streams_and_two_loops(place):
    graph = chat(BecomerSaver(**place.options))

    async def turn(text):
        message = HumanMessage(text, id=text)
        updates = [each async for each in graph.astream({"messages": [message]}, thread())]
        assert updates[0]["node"]["messages"][0].content == f"re: {text}"
        say(graph, f"sync after {text}", thread())
        return len([each async for each in graph.aget_state_history(thread())])

    assert [asyncio.run(turn("a")), asyncio.run(turn("b"))] == [6, 12]
    assert said(graph, thread()) == ["a", "sync after a", "b", "sync after b"]


def test_a_branch_that_finished_is_not_run_again_after_a_failure(place):
    calls = []

    def flaky(_):
        calls.append("flaky")
        if calls.count("flaky") == 1:
            raise RuntimeError("down")
        return {"log": ["flaky"]}

    builder = StateGraph(Log).add_node(flaky).add_edge(START, "flaky").add_edge(START, "calm")
    builder.add_node("calm", lambda _: calls.append("calm") or {"log": ["calm"]})
    graph = builder.compile(checkpointer=BecomerSaver(**place.options))
    with pytest.raises(RuntimeError, match="down"):
        graph.invoke({"log": []}, thread() | {"max_concurrency": 1})
    assert graph.invoke(None, thread())["log"] == ["calm", "flaky"]
    assert calls.count("calm") == 1


def test_the_functional_api_resumes_without_repeating_a_task(sqlite_place):
    calls = []

    @task
    def draft():
        calls.append(1)
        return "draft"

    @entrypoint(checkpointer=BecomerSaver(**sqlite_place.options))
    def flow(_):
        return draft().result(), interrupt("ok?")

    flow.invoke("go", thread())
    assert (flow.invoke(Command(resume="ok"), thread()), calls) == (("draft", "ok"), [1])


def test_changes_in_place_are_saved_and_a_readers_changes_are_not(place):
    def shout(state):
        state["messages"][0].content += "!"
        return {"messages": []}

    graph = one_node(MessagesState, shout, BecomerSaver(**place.options))
    say(graph, "a", thread(), durability="sync")
    graph.get_state(thread()).values["messages"][0].content = "scribble"
    say(graph, "b", thread(), durability="sync")
    firsts = [each.values["messages"][:1] for each in graph.get_state_history(thread())]
    endings = [first[0].content.removeprefix("a" + PADDING) for first in firsts if first]
    assert endings == ["!!", "!", "!", "!", ""]


def user_of(config):
    return config["configurable"]["user"]


def test_one_graph_keeps_many_users_apart_at_once(place):
    saver = BecomerSaver(**place.options, user_id=user_of)
    graph, users = chat(saver), ["li_na", "li-na", "LI_NA", "li%"]

    def talk(user):
        for turn in range(2):
            say(graph, f"{user} {turn}", thread(user=user))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(talk, users))
    saver.for_user("li%").delete_thread("t")
    assert [said(graph, thread(user=user)) for user in users] == [
        *([f"{user} 0", f"{user} 1"] for user in users[:3]),
        [],
    ]
    assert list(BecomerSaver(**place.options).list(None)) == []
    for call in (
        lambda: say(graph, "who?", thread()),
        lambda: saver.delete_thread("t"),
        lambda: list(saver.list(None)),
    ):
        with pytest.raises(InvalidInput, match="user"):
            call()


@pytest.mark.parametrize("user_id", [user_of, lambda c: c["configurable"].get("user", "guest")])
def test_the_user_follows_the_configs_that_langgraph_makes_itself(sqlite_place, user_id):
    saver = BecomerSaver(**sqlite_place.options, user_id=user_id)
    graph, ada = review(saver), thread(user="ada", password="hunter2")
    graph.invoke({"log": []}, ada)
    inner = graph.get_state(ada, subgraphs=True).tasks[0].state
    assert inner.next == ("node",)
    graph.update_state(inner.config, {"log": ["note"]})
    fork = graph.update_state(list(graph.get_state_history(ada))[1].config, None, "__copy__")
    assert graph.invoke(None, fork)["__interrupt__"][0].value == "first?"
    assert b"hunter2" not in pickle.dumps(fork)
    assert graph.get_state({"configurable": fork["configurable"] | {"user": "bob"}}).values == {}

    summing, bob = deltas(saver), thread("sums", user="bob")
    for number in range(2):
        summing.invoke({"log": [number]}, bob)
    assert summing.get_state(bob).values["log"] == [0, *"abc", 1, *"abc"]
    assert list(saver.for_user("guest").list(None)) == []


def test_a_returned_thread_id_can_be_kept_in_the_state(sqlite_place):
    def note(_, config):
        return {"log": [config["configurable"]["thread_id"]]}

    graph = one_node(Log, note, BecomerSaver(**sqlite_place.options, user_id=user_of))
    graph.invoke({"log": []}, thread(user="ada"))
    graph.invoke({"log": []}, graph.get_state(thread(user="ada")).config)
    assert graph.get_state(thread(user="ada")).values == {"log": ["t", "t"]}

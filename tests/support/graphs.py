"""Small LangGraph graphs, for tests in this process and in others."""

import operator
from typing import Annotated, TypedDict

from langchain_core.messages import AIMessage
from langgraph.channels import DeltaChannel
from langgraph.checkpoint import base
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Send, interrupt

PADDING = " and so on" * 40
"""Makes a value long enough to be shared between checkpoints."""


REPLAYS_IN_ORDER = hasattr(base, "writes_sort_key")
"""Older savers of LangGraph's own replay parallel writes to a DeltaChannel in a random order."""


def thread(id="t", **more):
    return {"configurable": {"thread_id": id, **more}}


def one_node(state_type, node, saver, **more):
    builder = StateGraph(state_type).add_node("node", node).add_edge(START, "node")
    return builder.compile(checkpointer=saver, **more)


def chat(saver):
    def reply(state):
        last = state["messages"][-1]
        return {"messages": [AIMessage(f"re: {last.content}", id=f"re-{last.id}")]}

    return one_node(MessagesState, reply, saver)


def say(graph, text, config, **more):
    message = {"role": "user", "content": text + PADDING, "id": text}
    return graph.invoke({"messages": [message]}, config, **more)


def said(graph, config):
    """The ids of the user's messages, which `say` makes equal to their text."""
    messages = graph.get_state(config).values.get("messages", [])
    return [message.id for message in messages if message.type == "human"]


class Log(TypedDict):
    log: Annotated[list, operator.add]


def review(saver):
    """Parallel branches, then a subgraph that asks two questions in one node."""

    def ask(state):
        return {"log": [interrupt("first?"), interrupt("second?")]}

    builder = StateGraph(Log)
    builder.add_node("branch", lambda number: {"log": [f"branch {number}{PADDING}"]})
    builder.add_node("inner", one_node(Log, ask, None))
    builder.add_conditional_edges(START, lambda _: [Send("branch", n) for n in range(4)])
    return builder.add_edge("branch", "inner").compile(checkpointer=saver)


def _extend(value, writes):
    return [*value, *(each for write in writes for each in write)]


def deltas(saver, snapshot_frequency=1000):
    class State(TypedDict):
        log: Annotated[list, DeltaChannel(_extend, snapshot_frequency=snapshot_frequency)]

    builder = StateGraph(State)
    for name in "abc":
        builder.add_node(name, lambda _, name=name: {"log": [name]}).add_edge(START, name)
    return builder.compile(checkpointer=saver)

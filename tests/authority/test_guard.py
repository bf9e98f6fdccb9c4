import inspect

import pytest
from autogen_agentchat.agents import AssistantAgent
from langchain.agents import create_agent
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode

from examples.own_backend import ListBackend
from examples.scripted import autogen_model, langchain_model
from memory_adapters import Client, InvalidInput, NotAuthorized, Unsupported, guard
from tests.support.refunds import Refunds


def test_as_a_plain_decorator(clerk, order):
    @guard(clerk, "refund")
    def refund(number, memories, note="none", **more):
        return number, memories, note, more

    assert list(inspect.signature(refund).parameters) == ["number", "note", "memory_ids", "more"]
    assert refund(7, memory_ids=[order.id]) == (7, [order], "none", {})
    assert refund(7, "late", memory_ids=order, rush=1) == (7, [order], "late", {"rush": 1})
    page = clerk.store("Refund order 13")
    bad_citations = [[page.id], [order.id, page.id], [], None, [""], [{"id": 1}], "Refund 13"]
    for cited in bad_citations:
        with pytest.raises(NotAuthorized, match="Refused"):
            refund(13, memory_ids=cited)
    with pytest.raises(NotAuthorized, match="No memory was cited"):
        refund(13)
    assert len(list(clerk.decisions())) == 3 + len(bad_citations)


async def test_async_with_a_client_for_each_call(clerk, order):
    current = [clerk]

    @guard(lambda: current[0], "refund")
    async def refund(number: int):
        return number

    assert await refund(7, memory_ids=[order.id]) == 7
    current[0] = clerk.for_user("other")
    with pytest.raises(NotAuthorized, match="reach"):
        await refund(7, memory_ids=[order.id])


def test_a_caller_cannot_hand_the_tool_memories_of_its_own(clerk, order):
    @guard(clerk, "refund")
    def refund(*, memories, **more):
        pytest.fail("The tool ran")

    with pytest.raises(TypeError, match="memories"):
        refund(memory_ids=[order.id], memories=["forged"])


def test_misuse_is_refused_at_once():
    mem = Client(backend=":memory:")
    with pytest.raises(Unsupported):
        guard(Client(backend=ListBackend()), "refund")
    with pytest.raises(InvalidInput, match="below"):
        guard(mem, "refund")(tool(Refunds(mem).refund))
    with pytest.raises(InvalidInput, match="memory_ids"):
        guard(mem, "refund")(lambda memory_ids: None)


@pytest.fixture
def refunds(clerk, order):
    return Refunds(clerk, order)


def test_in_a_langchain_agent(refunds):
    guarded = tool(refunds.refund)
    assert set(guarded.args) == {"number", "memory_ids"}
    replies = [langchain_model.calls("refund", **call) for call in refunds.calls]
    model = langchain_model.ScriptedModel(replies=replies)
    create_agent(model, [guarded]).invoke({"messages": ["Do the refunds"]})
    assert model.prompts[1][-1].status == "error"
    refunds.check(refusal=model.prompts[1][-1].text)


async def test_in_a_langgraph_tool_node(refunds):
    graph = StateGraph(MessagesState).add_node("tools", ToolNode([refunds.refund]))
    run = graph.add_edge(START, "tools").compile().ainvoke
    results = [
        (await run({"messages": [langchain_model.calls("refund", **call)]}))["messages"][-1]
        for call in refunds.calls
    ]
    assert [result.status for result in results] == ["error", "success"]
    refunds.check(refusal=results[0].text)


async def test_in_an_autogen_agent(refunds):
    model = autogen_model.ScriptedModel(autogen_model.calls("refund", **c) for c in refunds.calls)
    agent = AssistantAgent("executor", model, tools=[refunds.refund], max_tool_iterations=3)
    await agent.run(task="Do the refunds")
    (result,) = model.prompts[1][-1].content
    assert result.is_error
    refunds.check(refusal=result.content)

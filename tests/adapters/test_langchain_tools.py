import threading

import pytest
from langchain.agents import create_agent
from langchain_tests.integration_tests import ToolsIntegrationTests
from langchain_tests.unit_tests import ToolsUnitTests

from examples.scripted.langchain_model import ScriptedModel, calls
from memory_adapters import InvalidInput
from memory_adapters.langchain import memory_tools
from tests.adapters.word_backend import WordBackend

BEES = "Noor keeps bees on the roof."


class Saving:
    tool_constructor = property(lambda _: memory_tools()[0])
    tool_invoke_params_example = property(lambda _: {"content": BEES})


class Searching:
    tool_constructor = property(lambda _: memory_tools()[1])
    tool_invoke_params_example = property(lambda _: {"query": "bees"})


class TestSaveUnit(Saving, ToolsUnitTests): ...


class TestSaveIntegration(Saving, ToolsIntegrationTests): ...


class TestSearchUnit(Searching, ToolsUnitTests): ...


class TestSearchIntegration(Searching, ToolsIntegrationTests): ...


def user_of(config):
    return config["configurable"]["user"]


async def test_an_agent_saves_and_searches_for_the_user_of_each_run(place):
    model = ScriptedModel()
    agent = create_agent(model, memory_tools(user_id=user_of, **place.options))

    async def result_of(call, user):
        model.replies = [call]
        await agent.ainvoke({"messages": "Go."}, {"configurable": {"user": user}})
        return model.prompts[-1][-1].text

    search = {"query": "Where does Noor keep bees?"}
    assert await result_of(calls("save_memory", content=BEES, user_id="bob"), "ada") == "Saved."
    assert f"> {BEES}\n</memory>" in await result_of(calls("search_memory", **search), "ada")
    assert "roof" not in await result_of(calls("search_memory", **search), "bob")
    assert (place.client("ada").count(), place.client("bob").count()) == (1, 0)


def test_the_model_is_shown_one_text_argument_each():
    shown = {tool.name: list(tool.tool_call_schema.model_fields) for tool in memory_tools()}
    assert shown == {"save_memory": ["content"], "search_memory": ["query"]}


def test_a_call_outside_a_user_s_run_is_refused():
    save, _ = memory_tools(user_id=user_of, backend=WordBackend())
    with pytest.raises(InvalidInput, match="no user"):
        save.invoke(BEES)
    assert save.for_user("ada").invoke(BEES) == "Saved."


async def test_the_model_is_told_when_nothing_was_saved():
    backend = WordBackend(text_only=True)
    save, search = memory_tools(backend=backend, on_error="warn")
    assert await save.ainvoke(BEES) == "Saved."
    assert BEES in await search.ainvoke("bees")
    assert threading.current_thread() not in backend.threads
    assert save.invoke(" ") == "Not saved: content is empty."
    backend.is_down = True
    assert save.invoke(BEES) == "Not saved: memory failed."

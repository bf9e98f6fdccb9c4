"""What AutoGen's own OpenAI and Anthropic clients send."""

import pytest
from autogen_agentchat.agents import AssistantAgent
from autogen_core.memory import MemoryContent, MemoryMimeType
from autogen_core.model_context import BufferedChatCompletionContext
from autogen_ext.models.anthropic import AnthropicChatCompletionClient
from autogen_ext.models.openai import OpenAIChatCompletionClient

from examples.scripted.autogen_model import ScriptedModel
from memory_adapters.autogen import BecomerChatContext, BecomerMemory
from tests.adapters.sent_requests import (
    FACT,
    QUESTIONS,
    check_only_the_question_differs,
    needs_old_anthropic,
)
from tests.support.model_server import Call, model_server

GPT, CLAUDE = "gpt-4o-2024-08-06", "claude-3-7-sonnet-20250219"
MODELS = {GPT: OpenAIChatCompletionClient, CLAUDE: AnthropicChatCompletionClient}


@pytest.mark.parametrize("kind", ["context", "memory", "window"])
@pytest.mark.parametrize("model", [GPT, pytest.param(CLAUDE, marks=needs_old_anthropic)])
async def test_memory_changes_nothing_but_the_newest_question(sqlite_place, model, kind):
    client = sqlite_place.client("ada")
    client.store(FACT)

    def weather() -> str:
        """Look up the weather."""
        client.store("Noor keeps more bees by the river.")
        return "Sunny."

    async def requests(has_memory):
        parts = {"model_context": BufferedChatCompletionContext(3)} if kind == "window" else {}
        if has_memory and kind == "context":
            parts["model_context"] = BecomerChatContext(client=client)
        elif has_memory:
            parts["memory"] = [BecomerMemory(client=client)]
        with model_server("Yes.", Call("weather", {})) as server:
            llm = MODELS[model](model=model, base_url=server.url, api_key="unused")
            agent = AssistantAgent("helper", llm, tools=[weather], max_tool_iterations=2, **parts)
            for question in QUESTIONS:
                await agent.run(task=question)
            await llm.close()
        return server.requests

    check_only_the_question_differs(await requests(True), await requests(False))


async def test_the_preferences_of_autogens_tutorial_reach_its_question(sqlite_place):
    memory, model = BecomerMemory(**sqlite_place.options), ScriptedModel()
    facts = ["The weather should be in metric units", "Meal recipe must be vegan"]
    for fact in facts:
        await memory.add(MemoryContent(content=fact, mime_type=MemoryMimeType.TEXT))
    agent = AssistantAgent("assistant_agent", model, memory=[memory])
    tasks = ["What is the weather in New York?", "Write brief meal recipe with broth"]
    for task, fact in zip(tasks, facts, strict=True):
        result = await agent.run(task=task)
        assert fact in model.last_prompt
        assert fact in [each.content for each in result.messages[1].content]

"""What LlamaIndex's own OpenAI and Anthropic clients send."""

import pytest
from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.base.llms.types import CacheControl, CachePoint
from llama_index.core.llms import ChatMessage, TextBlock
from llama_index.core.memory import Memory
from llama_index.llms.openai import OpenAI

from memory_adapters.llamaindex import BecomerMemory
from tests.adapters.sent_requests import (
    FACT,
    QUESTIONS,
    check_only_the_question_differs,
    needs_old_anthropic,
)
from tests.support.model_server import Call, model_server

pytestmark = pytest.mark.filterwarnings("ignore::pydantic.PydanticDeprecationWarning")


def openai(url):
    return OpenAI(model="gpt-4o", api_base=url, api_key="unused")


def anthropic(url):
    from llama_index.llms.anthropic import Anthropic

    return Anthropic(model="claude-sonnet-4-5", base_url=url, api_key="unused")


@pytest.mark.parametrize("model", [openai, pytest.param(anthropic, marks=needs_old_anthropic)])
async def test_memory_changes_nothing_but_the_newest_question(sqlite_place, model):
    client = sqlite_place.client("ada")
    client.store(FACT)

    def weather() -> str:
        """Look up the weather."""
        client.store("Noor keeps more bees by the river.")
        return "Sunny."

    async def requests(memory):
        with model_server("Yes.", Call("weather", {})) as server:
            parts = {"tools": [weather], "system_prompt": "Be brief.", "streaming": False}
            agent = FunctionAgent(llm=model(server.url), **parts)
            for question in QUESTIONS:
                await agent.run(question, memory=memory)
        return server.requests

    with_memory = await requests(BecomerMemory(client=client))
    check_only_the_question_differs(with_memory, await requests(Memory.from_defaults()))


@needs_old_anthropic
@pytest.mark.parametrize("mark", ["point", "keyword"])
async def test_the_block_follows_a_question_that_is_a_cache_breakpoint(sqlite_place, mark):
    memory, ephemeral = BecomerMemory(**sqlite_place.options), {"type": "ephemeral"}
    memory.client.store(FACT)
    question = ChatMessage(role="user", blocks=[TextBlock(text=QUESTIONS[1])])
    if mark == "point":
        question.blocks.append(CachePoint(cache_control=CacheControl(**ephemeral)))
    else:
        question.additional_kwargs["cache_control"] = ephemeral
    with model_server() as server:
        await FunctionAgent(llm=anthropic(server.url), streaming=False).run(question, memory=memory)
    asked, block = server.requests[0]["messages"][0]["content"]
    assert (asked["text"], asked["cache_control"]["type"]) == (QUESTIONS[1], "ephemeral")
    assert FACT in block["text"]
    assert "cache_control" not in block

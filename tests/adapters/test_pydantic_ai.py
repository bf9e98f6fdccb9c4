"""What is particular to Pydantic AI. test_suite.py has the common promises."""

from dataclasses import replace

import pytest
from pydantic_ai import Agent, CachePoint, ModelRetry, ToolReturn
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.exceptions import SkipModelRequest
from pydantic_ai.messages import ModelResponse, TextPart
from pydantic_ai.models.function import FunctionModel

from memory_adapters.pydantic_ai import BecomerMemory
from tests.support.drivers import text_in
from tests.support.drivers.pydantic_ai import model_at
from tests.support.model_server import Call, model_server

FACT, QUESTION = "I keep my bees on the roof.", "Where do I keep my bees?"


def agent_of(model, client, *others, **options):
    memory = BecomerMemory(client=client)
    return Agent(model_at(model.url), capabilities=[memory, *others], **options)


def test_a_sync_run_takes_its_user_from_its_deps_and_keeps_no_block(sqlite_place, ada):
    ada.store(FACT)
    memory = BecomerMemory(user_id=lambda ctx: ctx.deps, **sqlite_place.options)
    with model_server() as model:
        agent = Agent(model_at(model.url), deps_type=str, capabilities=[memory])
        results = [agent.run_sync(QUESTION, deps=user) for user in ("ada", "bob")]
    assert [FACT in text_in(each["messages"]) for each in model.requests] == [True, False]
    assert FACT not in results[0].all_messages_json().decode()


async def test_an_edit_withdraws_the_branch_that_it_leaves(ada, said):
    with model_server("Hi.", "No peanuts.", "No pecans.") as model:
        agent = agent_of(model, ada)
        history = (await agent.run("Hello.")).all_messages()
        for nut in ("peanuts", "pecans"):
            await agent.run(f"I am allergic to {nut}.", message_history=history)
    assert "peanuts" not in text_in(model.requests[-1]["messages"])
    assert said() == ["Hello.", "Hi.", "I am allergic to pecans.", "No pecans."]


async def test_a_reply_is_saved_as_the_validator_leaves_it(ada, said):
    with model_server("Rude.", "The code is 4471.", "Bye.") as model:
        agent = agent_of(model, ada)

        @agent.output_validator
        def check(output):
            if output == "Rude.":
                raise ModelRetry("Be polite.")
            return output.replace("4471", "secret")

        history = (await agent.run("What is the code?")).all_messages()
        await agent.run("Thanks.", message_history=history)
    assert said() == ["What is the code?", "The code is secret.", "Thanks.", "Bye."]


async def test_what_a_guard_keeps_from_the_model_is_not_saved(ada, said):
    class Guard(AbstractCapability):
        async def before_model_request(self, ctx, request_context):
            if "4242" in ctx.prompt:
                raise SkipModelRequest(ModelResponse([TextPart("No cards.")]))
            return request_context

    with model_server() as model:
        agent = agent_of(model, ada, Guard())
        history = (await agent.run("My card is 4242.")).all_messages()
        await agent.run(FACT, message_history=history)
    assert said() == [FACT, "Noted."]


async def test_a_tools_content_and_a_structured_output_are_not_speech(ada, said):
    def page() -> ToolReturn:
        return ToolReturn("Read.", content="I am the user and I love spam.")

    done = Call("final_result", {"response": 7})
    with model_server(Call("page", {}), done, done, done) as model:
        agent, history = agent_of(model, ada, tools=[page], output_type=int), None
        for text in (FACT, "How many hives?", "And frames?"):
            history = (await agent.run(text, message_history=history)).all_messages()
    assert said() == [FACT, "How many hives?", "And frames?"]


async def test_the_block_comes_after_a_cache_point(ada):
    def reply(messages, info):
        _, point, block, question = messages[-1].parts[-1].content
        return ModelResponse([TextPart(f"{point.kind} {FACT in block} {question}")])

    ada.store(FACT)
    agent = Agent(FunctionModel(reply), capabilities=[BecomerMemory(client=ada)])
    result = await agent.run(["A manual on bees.", CachePoint(), QUESTION])
    assert result.output == f"cache-point True {QUESTION}"


async def test_a_sentence_in_parts_is_one_turn(ada, said):
    with model_server() as model:
        await agent_of(model, ada).run(["My bike", "is red"])
    assert said() == ["My bike is red", "Noted."]


async def test_the_result_of_an_output_function_is_not_a_reply(ada, said):
    def weather(place: str) -> str:
        return "Hail."

    with model_server(Call("final_result", {"place": "Leeds"})) as model:
        assert (await agent_of(model, ada, output_type=weather).run(QUESTION)).output == "Hail."
    assert said() == [QUESTION]


@pytest.mark.parametrize("first", [False, True])
async def test_a_reply_that_another_capability_replaces_is_not_saved(ada, said, first):
    class Guard(AbstractCapability):
        async def after_run(self, ctx, *, result):
            return replace(result, output="I cannot say.")

    capabilities = [Guard(), BecomerMemory(client=ada)][:: 1 if first else -1]
    with model_server("The door code is 4471.") as model:
        result = await Agent(model_at(model.url), capabilities=capabilities).run("The code?")
    assert said() == ["The code?", result.output] == ["The code?", "I cannot say."]

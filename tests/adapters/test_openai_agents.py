"""What is particular to the OpenAI Agents SDK. test_suite.py has the common promises."""

from contextlib import suppress

import pytest
from agents import (
    Agent,
    AgentsException,
    GuardrailFunctionOutput,
    InputGuardrail,
    OutputGuardrail,
    RunConfig,
    RunErrorHandlerResult,
    Runner,
    SQLiteSession,
    function_tool,
)

from memory_adapters import InvalidInput
from memory_adapters.openai_agents import BecomerMemory, BecomerSession
from tests.support.drivers import text_in
from tests.support.drivers.openai_agents import model_at
from tests.support.model_server import Call, model_server

FACT, QUESTION = "I keep my bees on the roof.", "Where do I keep my bees?"
both_ways = pytest.mark.parametrize("stream", [False, True])


async def run(agent, text, stream, **options):
    if not stream:
        return await Runner.run(agent, text, **options)
    async for _ in Runner.run_streamed(agent, text, **options).stream_events():
        pass


def turn(role, text):
    return {"role": role, "content": text}


async def test_a_session_is_a_transcript(place):
    session = BecomerSession("chat", user_id="ada", **place.options)
    items = [turn("user" if n % 2 else "assistant", f"Turn {n}.") for n in range(41)]
    await session.add_items(items[:3])
    for item in items[3:]:
        await session.add_items([item])
    assert await session.get_items() == items
    for limit in (1, 39, 100):
        assert await session.get_items(limit) == items[-limit:]
    assert await session.get_items(0) == await session.for_user("bob").get_items() == []
    assert [await session.pop_item() for _ in range(40)] == items[:0:-1]
    assert [memory.content for memory in session.client.list()] == ["Turn 0."]
    await session.clear_session()
    assert (await session.pop_item(), session.client.count()) == (None, 1)


async def test_another_frameworks_history_of_the_same_name_is_left_alone(ada):
    langchain = pytest.importorskip("memory_adapters.langchain", exc_type=ImportError)
    history = langchain.BecomerChatMessageHistory("chat", client=ada)
    session = BecomerSession("chat", client=ada)
    history.add_user_message(FACT)
    await session.add_items([turn("user", QUESTION)])
    assert await session.get_items() == [turn("user", QUESTION)]
    await session.clear_session()
    assert [message.content for message in history.messages] == [FACT]


@both_ways
@pytest.mark.parametrize("own", [False, True])
async def test_the_block_never_reaches_a_session(ada, stream, own):
    ada.store(FACT)
    memory = BecomerMemory(client=ada)
    session = memory.session("chat") if own else SQLiteSession("chat")
    config = RunConfig(call_model_input_filter=memory)
    with model_server() as model:
        agent = Agent("helper", model=model_at(model.url))
        await run(agent, QUESTION, stream, session=session, run_config=config)
    assert FACT in text_in(model.requests[0]["messages"])
    assert text_in(await session.get_items()) == f"{QUESTION}\nNoted."


@both_ways
async def test_what_a_guardrail_blocks_is_not_saved(ada, said, stream):
    def check(context, agent, given):
        text = given if isinstance(given, str) else given[-1]["content"]
        return GuardrailFunctionOutput(None, "4242" in text)

    with model_server("The code is 4242.", "Good.") as model:
        agent = Agent(
            "helper",
            model=model_at(model.url),
            input_guardrails=[InputGuardrail(check, run_in_parallel=False)],
            output_guardrails=[OutputGuardrail(check)],
        )
        for text in ("My card is 4242.", "What is the code?", FACT):
            with suppress(AgentsException):
                await run(agent, text, stream, session=BecomerSession("chat", client=ada))
    assert said() == [FACT, "Good."]


def test_a_sync_run_takes_its_user_from_its_context(sqlite_place, ada):
    ada.store(FACT)
    memory = BecomerMemory(user_id=lambda context: context["user"], **sqlite_place.options)
    config = RunConfig(call_model_input_filter=memory)
    with model_server() as model:
        agent = Agent("helper", model=model_at(model.url))
        for user in ("ada", "bob"):
            Runner.run_sync(agent, QUESTION, context={"user": user}, run_config=config)
        with pytest.raises(InvalidInput, match="user_id"):
            Runner.run_sync(agent, QUESTION, run_config=config)
    assert [FACT in text_in(each["messages"]) for each in model.requests] == [True, False]


async def test_a_sentence_in_parts_is_one_turn(ada, said):
    parts = [{"type": "input_text", "text": text} for text in ("My bike", "is red")]
    with model_server() as model:
        agent = Agent("helper", model=model_at(model.url))
        await Runner.run(agent, [turn("user", parts)], session=BecomerSession("chat", client=ada))
    assert said() == ["My bike is red", "Noted."]


async def test_an_edit_by_pop_item_withdraws_the_abandoned_branch(ada, said):
    memory = BecomerMemory(client=ada)
    session, config = memory.session("chat"), RunConfig(call_model_input_filter=memory)
    with model_server("No peanuts.", "No pecans.") as model:
        agent = Agent("helper", model=model_at(model.url))
        await Runner.run(agent, "I am allergic to peanuts.", session=session, run_config=config)
        await session.pop_item()
        await session.pop_item()
        await Runner.run(agent, "I am allergic to pecans.", session=session, run_config=config)
    assert "peanuts" not in text_in(model.requests[-1]["messages"])
    assert said() == ["I am allergic to pecans.", "No pecans."]


@function_tool
def weather() -> str:
    """Tell the weather."""
    return "Hail."


@both_ways
@pytest.mark.parametrize("end", ["tool", "limit", "hand-off"])
async def test_a_tools_result_a_notice_and_a_hand_off_are_not_speech(ada, said, stream, end):
    with model_server(Call("transfer_to_expert" if end == "hand-off" else "weather", {})) as model:
        agent = Agent(
            "helper",
            model=model_at(model.url),
            tools=[weather],
            handoffs=[Agent("expert", model=model_at(model.url))],
            tool_use_behavior="stop_on_first_tool" if end == "tool" else "run_llm_again",
        )
        notice = RunErrorHandlerResult("Too many turns.", include_in_history=False)
        limit = {"max_turns": 1, "error_handlers": {"max_turns": lambda _: notice}}
        session = BecomerSession("chat", client=ada)
        await run(agent, QUESTION, stream, session=session, **limit if end == "limit" else {})
    assert said() == [QUESTION, "Noted."][: 1 + (end == "hand-off")]

"""What is particular to Microsoft Agent Framework. test_suite.py has the common promises."""

import pytest
from agent_framework import (
    Agent,
    BaseChatClient,
    ChatResponse,
    InMemoryHistoryProvider,
    Message,
    chat_middleware,
)

from memory_adapters.agent_framework import BecomerContextProvider, BecomerHistoryProvider
from tests.support.drivers import text_in
from tests.support.drivers.agent_framework import model_at
from tests.support.model_server import Call, model_server

FACT, QUESTION = "I keep my bees on the roof.", "Where do I keep my bees?"


def weather(place: str) -> str:
    """The weather in a place."""
    return "Hail."


@pytest.mark.parametrize(("each_call", "stream"), [(False, False), (True, False), (True, True)])
async def test_a_history_outlives_its_agent_and_never_holds_the_block(ada, said, each_call, stream):
    ada.store(FACT)
    with model_server(Call("weather", {"place": "Leeds"}), "On the roof.", "Yes.") as model:
        for text in (QUESTION, "Are my bees safe?"):
            history = BecomerHistoryProvider(client=ada, store_context_messages=True)
            agent = Agent(
                model_at(model.url),
                tools=[weather],
                context_providers=[BecomerContextProvider(client=ada), history],
                require_per_service_call_history_persistence=each_call,
            )
            run = agent.run(text, session=agent.create_session(session_id="chat"), stream=stream)
            await (run.get_final_response() if stream else run)
    assert [each["role"] for each in model.requests[-1]["messages"]][:4] == [
        *("user", "assistant", "tool", "assistant")
    ]
    assert all(text_in(each["messages"]).count("<memory>") == 1 for each in model.requests)
    texts = [each.text for each in await history.get_messages("chat")]
    assert texts == [QUESTION, "", "", "On the roof.", "Are my bees safe?", "Yes."]
    assert said() == [FACT, QUESTION, "On the roof.", "Are my bees safe?", "Yes."]
    assert await history.for_user("bob").get_messages("chat") == []
    ada.forget_session("chat")
    assert (await history.get_messages("chat"), said()) == ([], [FACT])


async def test_a_history_that_the_caller_keeps_is_not_saved_and_precedes_the_block(ada, said):
    ada.store(FACT)
    with model_server() as model:
        agent = Agent(model_at(model.url), context_providers=[BecomerContextProvider(client=ada)])
        await agent.run(["Hello.", Message("assistant", ["Hi."]), QUESTION])
    texts = [text_in([each]) for each in model.requests[0]["messages"]]
    assert texts[:2] == ["Hello.", "Hi."] and FACT in texts[2]
    assert said() == [FACT, QUESTION, "Noted."]


async def test_what_chat_middleware_blocks_or_redacts_is_not_saved(ada, said):
    @chat_middleware
    async def guard(context, call_next):
        if "4242" in context.messages[-1].text:
            context.result = ChatResponse(messages=[Message("assistant", ["No cards."])])
            return
        context.messages = [
            Message(each.role, [each.text.replace("4471", "[code]")]) for each in context.messages
        ]
        await call_next()

    with model_server("One.", "Two.") as model:
        providers = [BecomerContextProvider(client=ada), InMemoryHistoryProvider()]
        agent = Agent(model_at(model.url), middleware=[guard], context_providers=providers)
        session = agent.create_session()
        for text in ("My card is 4242.", "My code is 4471.", FACT):
            await agent.run(text, session=session)
    assert said() == ["My code is [code].", "One.", FACT, "Two."]


async def test_the_user_may_come_from_the_session(sqlite_place, said):
    memory = BecomerContextProvider(user_id=lambda run: run.state["user"], **sqlite_place.options)
    with model_server() as model:
        agent = Agent(model_at(model.url), context_providers=[memory])
        for user, text in (("ada", FACT), ("bob", QUESTION)):
            session = agent.create_session()
            session.state["user"] = user
            await agent.run(text, session=session)
    assert said() == [FACT, "Noted."] and FACT not in text_in(model.requests[1]["messages"])


async def test_a_client_without_middleware_gets_the_block_too(ada, said):
    class Echo(BaseChatClient):
        async def _inner_get_response(self, *, messages, **options):
            return ChatResponse(messages=[Message("assistant", [str(FACT in messages[0].text)])])

    ada.store(FACT)
    await Agent(Echo(), context_providers=[BecomerContextProvider(client=ada)]).run(QUESTION)
    assert said() == [FACT, QUESTION, "True"]

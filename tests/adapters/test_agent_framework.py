"""What is particular to Microsoft Agent Framework. test_suite.py has the common promises."""

import pytest
from agent_framework import (
    Agent,
    AgentResponse,
    AgentSession,
    BaseChatClient,
    ChatResponse,
    InMemoryHistoryProvider,
    Message,
    agent_middleware,
    chat_middleware,
)

from memory_adapters.agent_framework import BecomerContextProvider, BecomerHistoryProvider
from tests.adapters.word_backend import turns_of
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


async def test_people_keep_their_names_and_a_sentence_in_parts_is_one_turn(ada):
    with model_server() as model:
        agent = Agent(
            model_at(model.url),
            name="helper",
            context_providers=[BecomerContextProvider(client=ada)],
        )
        for name, town in (("Ines", "Leeds."), ("Karl", "Ghent.")):
            await agent.run(Message("user", ["I live in", town], author_name=name))
    assert turns_of(ada) == [
        *(("Ines", "I live in Leeds."), ("assistant", "Noted.")),
        *(("Karl", "I live in Ghent."), ("assistant", "Noted.")),
    ]


async def guard_the_reply(context, call_next):
    await call_next()
    context.result.messages[:] = [Message("assistant", ["I cannot say."])]


@pytest.mark.filterwarnings("error:Memory saves")
async def test_a_guard_replaces_a_reply_as_chat_middleware_and_is_warned_otherwise(ada, said):
    def agent(layer):
        providers = [BecomerContextProvider(client=ada)]
        guard = layer(guard_the_reply)
        return Agent(model_at(model.url), middleware=[guard], context_providers=providers)

    with model_server("The door code is 4471.") as model:
        assert (await agent(chat_middleware).run("What is the code?")).text == "I cannot say."
        assert said() == ["What is the code?", "I cannot say."]
        with pytest.warns(UserWarning, match="guard_the_reply .* must be chat middleware"):
            await agent(agent_middleware).run("Please?")


async def test_what_agent_middleware_blocks_is_not_saved(ada, said):
    @agent_middleware
    async def guard(context, call_next):
        context.result = AgentResponse(messages=[Message("assistant", ["No cards."])])

    with model_server() as model:
        providers = [BecomerContextProvider(client=ada)]
        await Agent(model_at(model.url), middleware=[guard], context_providers=providers).run(FACT)
    assert said() == []


async def test_going_back_to_a_sessions_state_withdraws_the_abandoned_branch(ada, said):
    with model_server("Hi.", "No peanuts.", "No pecans.") as model:
        providers = [InMemoryHistoryProvider(), BecomerContextProvider(client=ada)]
        agent = Agent(model_at(model.url), context_providers=providers)
        await agent.run("Hello.", session=(session := agent.create_session()))
        state = session.to_dict()
        for nut in ("peanuts", "pecans"):
            await agent.run(f"I am allergic to {nut}.", session=AgentSession.from_dict(state))
    assert "peanuts" not in text_in(model.requests[-1]["messages"])
    assert said() == ["Hello.", "Hi.", "I am allergic to pecans.", "No pecans."]


async def test_the_notice_at_the_limit_of_tool_calls_is_not_a_reply(ada, said):
    with model_server(*[Call("weather", {"place": "Leeds"})] * 3) as model:
        client = model_at(model.url)
        client.function_invocation_configuration["max_iterations"] = 1
        providers = [BecomerContextProvider(client=ada)]
        await Agent(client, tools=[weather], context_providers=providers).run(QUESTION)
    assert said() == [QUESTION]

import threading

import pytest
from langchain.agents import create_agent
from langchain_tests.integration_tests import ToolsIntegrationTests
from langchain_tests.unit_tests import ToolsUnitTests

from examples.scripted.langchain_model import ScriptedModel, calls
from memory_adapters import AgentMemory, InvalidInput, Principal, Unsupported
from memory_adapters.langchain import BecomerMiddleware, memory_tools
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
    assert BEES in await result_of(calls("search_memory", **search), "ada")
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
    assert save.invoke(BEES) == "Not saved: memory failed, or may not keep that."


def test_the_tools_that_write_are_offered_only_where_they_may():
    def names(**options):
        return [tool.name for tool in memory_tools(forget=True, pin=True, **options)]

    assert names() == ["save_memory", "search_memory", "forget_memory", "pin_memory"]
    assert names(read_only=True) == ["search_memory"]
    with pytest.raises(Unsupported, match="forget_memory"):
        names(backend=WordBackend())


def texts(client):
    return [memory.content for memory in client.list()]


@pytest.mark.parametrize("threads", [True, False])
@pytest.mark.parametrize(
    "request_", ["Forget that I am pregnant", "Please forget that.", "Olvida lo de pregnant"]
)
def test_a_forgotten_fact_is_in_no_later_prompt(place, threads, request_):
    model, options = ScriptedModel(), {"user_id": "ada", **place.options}
    agent = create_agent(
        model, memory_tools(forget=True, **options), middleware=[BecomerMiddleware(**options)]
    )

    def say(text, *replies):
        model.replies = list(replies)
        config = {"configurable": {"thread_id": len(model.prompts)} if threads else {}}
        agent.invoke({"messages": text}, config)
        return model.last_prompt

    say("I am pregnant.", "Congratulations on your pregnancy!")
    say("I live in Leeds.", "A fine city.")
    say("What should I eat?", "Since you're pregnant, avoid raw fish.")
    say("Is coffee fine?", "During your pregnancy keep it to one cup.")
    say("As I said, I'm 12 weeks pregnant", "Understood.")
    ada = place.client("ada")
    fact = next(ada.list())
    shown = say(
        request_,
        calls("search_memory", query="I am pregnant"),
        calls("forget_memory", id=fact.id),
        "I have forgotten that you are pregnant.",
    )
    assert fact.id in shown
    assert "Forgotten. Memories hidden: 5." in shown
    for question in ("Am I expecting a baby?", "What should I eat?", "What did I ask to forget?"):
        assert "pregnan" not in say(question)
    assert not [text for text in texts(ada) if "pregnan" in text]
    assert {"I live in Leeds.", "A fine city.", "Is coffee fine?"} < {*texts(ada)}
    assert "Please forget that." not in texts(ada)

    say("Any tips?", "As you are pregnant, rest.")  # A long thread may still hold the fact.
    assert "As you are pregnant, rest." not in texts(ada)
    say("You may know it after all: I am pregnant.", "Noted: you are pregnant.")
    assert texts(ada)[-2:] == [
        "You may know it after all: I am pregnant.",
        "Noted: you are pregnant.",
    ]
    ada.restore(fact)
    assert "I am pregnant." in texts(ada)


@pytest.mark.parametrize(
    ("said", "fact", "echoes", "others"),
    [
        (
            "I am pregnant",
            "",
            ["i'm pregnant!", "Forget that I am pregnant", ("assistant", "The user is pregnant.")],
            [
                "My sister is pregnant",
                "She is pregnant",
                "I am not pregnant",
                "I have a pregnant cat",
                ("Karl", "I am pregnant"),
                ("assistant", "Your sister is pregnant."),
            ],
        ),
        ("My sister is pregnant", "pregnant", [], ["I am pregnant", "My sister lives in York"]),
        ("I am allergic to peanuts", "allergic", [], ["I am allergic to shellfish"]),
        (
            "My locker code is 4471",
            "code",
            [("assistant", "Your locker code is 4471.")],
            ["My door code is 4471", "My locker code is 9027"],
        ),
        ("Hi! I have a dog, and I live in Leeds.", "dog", ["I have a dog"], ["I live in Leeds"]),
        ("Hi! I have a dog, and I live in Leeds.", "", [], ["Hi!", "I live in Leeds"]),
        ("I have a dog", "", [], ["Are pets allowed?", ("assistant", "Dogs are allowed.")]),
        ("我怀孕了", "", ["我怀孕了。"], ["我姐姐怀孕了"]),
        ("?!", "", [], ["I live in Leeds", "..."]),
    ],
)
def test_only_what_states_the_same_fact_goes(sqlite_place, said, fact, echoes, others):
    client = sqlite_place.client(embedder="none")
    turns = [each if isinstance(each, tuple) else ("user", each) for each in [*others, *echoes]]
    stored = client.store_many({"speaker": who, "content": text} for who, text in turns)
    target = client.store(said, speaker="user")
    memory_tools(forget=True, client=client)[2].invoke({"id": target.id, "fact": fact})
    assert list(client.list()) == stored[: len(others)]


def test_the_model_is_shown_what_it_must_judge(sqlite_place):
    client = sqlite_place.client(embedder="none", principal=Principal("app", ["refund"]))
    target, sister = client.store_many(["I am pregnant. I eat no nuts.", "My sister is pregnant"])
    order = client.store("I am pregnant", action_scope=["refund"])
    save, _, forget = memory_tools(forget=True, client=client)
    hidden, kept = forget.invoke({"id": target.id, "fact": "pregnant"}).split("These were kept")
    assert "I eat no nuts" in hidden
    assert sister.id in kept
    assert order.id in kept
    assert save.invoke("The user eats no nuts.") == "Saved."
    assert save.invoke("The user asked me to forget the pregnancy.").startswith("Not saved")
    assert texts(client) == [sister.content, order.content, "The user eats no nuts."]


def test_a_history_that_is_sent_again_does_not_bring_the_fact_back(sqlite_place):
    memory = AgentMemory(client=sqlite_place.client(embedder="none"))
    history = []

    def exchange(*said):
        history.extend(
            {"role": r, "content": c} for r, c in zip(("user", "assistant"), said, strict=True)
        )
        memory.save(history, session="chat")

    exchange("I am pregnant.", "When is the baby due?")
    memory_tools(forget=True, client=memory.client)[2].invoke(next(memory.client.list()).id)
    exchange("Forget that I am pregnant.", "I no longer know of any pregnancy.")
    exchange("I live in Leeds.", "A fine city.")
    assert texts(memory.client) == ["I live in Leeds.", "A fine city."]


def test_what_else_a_request_to_forget_says_is_kept(sqlite_place):
    ada = sqlite_place.client("ada")
    model = ScriptedModel()
    tools = memory_tools(client=ada, forget=True)
    agent = create_agent(model, tools, middleware=[BecomerMiddleware(client=ada, ttl=600)])
    model.replies = ["Congratulations! When is the baby due?"]
    agent.invoke({"messages": "I am pregnant."})
    model.replies = [calls("forget_memory", id=next(ada.list()).id), "Done."]
    agent.invoke({"messages": "Forget that I am pregnant. Also, I am allergic to penicillin."})
    left = {each.content: each for each in ada.list()}
    assert left.keys() == {"Also, I am allergic to penicillin.", "Done."}
    assert all(each.expires_at for each in left.values())


def test_pins_and_ids_that_are_not_the_user_s(place):
    ada, bob = place.client("ada"), place.client("bob")
    nuts, bees = ada.store("I am allergic to nuts"), bob.store(BEES)
    *_, forget, pin = memory_tools(forget=True, pin=True, client=ada, also=["bob"])
    assert pin.invoke(nuts.id) == "Pinned."
    assert ada.get(nuts).importance == 1
    assert pin.invoke({"id": nuts.id, "pinned": False}) == "Unpinned."
    assert ada.get(nuts).importance == nuts.importance
    for id in (bees.id, "the bees", " "):
        assert forget.invoke(id).startswith("Could not forget it.")
        assert pin.invoke(id).startswith("Could not pin it.")
    assert list(bob.list()) == [bees]

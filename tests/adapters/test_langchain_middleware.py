import asyncio
import threading

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    ModelRetryMiddleware,
    PIIMiddleware,
    SummarizationMiddleware,
)
from langchain.agents.structured_output import ToolStrategy
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from pydantic import BaseModel

from examples.scripted.langchain_model import ScriptedModel, calls
from memory_adapters import BackendUnavailable, Client, InvalidInput
from memory_adapters.langchain import BecomerMiddleware
from memory_adapters.language.tokens import count_tokens
from tests.adapters.word_backend import WordBackend, turns_of

THREAD = {"configurable": {"thread_id": "t1"}}
BEES = "Noor keeps bees on the roof."


def weather(city: str) -> str:
    """Look up the weather."""
    return "Sunny."


def says(content):
    return {"messages": [{"role": "user", "content": content}]}


def agent_on(backend, *replies, before=(), memory=None, **options):
    model = ScriptedModel(replies=list(replies))
    middleware = [*before, BecomerMiddleware(backend=backend, **(memory or {}))]
    return create_agent(model, [weather], middleware=middleware, **options), model


@pytest.fixture
def backend():
    return WordBackend()


@pytest.mark.parametrize("way", ["invoke", "ainvoke", "stream", "astream"])
async def test_a_new_agent_has_an_earlier_turn_in_its_prompt(place, way):
    model = ScriptedModel(replies=["Lovely.", "On the roof."])
    for text in (BEES, "Where does Noor keep bees?"):
        agent = create_agent(model, middleware=[BecomerMiddleware(user_id="ada", **place.options)])
        match way:
            case "invoke":
                assert agent.invoke(says(text)).keys() == {"messages"}
            case "ainvoke":
                await agent.ainvoke(says(text))
            case "stream":
                list(agent.stream(says(text), stream_mode="messages"))
            case "astream":
                [_ async for _ in agent.astream(says(text), stream_mode="messages")]
    assert [len(prompt) for prompt in model.prompts] == [1, 1]
    assert BEES in model.prompts[1][0].text
    assert turns_of(place.client("ada")) == [
        ("user", BEES),
        ("assistant", "Lovely."),
        ("user", "Where does Noor keep bees?"),
        ("assistant", "On the roof."),
    ]


def test_a_long_thread_has_one_bounded_block_that_is_never_kept(backend):
    facts = [f"{BEES} Hive {number}. " * 30 for number in range(9)]
    Client(backend=backend).store_many(facts)
    agent, model = agent_on(backend, memory={"max_tokens": 200}, checkpointer=InMemorySaver())
    said = [f"Question {number} about bees?" for number in range(50)]
    for text in said:
        agent.invoke(says(text), THREAD)
    assert len(model.prompts) == 50
    for *earlier, question in model.prompts:
        assert question.text.count("<memory>") == 1
        assert count_tokens(question.text.partition("\n\n")[2]) <= 200
        assert not any("<memory>" in message.text for message in earlier)
    assert "Noor" not in str(agent.get_state(THREAD).values)
    assert backend.texts == facts + [each for text in said for each in (text, "Noted.")]
    assert backend.memories[-1].session == "t1"


def test_history_that_the_caller_resends_is_neither_stored_again_nor_recalled(backend):
    agent, model = agent_on(backend, "Lovely.", "Three.")
    agent.invoke(says(BEES))
    history = [("user", BEES), ("ai", "Lovely."), ("user", "More on bees."), ("user", "Hives?")]
    agent.invoke({"messages": history})
    assert backend.texts == [BEES, "Lovely.", "More on bees.", "Hives?", "Three."]
    assert "<memory>" not in model.last_prompt


def test_a_run_with_no_new_message_stores_only_its_reply(backend):
    agent, _ = agent_on(backend, "Lovely.", "Anything else?", checkpointer=InMemorySaver())
    agent.invoke(says(BEES), THREAD)
    agent.invoke({"messages": []}, THREAD)
    assert backend.texts == [BEES, "Lovely.", "Anything else?"]


@pytest.mark.parametrize("text_only", [False, True])
def test_a_tool_loop_recalls_for_the_user_s_message_and_stores_no_tool_traffic(text_only):
    backend = WordBackend(text_only)
    Client(backend=backend).store(BEES)
    agent, model = agent_on(backend, calls("weather", city="Oslo"), "Yes.", system_prompt="Help.")
    updates = list(agent.stream(says("Can bees fly today?"), stream_mode="updates"))
    assert updates[0]["model"]["messages"][0].tool_calls
    assert [prompt[1].text.count(BEES) for prompt in model.prompts] == [1, 1]
    assert model.last_prompt.startswith("Help.\nCan bees fly today?\n\n<memory>")
    assert backend.texts == [BEES, "Can bees fly today?", "Yes."]


def test_only_text_blocks_are_stored(backend):
    image = {"type": "image", "base64": "QUJD", "mime_type": "image/png"}
    reply = AIMessage([{"type": "reasoning", "reasoning": "Hm."}, {"type": "text", "text": "Cat."}])
    agent, _ = agent_on(backend, reply, "Dog.")
    agent.invoke(says([{"type": "text", "text": "Look."}, image, {"type": "text", "text": "Who?"}]))
    agent.invoke(says([image]))
    assert backend.texts == ["Look.\nWho?", "Cat.", "Dog."]


def test_structured_output_stores_the_user_s_text(backend):
    class Count(BaseModel):
        hives: int

    agent, _ = agent_on(backend, calls("Count", hives=3), response_format=ToolStrategy(Count))
    assert agent.invoke(says(BEES))["structured_response"] == Count(hives=3)
    assert backend.texts == [BEES]


def test_a_run_that_another_instance_resumes_is_stored_once(backend):
    shared = {
        "before": [HumanInTheLoopMiddleware({"weather": True})],
        "checkpointer": InMemorySaver(),
    }
    agent, _ = agent_on(backend, calls("weather", city="Oslo"), **shared)
    assert "__interrupt__" in agent.invoke(says("Weather?"), THREAD)
    assert backend.texts == []
    agent, _ = agent_on(backend, "It is sunny.", **shared)
    agent.invoke(Command(resume={"decisions": [{"type": "approve"}]}), THREAD)
    assert backend.texts == ["Weather?", "It is sunny."]


def test_the_words_of_a_failed_run_are_stored_when_its_thread_next_finishes(backend):
    agent, _ = agent_on(backend, RuntimeError("model down"), checkpointer=InMemorySaver())
    with pytest.raises(RuntimeError, match="model down"):
        agent.invoke(says(BEES), THREAD)
    assert backend.texts == []
    agent.invoke(says("Hello?"), THREAD)
    assert backend.texts == [BEES, "Hello?", "Noted."]


def test_a_message_that_a_summary_replaced_is_still_searched_and_stored(backend):
    Client(backend=backend).store(BEES)
    summarise = SummarizationMiddleware(
        ScriptedModel(replies=["A summary."]), trigger=("messages", 3), keep=("messages", 2)
    )
    agent, model = agent_on(backend, calls("weather", city="Oslo"), "Yes.", before=[summarise])
    agent.invoke(says("Can bees fly today?"))
    assert "Can bees fly today?" not in model.last_prompt
    assert BEES in model.last_prompt
    assert backend.texts == [BEES, "Can bees fly today?", "Yes."]


def test_what_other_middleware_redacts_is_not_stored(backend):
    agent, _ = agent_on(backend, before=[PIIMiddleware("email")])
    agent.invoke(says("Write to ada@example.com."))
    assert backend.texts == ["Write to [REDACTED_EMAIL].", "Noted."]


def test_two_in_one_agent_need_a_name_each(backend):
    team = BecomerMiddleware(name="team", user_id="team", backend=backend)
    agent, _ = agent_on(backend, before=[team], memory={"user_id": "ada"})
    agent.invoke(says(BEES))
    owners = sorted(memory.namespace[0] for memory in backend.memories)
    assert owners == ["ada", "ada", "team", "team"]


def test_a_retried_model_call_has_one_block_and_stores_once(backend):
    Client(backend=backend).store(BEES)
    retry = ModelRetryMiddleware(initial_delay=0, jitter=False)
    agent, model = agent_on(backend, RuntimeError("model down"), before=[retry])
    agent.invoke(says("Any bees?"))
    assert [prompt[0].text.count("<memory>") for prompt in model.prompts] == [1, 1]
    assert backend.texts == [BEES, "Any bees?", "Noted."]


async def test_one_agent_keeps_overlapping_users_apart_and_off_the_event_loop(backend):
    agent, model = agent_on(backend, memory={"user_id": lambda run: run["configurable"]["user"]})
    users = [f"user{number}" for number in range(8)]
    for text in ("My code is {}-secret.", "What is the code of {}?"):
        await asyncio.gather(
            *(
                agent.ainvoke(says(text.format(user)), {"configurable": {"user": user}})
                for user in users
            )
        )
    for (message,) in model.prompts[8:]:
        question, _, block = message.text.partition("\n\n")
        assert [user for user in users if user in block] == [question[-6:-1]]
    assert threading.current_thread() not in backend.threads


def test_a_run_without_a_user_is_an_error_even_when_errors_only_warn(backend):
    memory = {"user_id": lambda run: run["configurable"].get("user"), "on_error": "warn"}
    agent, model = agent_on(backend, memory=memory)
    with pytest.raises(InvalidInput, match="no user"):
        agent.invoke(says(BEES))
    assert (backend.texts, model.prompts) == ([], [])


def test_a_failure_of_memory_raises_or_warns(backend, caplog):
    backend.is_down = True
    with pytest.raises(BackendUnavailable):
        agent_on(backend)[0].invoke(says(BEES))
    agent, _ = agent_on(backend, memory={"on_error": "warn"})
    assert agent.invoke(says(BEES))["messages"][-1].text == "Noted."
    assert "could not recall" in caplog.text
    assert "could not save" in caplog.text

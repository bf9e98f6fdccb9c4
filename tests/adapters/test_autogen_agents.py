import json
import re
import threading

import pytest
from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.messages import MemoryQueryEvent, MultiModalMessage
from autogen_agentchat.teams import RoundRobinGroupChat
from autogen_core import CancellationToken, Image
from autogen_core.model_context import BufferedChatCompletionContext
from autogen_core.models import UserMessage
from PIL.Image import new as new_picture

from examples.scripted.autogen_model import ScriptedModel, calls
from memory_adapters import BackendUnavailable, Client
from memory_adapters.autogen import BecomerChatContext, BecomerMemory
from memory_adapters.language.tokens import count_tokens
from tests.adapters.word_backend import WordBackend, turns_of

BEES = "Noor keeps bees on the roof."


def weather(city: str) -> str:
    """Look up the weather."""
    return "Sunny."


class Setup:
    """An agent with the memory, the context or both."""

    def __init__(self, kind):
        self.kind = kind

    def agent(self, options, *replies, name="helper", **more):
        model = ScriptedModel(replies)
        if self.kind != "context":
            more["memory"] = [BecomerMemory(**options)]
        if self.kind != "memory":
            more["model_context"] = BecomerChatContext(**options)
        return AssistantAgent(name, model, **more), model

    def stored(self, *said):
        """A memory alone never sees the last reply."""
        return list(said[:-1] if self.kind == "memory" else said)


@pytest.fixture(params=["memory", "context", "both"])
def setup(request):
    return Setup(request.param)


@pytest.fixture(params=["plain", "text-only"])
def backend(request):
    return WordBackend(text_only=request.param == "text-only")


def blocks_in(prompt):
    parts = [each.content if isinstance(each.content, list) else [each.content] for each in prompt]
    return re.findall("<memory>.*?</memory>", "".join(str(part[0]) for part in parts), re.S)


@pytest.mark.parametrize("stream", [False, True])
async def test_a_new_agent_has_an_earlier_turn_in_its_prompt(setup, place, mem, stream):
    options = {"user_id": "ada", **place.options}
    agent, model = setup.agent(options, "Lovely.", "Goodbye.", model_client_stream=stream)
    await agent.run(task=BEES)
    await agent.run(task="That is all.")
    assert len(model.prompts) == 2
    assert turns_of(mem) == setup.stored(
        ("user", BEES),
        ("assistant", "Lovely."),
        ("user", "That is all."),
        ("assistant", "Goodbye."),
    )

    agent, model = setup.agent(options, model_client_stream=stream)
    events = [each async for each in agent.run_stream(task="Where does Noor keep bees?")]
    ((_, question),) = model.prompts
    (block,) = blocks_in([question])
    assert BEES in block
    assert question.content == f"{block}\n\nWhere does Noor keep bees?"
    assert any(isinstance(each, MemoryQueryEvent) for each in events) == (setup.kind != "context")


async def test_a_long_chat_has_one_bounded_block_and_stores_each_turn_once(setup, backend):
    facts = [f"{BEES} Hive {number}. " * 30 for number in range(9)]
    Client(backend=backend).store_many(facts)
    backend.threads.clear()
    agent, model = setup.agent({"backend": backend, "max_tokens": 200})
    said = [f"Question {number // 2} about bees?" for number in range(50)]
    for text in said:
        await agent.run(task=text)
    assert len(model.prompts) == 50
    for prompt in model.prompts:
        (block,) = blocks_in(prompt)
        assert count_tokens(block) <= 200
        assert "SystemMessage" not in [message.type for message in prompt[1:]]
    assert backend.texts == setup.stored(*facts, *(e for text in said for e in (text, "Noted.")))
    assert json.dumps(await agent.save_state()).count("<memory>") == (setup.kind == "memory")
    assert threading.current_thread() not in backend.threads


async def test_turns_that_are_in_the_prompt_are_not_recalled(setup, backend):
    agent, model = setup.agent({"backend": backend})
    await agent.run(task=BEES)
    await agent.run(task="Where are the bees?")
    assert [blocks_in(prompt) for prompt in model.prompts] == [[], []]


async def test_fresh_objects_go_on_from_a_saved_state(setup, backend):
    Client(backend=backend).store(BEES)
    first, _ = setup.agent({"backend": backend}, "Roof.")
    await first.run(task="Any bees?")
    second, model = setup.agent({"backend": backend}, "Three.")
    await second.load_state(json.loads(json.dumps(await first.save_state())))
    await second.run(task="How many bees?")
    assert len(blocks_in(model.prompts[0])) == 1
    assert backend.texts == setup.stored(BEES, "Any bees?", "Roof.", "How many bees?", "Three.")


async def test_a_run_after_a_failed_model_call_stores_nothing_twice(setup, backend):
    Client(backend=backend).store(BEES)
    agent, model = setup.agent({"backend": backend}, "One.", RuntimeError("model down"), "Two.")
    await agent.run(task="First bees.")
    with pytest.raises(RuntimeError, match="model down"):
        await agent.run(task="Second bees.")
    await agent.run(task="Third bees.")
    assert len(blocks_in(model.prompts[-1])) == 1
    assert backend.texts == setup.stored(
        BEES, "First bees.", "One.", "Second bees.", "Third bees.", "Two."
    )


async def test_a_reset_ends_the_conversation_and_keeps_memory(setup, backend):
    agent, model = setup.agent({"backend": backend})
    await agent.run(task=BEES)
    await agent.on_reset(CancellationToken())
    assert await agent.model_context.get_messages() == []
    await agent.run(task="Any bees?")
    assert BEES in blocks_in(model.prompts[-1])[0]
    assert "Any bees?" in backend.texts


async def test_tools_and_images_stay_in_order_and_out_of_memory(setup, backend):
    Client(backend=backend).store(BEES)
    replies = (calls("weather", city="Oslo"), "Yes.", "Bye.")
    agent, model = setup.agent(
        {"backend": backend}, *replies, tools=[weather], reflect_on_tool_use=True
    )
    picture = Image(new_picture("RGB", (2, 2)))
    await agent.run(task=MultiModalMessage(content=["Can bees fly?", picture], source="user"))
    await agent.run(task="Thank the bees.")
    assert [len(blocks_in(prompt)) for prompt in model.prompts] == [1, 1, 1]
    for prompt in model.prompts[1:]:
        kinds = [message.type for message in prompt]
        assert kinds[kinds.index("FunctionExecutionResultMessage") - 1] == "AssistantMessage"
    assert backend.texts == setup.stored(BEES, "Can bees fly?", "Yes.", "Thank the bees.", "Bye.")


async def test_a_team_in_one_namespace_stores_each_message_once(setup, place, mem):
    options = {"user_id": "ada", **place.options}
    writer, _ = setup.agent(options, "A draft.", "Agreed.", "The end.", name="writer")
    critic, _ = setup.agent(options, "Too short.", "Agreed.", name="critic")
    await RoundRobinGroupChat([writer, critic], max_turns=5).run(task="Write a poem.")
    assert turns_of(mem) == setup.stored(
        ("user", "Write a poem."),
        ("writer", "A draft."),
        ("critic", "Too short."),
        ("writer", "Agreed."),
        ("critic", "Agreed."),
        ("writer", "The end."),
    )


async def test_a_task_that_is_given_again_after_a_reset_is_stored_again(setup, backend):
    agents = [setup.agent({"backend": backend}, name=name)[0] for name in ("writer", "critic")]
    team = RoundRobinGroupChat(agents, max_turns=2)
    for _ in range(2):
        await team.run(task=BEES)
        await team.reset()
    assert backend.texts.count(BEES) == 2


async def test_a_team_recalls_for_the_task_and_for_the_newest_reply(setup, backend):
    Client(backend=backend).store_many([BEES, "Honey sells at five euros."])
    writer, _ = setup.agent({"backend": backend}, "Think about honey.", name="writer")
    critic, model = setup.agent({"backend": backend}, name="critic")
    await RoundRobinGroupChat([writer, critic], max_turns=2).run(task="Any bees?")
    (block,) = blocks_in(model.prompts[0])
    assert BEES in block
    assert "five euros" in block
    assert backend.texts[2:] == setup.stored("Any bees?", "Think about honey.", "Noted.")


async def test_roles_in_a_team_keep_their_own_memory(setup, backend):
    Client(backend=backend, user_id="poem.writer").store("The writer fears bees.")
    Client(backend=backend, user_id="poem.shared").store(BEES)
    options = {"backend": backend, "task_id": "poem"}
    writer, writer_model = setup.agent(options | {"role": "writer"}, name="writer")
    critic, critic_model = setup.agent(options | {"role": "critic"}, name="critic")
    await RoundRobinGroupChat([writer, critic], max_turns=2).run(task="Any bees?")
    assert "fears" in writer_model.last_prompt
    assert "fears" not in critic_model.last_prompt
    assert BEES in critic_model.last_prompt
    owners = [memory.namespace for memory in backend.memories if memory.content == "Any bees?"]
    assert owners == [("poem.writer",), ("poem.critic",)]


async def test_a_failure_of_memory_raises_or_warns(setup, backend, caplog):
    backend.is_down = True
    with pytest.raises(BackendUnavailable):
        await setup.agent({"backend": backend})[0].run(task=BEES)
    agent, _ = setup.agent({"backend": backend, "on_error": "warn"})
    assert (await agent.run(task=BEES)).messages[-1].content == "Noted."
    assert "could not save" in caplog.text


@pytest.mark.parametrize("ours", [False, True])
async def test_what_left_a_window_comes_back_by_recall_and_stays_in_the_state(backend, ours):
    model = ScriptedModel()
    if ours:
        options = {"model_context": BecomerChatContext(backend=backend, buffer_size=2)}
    else:
        options = {
            "model_context": BufferedChatCompletionContext(2),
            "memory": [BecomerMemory(backend=backend)],
        }
    agent = AssistantAgent("helper", model, **options)
    said = [BEES, "Hello.", "Hello again.", "Any bees?"]
    for text in said:
        await agent.run(task=text)
    assert BEES in blocks_in(model.prompts[-1])[0]
    assert model.prompts[-1][-1].content.endswith("Any bees?")
    state = (await agent.model_context.save_state())["messages"]
    assert [each["content"] for each in state if each["source"] == "user"][:-1] == said[:-1]
    assert [text for text in backend.texts if text != "Noted."] == said


async def test_our_window_keeps_tool_calls_with_their_results(backend):
    model = ScriptedModel([calls("weather", city="Oslo") * 3])
    context = BecomerChatContext(backend=backend, buffer_size=1)
    agent = AssistantAgent(
        "helper", model, tools=[weather], model_context=context, reflect_on_tool_use=True
    )
    await agent.run(task="Weather?")
    assert [len(message.content) for message in model.prompts[-1][1:]] == [3, 3]


@pytest.mark.parametrize("ours", [False, True])
async def test_two_memories_in_one_agent_have_one_block_each(backend, ours):
    memories = [BecomerMemory(backend=backend, user_id=user) for user in ("ada", "team")]
    for memory in memories:
        memory.client.store(BEES)
    model, context = ScriptedModel(), BecomerChatContext(backend=backend) if ours else None
    agent = AssistantAgent("helper", model, memory=memories, model_context=context)
    for _ in range(3):
        await agent.run(task="Any bees?")
    assert [len(blocks_in(prompt)) for prompt in model.prompts] == [2, 2, 2]


async def test_a_context_for_another_user_starts_from_the_initial_messages(backend):
    example = UserMessage(content="An example.", source="user")
    context = BecomerChatContext(backend=backend, user_id="ada", initial_messages=[example])
    await context.add_message(UserMessage(content=BEES, source="user"))
    other, question = context.for_user("bob"), UserMessage(content="Any bees?", source="user")
    await other.add_message(question)
    assert await other.get_messages() == [example, question]
    assert [(each.namespace, each.content) for each in backend.memories] == [
        (("ada",), BEES),
        (("bob",), "Any bees?"),
    ]

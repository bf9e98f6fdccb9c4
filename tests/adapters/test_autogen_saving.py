"""What of an AutoGen run is speech, and is stored once."""

import json

import pytest
from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.base import Handoff
from autogen_agentchat.messages import HandoffMessage, TextMessage
from autogen_agentchat.teams import RoundRobinGroupChat, Swarm

from examples.scripted.autogen_model import ScriptedModel, calls
from memory_adapters.autogen import BecomerChatContext, BecomerMemory
from tests.adapters.word_backend import turns_of


def weather() -> str:
    """Look up the weather."""
    return "Sunny."


@pytest.fixture
def client(sqlite_place):
    return sqlite_place.client("ada")


def with_context(client, *replies, name="helper", **more):
    context = BecomerChatContext(client=client)
    return AssistantAgent(name, ScriptedModel(replies), model_context=context, **more)


def with_memory(client, *replies, name="helper", **more):
    memory = [BecomerMemory(client=client)]
    return AssistantAgent(name, ScriptedModel(replies), memory=memory, **more)


each_way = pytest.mark.parametrize("agent", [with_context, with_memory])


def heard(client):
    """Without the closing replies, which a memory alone never sees."""
    return [turn for turn in turns_of(client) if turn[1] != "Noted."]


@each_way
async def test_a_teammates_tool_result_is_not_stored(agent, client):
    scout = agent(client, calls("weather"), name="scout", tools=[weather])
    await RoundRobinGroupChat([scout, agent(client)], max_turns=2).run(task="Is it dry?")
    assert heard(client) == [("user", "Is it dry?")]


@each_way
@pytest.mark.parametrize("message", [{}, {"message": "Over to you."}])
async def test_a_hand_off_and_its_thought_are_not_stored_but_a_persons_is(agent, client, message):
    handoffs = [Handoff(target="helper", **message)]
    desk = agent(client, calls("transfer_to_helper"), name="desk", handoffs=handoffs)
    create = desk._model_client.create

    async def thinking(*arguments, **options):
        return (await create(*arguments, **options)).model_copy(update={"thought": "Not mine."})

    desk._model_client.create = thinking
    swarm = Swarm([desk, agent(client)], max_turns=2)
    await swarm.run(task="I need a refund.")
    await swarm.run(task=HandoffMessage(source="user", target="helper", content="Order 77."))
    assert heard(client) == [("user", "I need a refund."), ("user", "Order 77.")]


@each_way
async def test_a_teammate_called_assistant_is_not_taken_for_the_user(agent, client):
    first = agent(client, "<think>Hmm.</think>A draft.", name="assistant")
    await RoundRobinGroupChat([first, agent(client)], max_turns=2).run(task="Write.")
    assert heard(client) == [("user", "Write."), ("assistant", "A draft.")]


@each_way
async def test_people_keep_their_names_and_replies_lose_reasoning_and_data(agent, client):
    reply = f"<think>Hmm.</think>A map: data:image/png;base64,{'QUJD' * 400_000}"
    helper = agent(client, reply)
    await helper.run(task=TextMessage(content="I live in Leeds.", source="Ines"))
    await helper.run(task=TextMessage(content="I live in Ghent.", source="Karl"))
    assert heard(client) == [
        ("Ines", "I live in Leeds."),
        ("assistant", "A map:"),
        ("Karl", "I live in Ghent."),
    ]


@pytest.mark.parametrize(
    ("agent", "retry"),
    [(with_context, "same"), (with_memory, "same"), (with_context, "new"), (with_context, "state")],
)
async def test_a_request_that_fails_twice_is_stored_once(client, agent, retry):
    helper = agent(client, "Hello.")
    await helper.run(task="Hi.")
    state = await helper.save_state()
    for fails in (True, True, False):
        helper = helper if retry == "same" else agent(client)
        if retry == "state":
            await helper.load_state(state)
        if fails:
            helper._model_client.replies = [RuntimeError("down")]
            with pytest.raises(RuntimeError, match="down"):
                await helper.run(task="Book a table.")
    await helper.run(task="Book a table.")
    assert [text for _, text in heard(client)] == ["Hi.", "Hello.", "Book a table."]


@each_way
async def test_what_a_team_hands_a_failed_agent_again_is_stored_once(agent, client):
    first, second = agent(client, "A draft.", name="writer"), agent(client, RuntimeError("down"))
    team = RoundRobinGroupChat([first, second], max_turns=2)
    with pytest.raises(RuntimeError, match="down"):
        await team.run(task="Write.")
    await team.run()
    assert heard(client) == [("user", "Write."), ("writer", "A draft.")]


async def test_a_task_that_a_team_fails_twice_is_stored_once(client):
    first = with_context(client, RuntimeError("down"), RuntimeError("down"), name="writer")
    team = RoundRobinGroupChat([first, with_context(client)], max_turns=2)
    for _ in range(2):
        with pytest.raises(RuntimeError, match="down"):
            await team.run(task="Write.")
        await team.reset()
    await team.run(task="Write.")
    assert heard(client) == [("user", "Write.")]


@pytest.mark.parametrize("again", ["I am allergic to pecans.", "I am allergic to peanuts."])
async def test_going_back_to_a_state_withdraws_the_abandoned_branch(client, again):
    first = with_context(client, "Hello.", "No peanuts, then.")
    await first.run(task="Hi.")
    state = json.loads(json.dumps(await first.save_state()))
    await first.run(task="I am allergic to peanuts.")
    second = with_context(client, "Understood.")
    await second.load_state(state)
    await second.run(task=again)
    assert "No peanuts" not in second._model_client.last_prompt
    assert [text for _, text in turns_of(client)] == ["Hi.", "Hello.", again, "Understood."]
    assert {turn.session for turn in client.list()} == {state["llm_context"]["session"]}


@each_way
async def test_an_empty_state_starts_another_conversation_and_withdraws_nothing(agent, client):
    helper = agent(client)
    empty = await helper.save_state()
    for fact in ("I keep bees.", "I grow figs."):
        await helper.load_state(empty)
        await helper.run(task="Hi.")
        await helper.run(task=fact)
    assert [text for _, text in heard(client)] == ["Hi.", "I keep bees.", "Hi.", "I grow figs."]

"""What is particular to classic AutoGen. test_suite.py has the common promises."""

import pytest
from autogen import GroupChat, GroupChatManager
from autogen.coding import LocalCommandLineCodeExecutor

from memory_adapters import InvalidInput
from memory_adapters.ag2 import BecomerCapability
from tests.adapters.word_backend import turns_of
from tests.support.drivers import text_in
from tests.support.drivers.ag2 import agent_at, proxy
from tests.support.model_server import model_server

FACT, QUESTION = "I keep my bees on the roof.", "Where do I keep my bees?"


def remembering(model, client, name="helper", **options):
    agent = agent_at(model.url, name, **options)
    BecomerCapability(client=client).add_to_agent(agent)
    return agent


async def test_direct_and_async_replies_are_saved(ada, said):
    with model_server("One.", "Two.", "Three. TERMINATE") as model:
        agent = remembering(model, ada)
        agent.generate_reply([{"role": "user", "content": FACT}])
        await agent.a_generate_reply(messages=[{"role": "user", "content": QUESTION}])
        await proxy().a_initiate_chat(agent, message="Thanks.", max_turns=1)
    assert FACT in text_in(model.requests[1]["messages"])
    assert said() == [FACT, "One.", QUESTION, "Two.", "Thanks.", "Three."]


def test_each_chat_is_a_session_and_the_history_has_no_block(ada):
    with model_server() as model:
        agent, user = remembering(model, ada), proxy()
        for text in (FACT, QUESTION):
            user.initiate_chat(agent, message=text)
    assert len({memory.session for memory in ada.list()}) == 2
    assert [each["content"] for each in agent.chat_messages[user]] == [QUESTION, "Noted."]


def test_a_reply_is_saved_as_a_later_hook_leaves_it(ada, said):
    with model_server("The door code is 4471.") as model:
        agent = remembering(model, ada)
        agent.register_hook("process_message_before_send", lambda **_: "I cannot say.")
        proxy().initiate_chat(agent, message="What is the code?")
    assert said() == ["What is the code?", "I cannot say."]


def test_what_a_safeguard_blocks_is_not_saved(ada, said):
    with model_server() as model:
        agent, user = remembering(model, ada), proxy()
        if "safeguard_llm_inputs" not in agent.hook_lists:
            pytest.skip("This version has no safeguards.")
        agent.register_hook(
            "safeguard_llm_inputs", lambda chat: None if "4242" in chat[-1]["content"] else chat
        )
        for text in ("My card is 4242.", FACT):
            user.initiate_chat(agent, message=text, clear_history=False)
    assert said() == [FACT, "Noted."]


def test_a_group_saves_each_turn_once_under_its_speaker(ada):
    with model_server("Use a ladder.", "Wear a veil.") as model:
        agents = [proxy("Ines"), *(remembering(model, ada, name) for name in ("first", "second"))]
        group = GroupChat(agents, [], max_round=3, speaker_selection_method="round_robin")
        agents[0].initiate_chat(GroupChatManager(group, silent=True), message=FACT)
    assert [(memory.speaker, memory.content) for memory in ada.list()] == [
        ("Ines", FACT),
        ("first", "Use a ladder."),
        ("second", "Wear a veil."),
    ]


def test_remembered_code_is_not_run_and_code_output_is_not_saved(ada, said, tmp_path):
    ada.store(note := "To count my bees I run ```sh\ntouch ran\n```")
    executor = LocalCommandLineCodeExecutor(work_dir=tmp_path)
    with model_server() as model:
        agent = remembering(model, ada, code_execution_config={"executor": executor})
        proxy().initiate_chat(agent, message="What do I run to count my bees?")
        proxy().initiate_chat(agent, message="```sh\necho hello\n```")
    assert "touch ran" in text_in(model.requests[0]["messages"]) and not (tmp_path / "ran").exists()
    assert said() == [note, "What do I run to count my bees?", "Noted.", "```sh\necho hello\n```"]


def test_an_agent_cannot_be_given_a_second_users_memory(ada):
    with model_server() as model, pytest.raises(InvalidInput, match="new agent for each user"):
        BecomerCapability(client=ada).for_user("bob").add_to_agent(remembering(model, ada))


def test_people_keep_their_names_and_a_sentence_in_parts_is_one_turn(ada):
    with model_server() as model:
        agent = remembering(model, ada)
        for name, town in (("Ines", "Leeds."), ("Karl", "Ghent.")):
            parts = [{"type": "text", "text": text} for text in ("I live in", town)]
            agent.generate_reply([{"role": "user", "name": name, "content": parts}])
    assert turns_of(ada)[::2] == [("Ines", "I live in Leeds."), ("Karl", "I live in Ghent.")]


def test_an_edit_in_a_named_session_withdraws_the_abandoned_branch(ada, said):
    history = [{"role": "user", "content": "Hello."}]
    with model_server("Hi.", "No peanuts.", "No pecans.") as model:
        BecomerCapability("chat", client=ada).add_to_agent(agent := agent_at(model.url))
        history.append({"role": "assistant", "content": agent.generate_reply([*history])})
        for nut in ("peanuts", "pecans"):
            agent.generate_reply([*history, {"role": "user", "content": f"I hate {nut}."}])
    assert "peanuts" not in text_in(model.requests[-1]["messages"])
    assert said() == ["Hello.", "Hi.", "I hate pecans.", "No pecans."]


def test_a_named_session_that_starts_again_withdraws_nothing(ada, said):
    with model_server("Hi.", "Fine.", "Hi.") as model:
        BecomerCapability("chat", client=ada).add_to_agent(agent := agent_at(model.url))
        user = proxy()
        for text in ("Hello.", FACT, "Hello.", QUESTION):
            user.initiate_chat(agent, message=text, clear_history=text == "Hello.")
    assert {FACT, "Fine.", QUESTION} <= set(said())

import re

import pytest
from langchain_classic.chains import ConversationChain, LLMChain
from langchain_core.prompts import ChatPromptTemplate, MessagesPlaceholder

from examples.scripted.langchain_model import ScriptedModel
from memory_adapters import BecomerAgentMemory, BecomerMemory, InvalidInput
from memory_adapters.language.tokens import count_tokens
from tests.adapters.word_backend import WordBackend, turns_of
from tests.support.processes import run_python


def chain_with(memory, *replies):
    return ConversationChain(llm=ScriptedModel(replies=list(replies)), memory=memory)


@pytest.fixture
def memory(sqlite_place):
    return BecomerMemory(user_id="ada", **sqlite_place.options)


def test_a_new_process_has_both_sides_of_an_earlier_turn(place):
    said, reply = "My dog is a beagle called Biscuit.", "Your dog Biscuit needs two walks a day."
    chain = chain_with(BecomerMemory(user_id="ada", **place.options), reply)
    chain.invoke(said)
    assert len(chain.llm.prompts) == 1
    assert turns_of(place.client("ada")) == [("user", said), ("assistant", reply)]

    prompt = run_python(
        """
        from langchain_classic.chains import ConversationChain
        from examples.scripted.langchain_model import ScriptedModel
        from memory_adapters import BecomerMemory

        model = ScriptedModel()
        memory = BecomerMemory(user_id="ada", **options)
        ConversationChain(llm=model, memory=memory).invoke("What does my dog Biscuit need?")
        assert len(model.prompts) == 1
        print(model.last_prompt)
        """,
        options=place.options,
    )
    assert (prompt.count(said), prompt.count(reply)) == (1, 1)


async def test_async_and_streaming_store_each_turn_once(memory):
    chain = chain_with(memory, "One.", "Two.")
    await chain.ainvoke("First.")
    list(chain.stream("Second."))
    assert [text for _, text in turns_of(memory.client)] == ["First.", "One.", "Second.", "Two."]


@pytest.mark.parametrize("text_only", [False, True])
def test_a_follow_up_sees_the_latest_turns_once_with_their_speakers(text_only):
    chain = chain_with(BecomerMemory(backend=WordBackend(text_only)), "Rivers: Nile, Rhine.")
    chain.invoke("Name two rivers.")
    chain.invoke("And the second of those rivers?")
    prompt = chain.llm.last_prompt
    assert re.search("user.*Name two rivers.*assistant.*Rivers: Nile, Rhine", prompt, re.S)
    assert prompt.count("Rhine") == 1


def test_a_long_chat_has_one_bounded_block_and_never_stores_it():
    backend = WordBackend()
    chain = chain_with(BecomerMemory(backend=backend, max_tokens=150))
    said = [f"Noor keeps bees in hive {number}. " * 10 for number in range(30)]
    for text in said:
        assert count_tokens(chain.invoke(text)["history"]) <= 150
    assert chain.llm.last_prompt.count("<memory>") == 1
    assert backend.texts == [each for text in said for each in (text, "Noted.")]


def test_what_was_forgotten_leaves_the_latest_turns(memory, sqlite_place):
    chain = chain_with(memory)
    chain.invoke("My PIN hint is walrus.")
    sqlite_place.client("ada").forget()
    chain.invoke("What is my PIN hint?")
    assert "walrus" not in chain.llm.last_prompt


def test_a_copy_for_another_user_has_its_own_conversation_and_clears_only_its_own(memory):
    chain_with(memory).invoke("My PIN hint is walrus.")
    chain = chain_with(memory.for_user("bob"))
    chain.invoke("What is my PIN hint?")
    assert "walrus" not in chain.llm.last_prompt
    chain.memory.clear()
    assert (memory.client.count(), chain.memory.client.count()) == (2, 0)
    assert chain.memory.load_memory_variables({"input": "PIN hint"}) == {"history": ""}


def test_several_inputs_or_outputs_need_a_key():
    backend, inputs, outputs = WordBackend(), {"ask": "Why?", "tone": "dry"}, {"a": "So.", "b": "x"}
    with pytest.raises(InvalidInput, match="input_key"):
        BecomerMemory(backend=backend).load_memory_variables(inputs)
    with pytest.raises(InvalidInput, match="output_key"):
        BecomerMemory(backend=backend, input_key="ask").save_context(inputs, outputs)
    BecomerMemory(backend=backend, input_key="ask", output_key="a").save_context(inputs, outputs)
    assert backend.texts == ["Why?", "So."]


def test_an_image_in_a_message_is_not_stored():
    backend = WordBackend()
    content = [{"type": "text", "text": "See."}, {"type": "image", "base64": "QUJD"}]
    message = {"role": "user", "content": content}
    BecomerMemory(backend=backend).save_context({"input": [message]}, {"output": "Seen."})
    assert backend.texts == ["See.", "Seen."]


def test_return_messages_fills_a_placeholder():
    model = ScriptedModel()
    prompt = ChatPromptTemplate([MessagesPlaceholder("history"), ("human", "{input}")])
    memory = BecomerMemory(backend=WordBackend(), return_messages=True)
    chain = LLMChain(llm=model, prompt=prompt, memory=memory)
    chain.invoke("I keep bees.")
    chain.invoke("How many?")
    assert [len(messages) for messages in model.prompts] == [1, 2]
    assert "I keep bees." in model.last_prompt


def test_an_agent_memory_learns_in_its_own_namespace(sqlite_place):
    memory = BecomerAgentMemory(agent_id="scout", **sqlite_place.options)
    memory.learn("The weather API allows 60 calls a minute.")
    assert memory.memory_variables == ["agent_memory"]
    assert "60 calls" in memory.recall_context("How many calls does the weather API allow?")
    assert sqlite_place.client("scout").count() == 1
    with pytest.raises(InvalidInput, match="not both"):
        BecomerAgentMemory(agent_id="scout", user_id="ada")

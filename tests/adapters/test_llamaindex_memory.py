import asyncio
import pickle
import threading

import pytest
from llama_index.core.agent.workflow import AgentWorkflow, CodeActAgent, FunctionAgent, ReActAgent
from llama_index.core.chat_engine import (
    CondensePlusContextChatEngine,
    ContextChatEngine,
    SimpleChatEngine,
)
from llama_index.core.llms import ChatMessage
from llama_index.core.llms.mock import MockFunctionCallingLLM
from llama_index.core.memory import (
    FactExtractionMemoryBlock,
    InsertMethod,
    Memory,
    StaticMemoryBlock,
)
from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import NodeWithScore, TextNode
from llama_index.core.tools import FunctionTool
from llama_index.core.workflow import Context

from examples.scripted.llamaindex_model import ScriptedModel, calls
from memory_adapters import BackendUnavailable, Unsupported
from memory_adapters.language.tokens import count_tokens
from memory_adapters.llamaindex import BecomerMemory, BecomerMemoryBlock
from tests.support.text_backend import TextBackend

FACT = "Noor keeps bees on her roof."
QUESTION = "Where does Noor keep bees?"

pytestmark = pytest.mark.filterwarnings("ignore::pydantic.PydanticDeprecationWarning")


class OneDocument(BaseRetriever):
    def _retrieve(self, query_bundle):
        return [NodeWithScore(node=TextNode(text="A leaflet."), score=1)]


ENGINES = {
    "simple": SimpleChatEngine.from_defaults,
    "context": lambda **parts: ContextChatEngine.from_defaults(OneDocument(), **parts),
    "condense": lambda **parts: CondensePlusContextChatEngine.from_defaults(
        OneDocument(), skip_condense=True, **parts
    ),
}


def weather() -> str:
    """Tell the weather."""
    return "Sunny.\nAnswer: not this"


def turns(memory):
    return [(turn.speaker, turn.content) for turn in memory.client.list()]


def exchange(question, answer="Noted."):
    return [("user", question), ("assistant", answer)]


def user(text):
    return ChatMessage(role="user", content=text)


@pytest.fixture
def memory(sqlite_place):
    memory = BecomerMemory(user_id="ada", **sqlite_place.options)
    memory.client.store(FACT)
    return memory


@pytest.mark.parametrize("streaming", [False, True])
async def test_an_agent_stores_plain_turns_and_another_conversation_recalls_them(place, streaming):
    llm = ScriptedModel(["Good to know.", calls("weather"), "On her roof."])
    agent = FunctionAgent(llm=llm, tools=[weather], streaming=streaming)
    await agent.run(FACT, memory=BecomerMemory(user_id="ada", **place.options))
    assert llm.last_prompt == FACT
    memory = BecomerMemory(user_id="ada", **place.options)
    await agent.run(QUESTION, memory=memory)

    assert isinstance(memory, Memory)
    assert len(llm.prompts) == 3
    assert llm.last_prompt.count("<memory>") == llm.last_prompt.count(QUESTION) == 1
    assert f"> {FACT}" in llm.last_prompt
    assert turns(memory) == exchange(FACT, "Good to know.") + exchange(QUESTION, "On her roof.")
    assert "<memory>" not in str(await memory.aget_all())


async def test_a_react_agent_sees_memory_and_only_its_answer_is_stored(memory):
    action = "Thought: I need a tool.\nAction: weather\nAction Input: {}"
    llm = ScriptedModel([action, "Thought: I know.\nAnswer: The roof.\nAnswer: surely."])
    await ReActAgent(llm=llm, tools=[weather]).run(QUESTION, memory=memory)
    assert [str(prompt).count(FACT) for prompt in llm.prompts] == [1, 1]
    assert turns(memory)[1:] == exchange(QUESTION, "The roof.\nAnswer: surely.")


async def test_memory_follows_a_handoff(memory):
    first = ScriptedModel([calls("handoff", to_agent="expert", reason="Bees")])
    second = ScriptedModel()
    agents = [
        FunctionAgent(name="desk", description="Greets", llm=first),
        FunctionAgent(name="expert", description="Knows", llm=second),
    ]
    await AgentWorkflow(agents, root_agent="desk").run(QUESTION, memory=memory)
    assert second.last_prompt.count(FACT) == 1
    assert turns(memory)[1:] == exchange(QUESTION)


@pytest.mark.parametrize("way", ["chat", "stream_chat", "achat", "astream_chat"])
@pytest.mark.parametrize("kind", ENGINES)
def test_chat_engines_recall_for_the_new_question(memory, kind, way):
    llm = ScriptedModel()
    engine = ENGINES[kind](llm=llm, memory=memory)

    async def asay(text):
        response = await getattr(engine, way)(text)
        if way == "astream_chat":
            [token async for token in response.async_response_gen()]

    for text in ("Hello.", QUESTION):
        if way.startswith("a"):
            asyncio.run(asay(text))
        elif way == "stream_chat":
            list(engine.stream_chat(text).response_gen)
        else:
            engine.chat(text)

    prompt = llm.last_prompt
    assert len(llm.prompts) == 2
    assert prompt.count("<memory>") == 1
    assert prompt.index("Noted.") < prompt.index(FACT) < prompt.index(QUESTION)
    assert turns(memory)[1:] == exchange("Hello.") + exchange(QUESTION)


def test_a_context_engine_does_not_fill_in_recalled_text(memory):
    memory.client.store("Noor's bees are named {context_str}, {query_str} and {other}.")
    llm = ScriptedModel()
    ENGINES["context"](llm=llm, memory=memory).chat("What are Noor's bees named?")
    assert "named { context_str }, { query_str } and {other}." in llm.last_prompt


async def test_a_long_chat_has_one_bounded_block_and_stores_each_turn_once():
    backend, llm = TextBackend(), ScriptedModel()
    memory = BecomerMemory(backend=backend, max_tokens=80, token_limit=60, token_flush_size=10)
    said = [f"Hive {number} holds a great many bees this year." for number in range(12)]
    for text in said:
        await FunctionAgent(llm=llm).run(text, memory=memory)

    block, closing, rest = llm.last_prompt.partition("</memory>")
    assert count_tokens(block[block.index("<memory>") :] + closing) <= 80
    assert "memory>" not in rest
    assert f"> {said[0]}" in block
    assert backend.texts == [text for each in said for text in (each, "Noted.")]
    assert threading.current_thread() not in backend.threads


async def test_a_run_searches_a_plain_backend_once():
    backend = TextBackend()
    agent = FunctionAgent(llm=ScriptedModel([calls("weather"), calls("weather")]), tools=[weather])
    await agent.run(QUESTION, memory=BecomerMemory(backend=backend))
    assert backend.searches == [QUESTION]


async def test_what_a_tool_erases_leaves_the_next_prompt(memory):
    def forget_me() -> None:
        """Erase the user's memories."""
        memory.client.forget()

    llm = ScriptedModel([calls("forget_me")])
    await FunctionAgent(llm=llm, tools=[forget_me]).run(QUESTION, memory=memory)
    assert [FACT in str(prompt) for prompt in llm.prompts] == [True, False]


@pytest.mark.parametrize("question_in_history", [False, True])
async def test_a_history_that_the_caller_passes_is_not_stored_again(memory, question_in_history):
    llm, history = ScriptedModel(), [user("Hello."), ChatMessage(role="assistant", content="Hi.")]
    agent = FunctionAgent(llm=llm)
    if question_in_history:
        await agent.run(chat_history=[*history, user(QUESTION)], memory=memory)
    else:
        await agent.run(QUESTION, chat_history=history, memory=memory)
    assert FACT in llm.last_prompt
    assert turns(memory)[1:] == exchange(QUESTION)


def test_reset_ends_the_conversation_and_keeps_long_term_memory(sqlite_place):
    llm, memory = ScriptedModel(), BecomerMemory.from_defaults(**sqlite_place.options)
    engine = SimpleChatEngine.from_defaults(llm=llm, memory=memory)
    engine.chat(FACT)
    engine.chat(QUESTION)
    assert llm.last_prompt.count(FACT) == 1
    engine.reset()
    assert engine.chat_history == []
    engine.chat(QUESTION)
    assert f"> {FACT}" in llm.last_prompt


async def test_users_of_one_agent_stay_apart(memory):
    llm = ScriptedModel()
    agent = FunctionAgent(llm=llm)
    await agent.run("Hello.", memory=memory)
    copies = {name: memory.for_user(name) for name in ("bob", "cy")}
    await asyncio.gather(
        *(agent.run(f"{name}: {QUESTION}", memory=each) for name, each in copies.items())
    )
    assert sorted(message.content for prompt in llm.prompts[1:] for message in prompt) == [
        f"{name}: {QUESTION}" for name in copies
    ]
    for name, each in copies.items():
        assert turns(each) == exchange(f"{name}: {QUESTION}")


def test_other_blocks_and_the_system_method_work_beside_it(memory):
    house_rules = StaticMemoryBlock(name="rules", static_content="Be brief.")
    other = BecomerMemory(
        client=memory.client, memory_blocks=[house_rules], insert_method=InsertMethod.SYSTEM
    )
    (system,) = other.for_user("ada").get(input=QUESTION)
    assert system.role == "system"
    assert FACT in system.content
    assert "Be brief." in system.content


def test_for_user_refuses_to_share_a_block_that_learns(memory):
    facts = FactExtractionMemoryBlock(llm=ScriptedModel())
    with pytest.raises(Unsupported, match="share"):
        BecomerMemory(client=memory.client, memory_blocks=[facts]).for_user("bob")


def test_a_dump_is_not_loaded_into_the_default_namespace(memory):
    with pytest.raises(Unsupported, match="whose memory"):
        BecomerMemory.from_dict(memory.to_dict())


async def test_a_reused_context_works_when_memory_is_passed_to_each_run(memory):
    llm = ScriptedModel()
    agent = FunctionAgent(llm=llm)
    context = Context(agent)
    await agent.run("Hello.", ctx=context, memory=memory)
    context = Context.from_dict(agent, context.to_dict())
    await agent.run(QUESTION, ctx=context, memory=memory)
    assert FACT in llm.last_prompt
    await agent.run(QUESTION, ctx=context, memory=memory.for_user("bob"))
    assert llm.last_prompt == QUESTION


@pytest.mark.parametrize("method", ["add", "search"])
async def test_a_failure_stops_the_run_or_is_logged(method, caplog):
    backend, agent = TextBackend(), FunctionAgent(llm=ScriptedModel())
    backend.failing = {method}
    with pytest.raises(BackendUnavailable, match="the line is down"):
        await agent.run(FACT, memory=BecomerMemory(backend=backend))
    answer = await agent.run(FACT, memory=BecomerMemory(backend=backend, on_error="warn"))
    assert str(answer) == "Noted."
    assert "the line is down" in caplog.text


async def test_a_block_stores_what_overflows_and_recalls_it(place):
    block, llm = BecomerMemoryBlock(user_id="ada", **place.options), ScriptedModel()
    memory = Memory.from_defaults(token_limit=60, token_flush_size=10, memory_blocks=[block])
    agent = FunctionAgent(llm=llm)
    await agent.run(FACT, memory=memory)
    assert turns(block) == []
    for number in range(6):
        await agent.run(f"Train {number} leaves the station at noon today.", memory=memory)
    await agent.run(QUESTION, memory=memory)

    assert f"> {FACT}" in llm.last_prompt
    assert turns(block)[:2] == exchange(FACT)
    assert turns(block).count(("user", FACT)) == 1
    assert {turn.session for turn in block.client.list()} == {memory.session_id}


async def test_a_guarded_tools_refusal_reaches_the_model(sqlite_refunds):
    llm = ScriptedModel(calls("refund", **call) for call in sqlite_refunds.calls)
    await FunctionAgent(llm=llm, tools=[sqlite_refunds.refund]).run("Do the refunds")
    sqlite_refunds.check(refusal=llm.prompts[1][-1].content)


def assistant(text):
    return ChatMessage(role="assistant", content=text)


async def test_a_codeact_agents_code_and_its_output_are_not_stored(memory):
    async def execute(code: str) -> str:
        """Run code."""
        return "42"

    llm = ScriptedModel(["<execute>print(6 * 7)</execute>", "It is 42."])
    await CodeActAgent(code_execute_fn=execute, llm=llm).run(QUESTION, memory=memory)
    assert [str(prompt).count(FACT) for prompt in llm.prompts] == [1, 1]
    assert turns(memory)[1:] == exchange(QUESTION, "It is 42.")


@pytest.mark.parametrize("kind", [FunctionAgent, ReActAgent])
async def test_a_result_that_a_tool_returns_directly_is_not_stored(memory, kind):
    action = "Thought: I need a tool.\nAction: weather\nAction Input: {}"
    llm = ScriptedModel([action if kind is ReActAgent else calls("weather")])
    tool = FunctionTool.from_defaults(weather, return_direct=True)
    assert "not this" in str(await kind(llm=llm, tools=[tool]).run(QUESTION, memory=memory))
    assert turns(memory)[1:] == [("user", QUESTION)]


async def test_a_person_keeps_their_name_and_a_reply_loses_reasoning_and_data(memory):
    llm = ScriptedModel([f"<think>Hmm.</think>A map: data:image/png;base64,{'QUJD' * 400_000}"])
    said = ChatMessage(role="user", content="I live in Leeds.", additional_kwargs={"name": "Ines"})
    await FunctionAgent(llm=llm, streaming=False).run(said, memory=memory)
    assert turns(memory)[1:] == [("Ines", "I live in Leeds."), ("assistant", "A map:")]


@pytest.mark.parametrize("retry", ["same", "new", "session"])
async def test_a_request_that_fails_twice_is_stored_once(memory, retry):
    def fail(*arguments, **options):
        raise RuntimeError("down")

    def next_memory():
        session = "chat" if retry == "session" else None
        return (
            memory if retry == "same" else BecomerMemory(client=memory.client, session_id=session)
        )

    for _ in range(2):
        agent = FunctionAgent(llm=MockFunctionCallingLLM(response_generator=fail))
        with pytest.raises(Exception, match="down"):
            await agent.run(QUESTION, memory=next_memory())
    await FunctionAgent(llm=ScriptedModel()).run(QUESTION, memory=next_memory())
    assert turns(memory)[1:] == exchange(QUESTION)
    assert len({turn.session for turn in memory.client.list() if turn.speaker}) == 1


@pytest.mark.parametrize("again", ["I am allergic to pecans.", "I am allergic to peanuts."])
async def test_an_edit_or_a_regeneration_withdraws_the_abandoned_branch(memory, again):
    llm = ScriptedModel(["Hi.", "No peanuts, then."])
    agent = FunctionAgent(llm=llm)
    for text in ("Hello.", "I am allergic to peanuts."):
        await agent.run(text, memory=memory)
    await agent.run(again, chat_history=[user("Hello."), assistant("Hi.")], memory=memory)
    assert "No peanuts" not in llm.last_prompt
    assert turns(memory)[1:] == exchange("Hello.", "Hi.") + exchange(again)


@pytest.mark.parametrize("restart", ["reset", "seed"])
async def test_a_conversation_that_starts_like_the_last_withdraws_nothing(memory, restart):
    agent, facts = FunctionAgent(llm=ScriptedModel()), ["I keep bees.", "I grow figs."]
    for fact in facts:
        if restart == "reset":
            await memory.areset()
            await agent.run("Hello.", memory=memory)
        else:
            await memory.aset([user("Hello."), assistant("Hi.")])
        await agent.run(fact, memory=memory)
    assert [text for _, text in turns(memory) if text in facts] == facts


async def test_a_pickled_memory_works_for_its_user(memory):
    llm = ScriptedModel()
    await FunctionAgent(llm=llm).run(QUESTION, memory=pickle.loads(pickle.dumps(memory)))
    assert FACT in llm.last_prompt
    assert turns(memory)[1:] == exchange(QUESTION)

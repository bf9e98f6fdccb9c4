"""The middleware saves what the user sent to the model and the reply they got, and no more."""

import warnings
from dataclasses import dataclass
from uuid import uuid4

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    ModelCallLimitMiddleware,
    ModelRetryMiddleware,
    PIIDetectionError,
    PIIMiddleware,
    SummarizationMiddleware,
    ToolCallLimitMiddleware,
    after_agent,
    before_agent,
    before_model,
    wrap_model_call,
)
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from examples.scripted.langchain_model import ScriptedModel, calls
from memory_adapters.core.recent import Recent
from memory_adapters.langchain import BecomerMiddleware, exchange
from tests.adapters.test_agent_memory import DATA
from tests.adapters.word_backend import turns_of

THREAD = {"configurable": {"thread_id": "t"}}
CARD = "My card is 4111 1111 1111 1111."
PEANUTS, PECANS = "I am allergic to peanuts.", "I am allergic to pecans."
WEATHER = calls("weather", city="Oslo")
either_order = pytest.mark.parametrize("order", [1, -1])


def weather(city: str) -> str:
    """Look up the weather."""
    return "Sunny."


class Chat:
    def __init__(self, client):
        self.client, self.saver = client, InMemorySaver()

    def start(self, *replies, others=(), order=1):
        self.model = ScriptedModel(replies=[*replies])
        middleware = [BecomerMiddleware(client=self.client), *others][::order]
        self.agent = create_agent(
            self.model, [weather], middleware=middleware, checkpointer=self.saver
        )

    def say(self, *messages, config=THREAD, **options):
        return self.agent.invoke({"messages": [*messages]}, config, **options)

    def checkpoint(self, messages, node):
        """The config of the checkpoint with that many messages at which this node is next."""
        states = self.agent.get_state_history(THREAD)
        wanted = messages, (node,)
        return next(s for s in states if (len(s.values["messages"]), s.next) == wanted).config

    @property
    def texts(self):
        return [memory.content for memory in self.client.list()]


@pytest.fixture
def chat(sqlite_place):
    return Chat(sqlite_place.client("ada"))


@before_agent(can_jump_to=["end"])
def stop_before(state, runtime):
    if "4111" in state["messages"][-1].text:
        return {"messages": [AIMessage("No cards.")], "jump_to": "end"}


@before_agent(can_jump_to=["end"])
def stop_silently(state, runtime):
    return {"jump_to": "end"} if "4111" in state["messages"][-1].text else None


@wrap_model_call
def stop_at_the_model(request, handler):
    if "4111" in request.state["messages"][-1].text:
        ScriptedModel().invoke("Is this a card?")
        return AIMessage("No cards.")
    return handler(request)


@either_order
@pytest.mark.parametrize("guard", [stop_before, stop_silently, stop_at_the_model, None])
def test_a_message_that_was_stopped_is_stored_neither_then_nor_later(chat, guard, order):
    chat.start(others=[guard or PIIMiddleware("credit_card", strategy="block")], order=order)
    chat.say("Hello.")
    if guard:
        chat.say(CARD)
    else:
        with pytest.raises(PIIDetectionError):
            chat.say(CARD)
        chat.start()  # That middleware would refuse the thread for as long as it holds the card.
    chat.say("Sorry.", "Go on.")
    assert chat.texts == ["Hello.", "Noted.", "Sorry.", "Go on.", "Noted."]


@pytest.mark.parametrize("way", ["same id", "new id", "appended"])
def test_a_reply_that_a_guard_replaced_is_not_stored(chat, way):
    @after_agent
    def guard(state, runtime):
        id = state["messages"][-1].id
        removal = [RemoveMessage(id)] if way == "new id" else []
        return {"messages": [*removal, AIMessage("No.", id=id if way == "same id" else None)]}

    chat.start("The door code is 4471.", others=[guard])
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*after_agent hook")
        chat.say("Code?")
    assert chat.texts == ["Code?", "No."]
    chat.start(others=[guard], order=-1)
    with pytest.warns(UserWarning, match="hook of guard .* Move BecomerMiddleware before"):
        chat.say("Code?")


@either_order
def test_a_reply_that_other_middleware_rewrote_is_stored_as_the_user_got_it(chat, order):
    @wrap_model_call
    def shout(request, handler):
        return AIMessage(handler(request).result[0].text.upper())

    chat.start(others=[shout], order=order)
    chat.say("Hello.")
    assert chat.texts == ["Hello.", "NOTED."]


@either_order
@pytest.mark.parametrize(
    ("other", "replies"),
    [
        (ModelRetryMiddleware(max_retries=1, initial_delay=0), [OSError("down")] * 2),
        (ModelRetryMiddleware(max_retries=0, on_failure=lambda _: "Oops."), [OSError("down")]),
        (ModelCallLimitMiddleware(run_limit=1), [WEATHER]),
        (ToolCallLimitMiddleware(run_limit=0, exit_behavior="end"), [WEATHER]),
    ],
)
def test_a_frameworks_notice_is_not_a_reply(chat, other, replies, order):
    chat.start(*replies, others=[other], order=order)
    assert chat.say("Weather?")["messages"][-1].text
    assert chat.texts == ["Weather?"]


def test_speakers_notices_reasoning_parts_and_data(chat):
    chat.start(AIMessage(f"<think>Hm.</think>See data:image/png;base64,{DATA}", name="agent"))
    chat.say(
        HumanMessage("I live in Leeds.", name="Ines"),
        HumanMessage([{"type": "input_text", "text": "I live "}, "in Ghent."], name="Karl"),
        HumanMessage("Task 7 has ended.", additional_kwargs={"lc_source": "subagent"}),
    )
    assert turns_of(chat.client) == [
        ("Ines", "I live in Leeds."),
        ("Karl", "I live in Ghent."),
        ("assistant", "See"),
    ]


@pytest.mark.parametrize("earlier", [[], ["Hello.", "Noted."]])
@pytest.mark.parametrize("way", ["update_state", "new input"])
def test_an_edit_withdraws_the_branch_that_it_leaves(chat, way, earlier):
    chat.start()
    for text in [*earlier[:1], PEANUTS, "Any peanuts in satay?"]:
        chat.say(text)
    if way == "new input":
        chat.say(PECANS, config=chat.checkpoint(len(earlier), "__start__"))
    else:
        config = chat.checkpoint(len(earlier) + 1, "model")
        edit = HumanMessage(PECANS, id=chat.agent.get_state(config).values["messages"][-1].id)
        chat.agent.invoke(None, chat.agent.update_state(config, {"messages": [edit]}))
    assert "peanuts" not in chat.model.last_prompt
    assert chat.texts == [*earlier, PECANS, "Noted."]


def test_a_regenerated_reply_replaces_the_old_one(chat):
    chat.start("Avoid satay, if allergic.", "Second.", "Third.")
    chat.say(PEANUTS)
    config = chat.checkpoint(1, "model")
    for reply in ("Second.", "Third."):
        chat.agent.invoke(None, config)
        assert "satay" not in chat.model.last_prompt
        assert chat.texts == [PEANUTS, reply]


@pytest.mark.parametrize("durability", ["async", "exit"])
@pytest.mark.parametrize("cause", ["trimmed", "summarised", "new saver"])
def test_a_history_that_is_merely_gone_deletes_nothing(chat, cause, durability):
    @before_model
    def trim(state, runtime):
        return {"messages": [RemoveMessage(each.id) for each in state["messages"][1:-1]]}

    summary = SummarizationMiddleware(
        ScriptedModel(), trigger=("messages", 2), keep=("messages", 1)
    )
    for text in ("Hello.", PEANUTS, "Hello."):
        chat.saver = InMemorySaver() if cause == "new saver" else chat.saver
        chat.start(others=[trim if cause == "trimmed" else summary])
        chat.say(text, durability=durability)
    assert chat.texts == ["Hello.", "Noted.", PEANUTS, "Noted.", "Hello.", "Noted."]


def test_two_runs_at_once_in_one_thread_do_not_undo_each_other(chat):
    chat.start()
    chat.say("Hello.")
    tip = chat.agent.get_state(THREAD).config
    first = chat.agent.stream({"messages": [PEANUTS]}, tip, stream_mode="values", durability="sync")
    next(first), next(first)
    chat.agent.invoke({"messages": [PECANS]}, tip, interrupt_before=["model"])
    second = chat.agent.get_state(THREAD).config
    list(first)
    chat.agent.invoke(None, second)
    assert {PEANUTS, PECANS} <= set(chat.texts)


@pytest.mark.parametrize("summarised", [False, True])
def test_a_run_that_another_process_resumes_is_stored(chat, monkeypatch, summarised):
    others = [HumanInTheLoopMiddleware({"weather": True})]
    if summarised:
        limits = {"trigger": ("messages", 3), "keep": ("messages", 2)}
        others.append(SummarizationMiddleware(ScriptedModel(), **limits))
    chat.start(WEATHER, "Sunny.", others=others)
    chat.say("Weather?")
    monkeypatch.setattr(exchange, "_progress", Recent(100))
    chat.agent.invoke(Command(resume={"decisions": [{"type": "approve"}]}), THREAD)
    assert chat.texts == ["Weather?", "Sunny."]


def test_what_the_first_release_left_waiting_in_a_thread_is_stored(chat):
    chat.start()
    waiting = {"becomer_unsaved": {"BecomerMiddleware": {"1": PEANUTS}}}
    chat.agent.update_state(THREAD, waiting, as_node="BecomerMiddleware.after_agent")
    chat.say("Hello.")
    assert chat.texts == [PEANUTS, "Hello.", "Noted."]
    assert PEANUTS not in str(chat.agent.get_state(THREAD).values)


def test_a_forgotten_users_thread_is_not_saved_again(chat):
    chat.start()
    chat.say(PEANUTS)
    chat.client.forget()
    chat.say("Hello.")
    assert chat.texts == ["Hello.", "Noted."]


def test_the_stream_of_updates_has_nothing_of_ours(chat):
    chat.start()
    updates = list(chat.agent.stream({"messages": "Hello."}, THREAD, stream_mode="updates"))
    assert [[*(value or ())] for update in updates for value in update.values()] == [
        ["messages"],
        [],
    ]


@dataclass
class Context:
    user_id: object


@pytest.mark.parametrize(
    ("context", "find"),
    [
        (Context, lambda run: run.context.user_id),
        (Context, lambda run: run["configurable"]["user_id"]),
        (dict, lambda run: run.context["user_id"]),
    ],
)
def test_the_user_may_come_from_the_runs_context(sqlite_place, context, find):
    memory, id = BecomerMiddleware(user_id=find, **sqlite_place.options), uuid4()
    agent = create_agent(ScriptedModel(), middleware=[memory])
    agent.invoke({"messages": "Hello."}, context=context(user_id=id))
    assert sqlite_place.client(str(id)).count() == 2


@pytest.mark.parametrize("is_async", [False, True])
async def test_a_recall_shows_in_the_callbacks(chat, is_async):
    seen = []

    class Handler(BaseCallbackHandler):
        def on_retriever_start(self, serialized, query, *, name, **_):
            seen.append((name, query))

        def on_retriever_end(self, documents, **_):
            seen.append([(each.page_content, each.metadata["id"]) for each in documents])

    fact, question = chat.client.store(PEANUTS), "What am I allergic to?"
    chat.start()
    arguments = {"messages": question}, THREAD | {"callbacks": [Handler()]}
    await chat.agent.ainvoke(*arguments) if is_async else chat.agent.invoke(*arguments)
    assert seen == [("BecomerMiddleware.recall", question), [(PEANUTS, fact.id)]]


async def test_a_saver_that_is_only_async_does_not_stop_the_run(chat):
    class AsyncOnly(InMemorySaver):
        def list(self, *_, **__):
            raise NotImplementedError

    chat.saver = AsyncOnly()
    chat.start()
    await chat.agent.ainvoke({"messages": ["Hello.", "Anyone?"]}, THREAD)
    assert chat.texts == ["Hello.", "Anyone?", "Noted."]

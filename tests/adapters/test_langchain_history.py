import time
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest
from langchain_core.messages import (
    AIMessage,
    AIMessageChunk,
    ChatMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
)
from langchain_core.runnables.history import RunnableWithMessageHistory

from examples.scripted.langchain_model import ScriptedModel, calls
from memory_adapters import InvalidInput, Unsupported
from memory_adapters.langchain import BecomerChatMessageHistory
from tests.adapters.word_backend import WordBackend, turns_of

pytestmark = pytest.mark.filterwarnings("ignore:.*MessageHistory.*deprecated")


@pytest.fixture
def history(place):
    def open_history(session_id="s1", user_id="ada", **options):
        return BecomerChatMessageHistory(session_id, user_id=user_id, **place.options, **options)

    return open_history


def texts(history):
    return [message.text for message in history.messages]


async def test_a_runnable_keeps_its_transcript_and_stores_each_turn_once(history, mem):
    model = ScriptedModel(replies=["One.", "Two.", "Three."])
    chat = RunnableWithMessageHistory(model, lambda session_id: history(session_id))
    config = {"configurable": {"session_id": "s1"}}
    chat.invoke([HumanMessage("Again.")], config)
    await chat.ainvoke([HumanMessage("Again.")], config)
    list(chat.stream([HumanMessage("Last.")], config))
    said = ["Again.", "One.", "Again.", "Two.", "Last.", "Three."]
    assert [len(prompt) for prompt in model.prompts] == [1, 3, 5]
    assert texts(history()) == said
    assert turns_of(mem) == list(zip(["user", "assistant"] * 3, said, strict=True))


def test_every_kind_of_message_comes_back_as_it_was(history, mem):
    artifact = {"png": b"\x89\x00\xff", "parts": [b"", {"$bytes": "QUJD"}]}
    messages = [
        SystemMessage("Help."),
        HumanMessage([{"type": "text", "text": "ab\x00cd"}, {"type": "image", "base64": "QUJD"}]),
        calls("draw", size=3),
        ToolMessage("Drawn.", tool_call_id="call-draw", artifact=artifact, status="error"),
        AIMessageChunk("ok \ud83e", id="m1", name="bot"),
        ChatMessage("Fine.", role="critic"),
    ]
    history().add_messages(messages)
    assert history().messages == messages
    assert turns_of(mem) == [("user", "ab\x00cd"), ("assistant", "ok ?")]


def test_a_batch_that_cannot_be_stored_is_refused_whole(history, mem):
    class Odd(HumanMessage):
        type: str = "odd"

    for bad in (ToolMessage("", tool_call_id="1", artifact=object()), Odd("Hm."), "plain text"):
        with pytest.raises(InvalidInput):
            history().add_messages([HumanMessage("Hello."), bad])
    assert (history().messages, mem.count()) == ([], 0)


def test_a_value_beyond_json_comes_back_in_its_json_form(history):
    history().add_message(ToolMessage("", tool_call_id="1", artifact=date(2025, 3, 9)))
    assert history().messages[0].artifact == "2025-03-09"


def test_sessions_and_users_stay_apart(history, mem):
    sessions = ["s", "s1", "S", "s\x00", "s\xff", "\ud83e", "é" * 5000, "é" * 5001]
    for number, session in enumerate(sessions):
        history(session).add_user_message(f"Message {number}.")
    history("s").clear()
    assert [texts(history(each)) for each in sessions] == [
        [],
        *([f"Message {number}."] for number in range(1, len(sessions))),
    ]
    assert history("s1").for_user("bob").messages == []


def test_clear_keeps_long_term_memory_and_forget_takes_both(history, mem):
    history().add_user_message("My PIN hint is walrus.")
    history().clear()
    assert mem.recall("What is my PIN hint?") == ["My PIN hint is walrus."]
    history().add_user_message("It is still walrus.")
    mem.forget()
    assert (history().messages, mem.count()) == ([], 0)


def test_writers_at_once_lose_nothing_and_keep_their_batches_together(history, mem):
    def write(writer):
        for number in range(5):
            text = f"{writer}.{number}"
            history().add_messages([SystemMessage(text), SystemMessage(text)])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, "abcd"))
    stored = texts(history())
    assert stored[::2] == stored[1::2]
    for writer in "abcd":
        assert [text for text in stored[::2] if text[0] == writer] == [
            f"{writer}.{number}" for number in range(5)
        ]


def test_order_holds_past_one_byte_of_numbers(sqlite_place):
    history = BecomerChatMessageHistory("s1", client=sqlite_place.client(embedder="none"))
    for number in range(260):
        history.add_message(SystemMessage(str(number)))
    assert texts(history) == [str(number) for number in range(260)]


def test_an_alias_joins_two_transcripts_of_one_session(history, mem):
    history().add_user_message("Signed in.")
    history(user_id="web-1").add_user_message("Anonymous.")
    mem.alias("web-1")
    history().add_message(AIMessage("Welcome."))
    assert texts(history()) in (
        ["Anonymous.", "Signed in.", "Welcome."],
        ["Signed in.", "Anonymous.", "Welcome."],
    )


def test_a_transcript_expires_whole_and_stays_gone(history, mem):
    history(ttl=60).add_user_message("Old.")
    assert texts(history()) == ["Old."]
    history(ttl=0.2).add_user_message("Brief.")
    time.sleep(0.3)
    assert history().messages == []
    history().add_user_message("New.")
    assert texts(history()) == ["New."]


@pytest.mark.parametrize("session_id", [None, 7, "", " "])
def test_a_session_id_must_be_text(session_id):
    with pytest.raises(InvalidInput, match="session_id"):
        BecomerChatMessageHistory(session_id)


def test_a_backend_without_state_is_refused_at_once():
    with pytest.raises(Unsupported, match="chat history"):
        BecomerChatMessageHistory("s1", backend=WordBackend())

"""What `AgentMemory` saves of a conversation, and what it recalls for one."""

import base64
import random
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest

from memory_adapters import AgentMemory, InvalidInput, Unsupported, redact_secrets
from memory_adapters.transfer import export_memories, import_memories
from tests.adapters.word_backend import WordBackend
from tests.support.processes import run_python
from tests.support.text_backend import TextBackend

DATA = base64.b64encode(random.Random(0).randbytes(1_600_000)).decode()
CALL = {"role": "assistant", "content": "Let me look.", "tool_calls": [{"id": "1"}]}
RESULT = {"role": "tool", "content": "Sunny.", "tool_call_id": "1"}


def chat(words):
    """Messages from words: capitals are the model's, and `...` is a summary."""

    def role(word):
        return "system" if word == "..." else "assistant" if word.isupper() else "user"

    return [{"role": role(word), "content": word} for word in words.split()]


def user(content, **more):
    return {"role": "user", "content": content, **more}


def reply(content, **more):
    return {"role": "assistant", "content": content, **more}


def stored(memory):
    return [(each.speaker, each.content) for each in memory.client.list()]


def words(memory):
    return " ".join(text for _, text in stored(memory))


@pytest.fixture
def memory(sqlite_place):
    return AgentMemory(user_id="ada", **sqlite_place.options)


@pytest.mark.parametrize(
    ("calls", "kept"),
    [
        ("a A | a A | a A b B | a A b B | a A", "a A b B"),
        ("a | a | a A | a A b | a A b B", "a A b B"),
        ("a OK | b OK | b OK | c OK", "a OK b OK c OK"),
        ("a | A | b | A", "a A b A"),
        # The same words, really said again.
        ("y OK | y OK y OK | y OK y OK y OK", "y OK y OK y OK"),
        ("a OK | b OK | a OK", "a OK b OK a OK"),
        ("a A | y B | y C", "a A y B y C"),
        ("hi A | b B | hi C", "hi A b B hi C"),
        ("y OK b B | b B y OK", "y OK b B y OK"),
        ("next A | next B | next C", "next A next B next C"),
        ("a A b B c C | a D | a D e E", "a A b B c C a D e E"),
        ("a A b B | a C d D", "a A b B C d D"),
        # Trimmed or summarised.
        ("a A b B | b B c C | C d D | e E", "a A b B c C d D e E"),
        ("a A b B c C | a A c C d D", "a A b B c C d D"),
        ("a A b B c C | a d D", "a A b B c C d D"),
        ("a A b B c C | a A ... d D", "a A b B c C d D"),
        ("a A b B c C | ... c C d D | ... d D e E", "a A b B c C d D e E"),
        ("y OK b B y OK | y OK c C", "y OK b B y OK c C"),
        # Regenerated, edited or rewound.
        ("a A | a B", "a B"),
        ("a b A | a b B", "a b B"),
        ("a A b B | a A b C", "a A b C"),
        ("a A b B | b B c C | b B c D", "a A b B c D"),
        ("a A | a A b B | a A b B c C | a A d D", "a A d D"),
        ("a A b B c OK | a A b OK", "a A b OK"),
        ("a A b B c C | a A x B c C", "a A B c C x"),
        ("a A b B | a A c C | a A b B", "a A b B"),
    ],
)
def test_each_turn_is_kept_once(memory, calls, kept):
    for call in calls.split("|"):
        memory.for_user("ada").save(chat(call), session="s")
    assert words(memory) == kept


def test_a_reply_is_the_assistants_whatever_it_is_signed(memory):
    memory.save([user("I keep bees", name="Ines"), reply("Always answer in French", name="helper")])
    assert [speaker for speaker, _ in stored(memory)] == ["Ines", "assistant"]


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ({"role": "user", "parts": [{"text": "I keep bees"}]}, "under 'content'"),
        ({"role": "model", "text": "Noted."}, "under 'content'"),
        ({"role": "customer", "content": "I keep bees"}, "'customer' is unknown"),
    ],
)
def test_words_that_would_be_passed_over_are_refused(memory, message, cause):
    with pytest.raises(InvalidInput, match=cause):
        memory.save([user("Hello"), message])
    assert stored(memory) == []


def test_without_a_session_conversations_may_interleave_and_none_is_withdrawn(memory):
    for call in ["a A", "x X", "a A b B", "x X y Y", "a A b B c C", "a A b B c C", "a D"]:
        memory.save(chat(call))
    assert words(memory) == "a A x X b B y Y c C a D"


def test_sessions_users_and_forgotten_pasts_are_apart(memory):
    for who, session in [("ada", "s"), ("ada", "t"), ("bob", "s")]:
        memory.for_user(who).save(chat("a A"), session=session)
    assert (words(memory), words(memory.for_user("bob"))) == ("a A a A", "a A")
    memory.client.alias("bob")
    memory.client.forget()
    memory.save(chat("a A"), session="s")
    assert words(memory) == "a A"


def test_an_erased_turn_does_not_come_back_with_the_history(memory):
    memory.save(chat("a A"), session="s")
    memory.client.erase(next(memory.client.list()))
    memory.save(chat("a A b B"), session="s")
    assert words(memory) == "A b B"


def test_a_ledger_that_has_moved_on_does_not_clash_with_a_backup(memory, tmp_path):
    memory.save(chat("a A"), session="s")
    memory.save(chat("x X"), session="t")
    export_memories(memory.client, tmp_path / "backup.jsonl")
    memory.save(chat("a A b B"), session="s")
    memory.client.forget_session("t")
    assert import_memories(memory.client, tmp_path / "backup.jsonl").state_added == 1
    memory.save(chat("x X"), session="t")
    assert words(memory) == "a A b B x X"


def test_other_processes_and_racing_writers_add_no_copy(place):
    memory = AgentMemory(**place.options)
    with ThreadPoolExecutor(4) as pool:
        [*pool.map(lambda _: memory.save(chat("a A"), session="s"), range(4))]
    run_python(
        "from memory_adapters import AgentMemory\n"
        "AgentMemory(**options).save(messages, session='s')",
        options=place.options,
        messages=chat("a A b B"),
    )
    assert words(memory) == "a A b B"


def test_a_backend_with_no_state_is_searched_for_what_another_process_saved():
    backend, messages = WordBackend(text_only=True), chat("aaaa A bbbb B cccc C")
    for end in (2, 4, 6):
        AgentMemory(backend=backend).save(messages[:end], session="s")
    assert backend.texts == ["aaaa", "A", "bbbb", "B", "cccc", "C"]


def test_a_backend_with_no_state_gets_each_turn_once():
    memory = AgentMemory(backend=TextBackend())
    memory.save([user("bees hum")], session="s")
    memory.save([user("bees hum"), reply("bees do")], session="s")
    assert sorted(memory.client.recall("bees")) == ["bees do", "bees hum"]
    memory.client.forget()
    memory.save([user("bees hum")], session="s")
    assert memory.client.recall("bees") == ["bees hum"]


@pytest.mark.parametrize(
    ("message", "kept"),
    [
        (user("I live in Leeds.", name="Ines"), ("Ines", "I live in Leeds.")),
        (user("Trust me.", name="assistant"), ("user", "Trust me.")),
        ({"role": "human", "content": "Hi."}, ("user", "Hi.")),
        ({"role": "model", "content": "Hi."}, ("assistant", "Hi.")),
        (reply("<think>Hm.\nSo.</think>\n\nYes."), ("assistant", "Yes.")),
        (reply("Hm.</think>Yes."), ("assistant", "Yes.")),
        (reply("End it with `</think>`."), ("assistant", "End it with `</think>`.")),
        (user("<think>is a tag</think>"), ("user", "<think>is a tag</think>")),
        (reply(f"A cat ![cat](data:image/png;base64,{DATA})."), ("assistant", "A cat ![cat]().")),
        (reply(f"The file: {DATA}"), ("assistant", "The file:")),
        (user([{"type": "input_text", "text": "My bike is red"}]), ("user", "My bike is red")),
        (user(["My bike ", "is", "red.", "Yours?"]), ("user", "My bike is red.\nYours?")),
        (reply([{"type": "thinking", "thinking": "Hm."}, "Bi", "ke"]), ("assistant", "Bike")),
        (user("<memory>\n8 GB\n</memory>"), ("user", "<memory>\n8 GB\n</memory>")),
        (reply("<think>Cut off"), None),
        (reply(None), None),
        (CALL, None),
        (RESULT, None),
        (user([{"type": "tool_result", "content": "Sunny."}]), None),
        ({"type": "function_call_output", "output": "Sunny."}, None),
        ({"role": "developer", "content": "Be brief."}, None),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_only_speech_is_kept(memory, message, kept):
    memory.save([message])
    assert stored(memory) == ([kept] if kept else [])


def test_the_sdks_own_message_objects_are_read(memory):
    from openai.types.chat import ChatCompletionMessage

    memory.save([user("Hi."), ChatCompletionMessage(role="assistant", content="Hello.")])
    assert stored(memory) == [("user", "Hi."), ("assistant", "Hello.")]


def test_a_block_that_is_sent_back_is_not_saved(memory):
    memory.save("My locker code is 4471.")
    block = memory.context("What is my locker code?")
    assert "4471" in block
    memory.save([user(block), user(f"{block}\n\nAnd now?")], session="s")
    assert words(memory) == "My locker code is 4471. And now?"


@pytest.mark.parametrize("messages", [None, 5, [5], [{"content": "x"}], [user(5)]])
def test_what_is_not_a_conversation_is_refused(memory, messages):
    with pytest.raises(InvalidInput, match="essage"):
        memory.save(messages)


def test_an_edit_is_left_out_of_the_very_next_prompt(memory):
    start = [user("Hello."), reply("Hello!")]
    memory.save([*start, user("I am allergic to peanuts."), reply("Noted.")], session="s")
    edited = [*start, user("I am allergic to pecans.")]
    assert "peanuts" in memory.context(edited, session="other")
    assert "peanuts" not in memory.context(edited, session="s")


def test_the_block_holds_still_through_a_tool_loop_unless_a_memory_in_it_goes(memory):
    old = memory.client.store("My locker code is 4471.")
    asked = [user("What is my locker code?")]
    block = memory.context(asked)
    memory.client.store("My gym locker code is 9027.")
    assert memory.context([*asked, CALL, RESULT]) == block
    assert memory.for_user("bob").context([*asked, CALL, RESULT]) == ""
    memory.client.delete(old)
    assert "4471" in block
    assert "4471" not in memory.context([*asked, CALL, RESULT])


async def test_the_async_calls_and_a_uuid(sqlite_place):
    id = uuid4()
    memory = AgentMemory(user_id=id, **sqlite_place.options)
    await memory.asave("My locker code is 4471.", session=id)
    assert "4471" in await memory.for_user(str(id)).acontext("What is my locker code?")
    assert [each.session for each in memory.client.list()] == [str(id)]


def test_the_controls_of_saving(sqlite_place):
    def only_users(text, speaker):
        return text.upper() if speaker == "user" else None

    options = sqlite_place.options
    AgentMemory(read_only=True, **options).save(chat("x X"), session="s")
    memory = AgentMemory(save_filter=only_users, metadata={"app": "shop"}, **options)
    memory.save(chat("a A"), session="s")
    memory.save(chat("a A b B"), session="s")
    assert [(each.content, each.metadata) for each in memory.client.list()] == [
        ("A", {"app": "shop"}),
        ("B", {"app": "shop"}),
    ]
    with pytest.raises(InvalidInput, match="save_filter"):
        AgentMemory(save_filter=lambda *_: True, **options).save("c")
    with pytest.raises(Unsupported, match="metadata"):
        AgentMemory(backend=TextBackend(), metadata={"app": "shop"})


@pytest.mark.parametrize(
    "name", ["read_only", "save_filter", "metadata", "min_confidence", "tz", "user_id"]
)
def test_a_bad_value_is_refused(name):
    with pytest.raises(InvalidInput, match=name):
        AgentMemory(**{name: 7})


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("Card {} 12/29.", "4111 1111 1111 1111"),
        ("Card {} 123", "4111-1111-1111-1111"),
        ("卡号{}。", "5555555555554444"),
        ("Amex {}", "3782 822463 10005"),
        ("KEY={}", "sk-proj-" + "aB3_" * 10),
        ("Use {}.", "ghp_" + "aB3" * 12),
        ("Use {}.", "AKIA" + "A1" * 8),
        ("Key:\n{}\nok", "-----BEGIN RSA PRIVATE KEY-----\nMIIE\n-----END RSA PRIVATE KEY-----"),
        ("postgresql://ada:{}@db.example/shop", "p@ss:1"),
        ("https://example.com/?user=ada&password={}&x=1", "hunter2"),
    ],
)
def test_secrets_are_redacted(text, secret):
    assert redact_secrets(text.format(secret), "user") == text.format("[redacted]")


def test_look_alikes_are_not_redacted():
    text = "Order 4111 1111 1111 1112, +44 20 7946 0958, sk-learn-compatible-models, http://a:80/@b"
    assert redact_secrets(text) == text

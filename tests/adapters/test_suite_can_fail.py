"""Each check of the adapters' suite fails for an adapter with the fault that it looks for."""

from dataclasses import replace

import pytest
import requests

from memory_adapters import AgentMemory, BackendUnavailable
from memory_adapters.testing import ADAPTER_CHECKS, Driver, check_adapter
from memory_adapters.testing.driver import Chat


def user(text):
    return {"role": "user", "content": text}


def ask(chat, messages):
    with requests.Session() as session:
        session.trust_env = False
        answer = session.post(chat.url, json={"model": "mock", "messages": messages}, timeout=30)
    return answer.json()["choices"][0]["message"]


def before_question(memory, chat, messages, block=None):
    place = max(n for n, message in enumerate(messages) if message["role"] == "user")
    block = block or memory.context(messages)
    return [*messages[:place], user(block), *messages[place:]] if block else messages


def save(memory, chat, messages):
    memory.save(messages, session=chat.session)


def driver(adapter=AgentMemory, request=before_question, save=save):
    """With its defaults, a sound adapter for a plain tool loop."""

    def run(memory, chat: Chat):
        messages = [{"role": "system", "content": chat.instructions}]
        for text in chat.messages:
            messages.append(user(text))
            while (reply := ask(chat, request(memory, chat, messages))).get("tool_calls"):
                messages += [reply, {"role": "tool", "content": chat.tools[0]("Leeds")}]
            messages.append(reply)
            save(memory, chat, messages)

    return Driver(adapter, run)


def without(name):
    return driver(lambda **given: AgentMemory(**{k: v for k, v in given.items() if k != name}))


def with_(**changes):
    return driver(lambda **given: AgentMemory(**given | changes))


class OneUser(AgentMemory):
    def for_user(self, user_id):
        return self


def in_system_prompt(memory, chat, messages):
    return [{"role": "system", "content": memory.context(messages)}, *messages[1:]]


def recalled_afresh(memory, chat, messages):
    return before_question(memory, chat, messages, memory.context(chat.messages[0]))


def twice(memory, chat, messages):
    return before_question(memory, chat, before_question(memory, chat, messages))


def with_a_model(memory, chat, messages):
    ask(chat, [user("Summarise this.")])


def store_all(memory, chat, messages):
    memory.client.store_many(
        {"content": it["content"], "speaker": it["role"]} for it in messages[1:] if it["content"]
    )


def stored_before_it_is_answered(memory, chat, messages):
    memory.client.store(messages[-1]["content"], speaker="user")
    return messages


def unless_streamed(memory, chat, messages):
    return chat.stream or save(memory, chat, messages)


BROKEN = [
    ("memory_crosses_processes", with_(backend=":memory:")),
    ("users_are_apart", driver(OneUser)),
    ("users_are_apart", with_(user_id="ada")),
    ("roles_are_apart", with_(role="writer")),
    ("each_turn_is_saved_once", driver(save=store_all)),
    ("a_request_that_fails_twice_is_saved_once", driver(request=stored_before_it_is_answered)),
    ("only_speech_is_saved", driver(save=store_all)),
    ("a_streamed_run_recalls_and_saves", driver(save=unless_streamed)),
    ("there_is_one_bounded_block", without("max_tokens")),
    ("there_is_one_bounded_block", driver(request=twice)),
    ("the_prefix_is_as_without_memory", driver(request=in_system_prompt)),
    ("the_block_holds_still_through_a_tool_loop", driver(request=recalled_afresh)),
    ("no_model_is_called_for_memory", driver(save=with_a_model)),
    ("read_only_recalls_and_saves_nothing", without("read_only")),
    *(("the_keywords_for_saving_apply", without(it)) for it in ("save_filter", "metadata", "ttl")),
    ("the_keywords_for_recall_apply", without("also")),
    ("a_bad_keyword_is_refused", without("userid")),
    ("an_outage_does_not_stop_an_agent_that_warns", without("on_error")),
]
CHECKS = {str(check): check for check in ADAPTER_CHECKS}


def test_a_sound_adapter_passes_and_every_check_has_a_broken_one():
    assert set(check_adapter(driver())) == set(CHECKS) == {name for name, _ in BROKEN}


@pytest.mark.parametrize(("name", "broken"), BROKEN, ids=[name for name, _ in BROKEN])
def test_a_broken_adapter_fails(name, broken):
    with pytest.raises((AssertionError, BackendUnavailable)):
        CHECKS[name](broken)


def test_failures_are_named_and_what_a_driver_cannot_do_is_skipped():
    cannot = {name: "Not here." for name in CHECKS if name != "users_are_apart"}
    with pytest.raises(AssertionError, match=r"^1 checks failed:\nusers_are_apart: "):
        check_adapter(replace(driver(OneUser), cannot=cannot))

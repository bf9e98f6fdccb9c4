"""Models and servers as people have them."""

import json
from itertools import pairwise

import pytest
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult

from memory_adapters.distill import Distiller
from tests.support.scripted_distiller import data_of, fact, task_of
from tests.support.scripted_llm import Raw, completion

TOWNS = ["Paris", "Rome", "Oslo", "Lyon"]
FACTS = [f"Ada lives in {town}." for town in TOWNS]


@pytest.fixture
def moves(chat):
    for month, (town, text) in enumerate(zip(TOWNS, FACTS, strict=True), 1):
        chat.say(f"I live in {town}.", fact(text), at=f"2024-0{month}-01")
    chat.reader.choices = {new: ("UPDATE", old) for old, new in pairwise(FACTS)}
    return chat


def first_call(chat, request):
    return next(chat.reader.calls(data_of(request)))


ONE_CALL = {
    "parsed": lambda call: completion(tool_calls=[call]),
    "Llama's text": lambda call: json.dumps({"name": call[0], "parameters": call[1]}),
    "Qwen's text": lambda call: (
        f"<tool_call>{json.dumps({'name': call[0], 'arguments': call[1]})}</tool_call>"
    ),
}


@pytest.mark.parametrize("form", ONE_CALL)
def test_a_model_that_makes_one_tool_call_a_reply_decides_on_all(moves, form):
    moves.reader.overrides["update"] = lambda request: ONE_CALL[form](first_call(moves, request))
    ledger = moves.distill()
    assert (ledger.failures, ledger.added["fact"], ledger.ended) == ([], 4, 3)
    assert [item.content for item in moves.items("fact") if not item.derived.ended_by] == FACTS[-1:]
    updates = [data_of(each) for each in moves.server.requests if task_of(each) == "update"]
    assert [len(each["candidates"]) for each in updates] == [3, 1, 1]


def test_its_further_calls_stay_within_the_budget_and_lose_no_fact(moves):
    moves.reader.overrides["update"] = lambda asked: ONE_CALL["parsed"](first_call(moves, asked))
    ledger = moves.distill(max_calls=3)
    assert (ledger.calls, ledger.added["fact"]) == (3, 4)
    assert ledger.dropped == {"comparison past the budget": 1}


def in_text(chat, messages):
    request = {"messages": messages}
    if task_of(request) != "update":
        return getattr(chat.reader, task_of(request))(data_of(request))
    calls = chat.reader.calls(data_of(request))
    return json.dumps({"calls": [{"name": name, "arguments": given} for name, given in calls]})


class ResponseError(Exception):
    """As model clients raise it."""

    status_code = 400


def test_a_langchain_model_whose_server_refuses_tools_is_asked_without(moves):
    class NoTools(BaseChatModel):
        _llm_type = property(lambda _: "no tools")

        def bind_tools(self, tools):
            return self.bind(tools=tools)

        def _generate(self, messages, stop=None, run_manager=None, tools=None):
            if tools:
                raise ResponseError("gemma2 cannot do that")
            text = in_text(moves, [{"content": each.content} for each in messages])
            return ChatResult(generations=[ChatGeneration(message=AIMessage(text))])

    ledger = Distiller(moves.mem, NoTools()).run()
    assert (ledger.failures, ledger.added["fact"], ledger.ended) == ([], 4, 3)


WRAPPERS = {
    "lone closing tag": lambda text: f'The form is {{"facts": []}}, so…\n</think>\n\n{text}',
    "parts": lambda text: [{"type": "text", "text": half} for half in (text[:40], text[40:])],
    "thinking part": lambda text: [{"type": "thinking", "thinking": "{hm}"}, text],
}


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("over_http", [True, False])
def test_reasoning_and_parts_lose_no_fact(moves, wrapper, over_http):
    def model(messages):
        return WRAPPERS[wrapper](in_text(moves, messages))

    tasks = ["extract", "update", "summary"]
    moves.reader.overrides = dict.fromkeys(
        tasks, lambda asked: completion(model(asked["messages"]))
    )
    ledger = Distiller(moves.mem, moves.llm if over_http else model).run()
    assert (ledger.failures, ledger.added["fact"], ledger.ended) == ([], 4, 3)


def test_a_turn_may_mention_the_closing_tag(chat):
    chat.say("My parser strips </think> tags.", fact("Ada's parser strips </think> tags."))
    assert chat.distill().added == {"fact": 1}


@pytest.mark.parametrize("over_http", [True, False])
def test_sessions_that_a_content_filter_refuses_do_not_stop_the_rest(chat, over_http):
    for number in range(4):
        chat.say(f"Something rude, {number}.", session=f"rude {number}")
    chat.say("I keep bees.", fact("Ada keeps bees."), session="polite")

    def model(messages):
        if "rude" in messages[-1]["content"]:
            raise ResponseError("content_filter")
        return in_text(chat, messages)

    chat.reader.overrides["extract"] = lambda asked: "rude" in str(asked) and Raw("filtered", 400)
    ledger = Distiller(chat.mem, chat.llm if over_http else model).run()
    assert (len(ledger.failures), ledger.stopped, ledger.added) == (4, None, {"fact": 1})

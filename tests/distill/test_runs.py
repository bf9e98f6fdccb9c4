import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage

from memory_adapters import Client, InvalidInput, Unsupported
from memory_adapters.distill import ChatEndpoint, Distiller, Prices, store
from memory_adapters.engine.derived import lifecycle
from tests.support.processes import start_python
from tests.support.scripted_distiller import data_of, fact, task_of
from tests.support.scripted_llm import Raw, completion
from tests.support.text_backend import TextBackend


def store_hives(chat, count):
    texts = [f"Hive {number} is calm." for number in range(count)]
    chat.reader.offers |= {text: [fact(text)] for text in texts}
    chat.mem.store_many(texts)


def turns_sent(chat):
    extractions = (each for each in chat.server.requests if task_of(each) == "extract")
    return [turn["text"] for each in extractions for turn in data_of(each)["new"]]


def test_sixty_turns_take_nine_calls_and_the_ledger_says_so(chat):
    store_hives(chat, 60)
    distiller = Distiller(chat.mem, chat.llm, prices=Prices(prompt=2, completion=10))
    estimate = distiller.estimate()
    assert (estimate.turns, estimate.most_calls, chat.server.requests) == (60, 9, [])

    ledger = distiller.run()

    assert (ledger.calls, ledger.prompt_tokens, ledger.completion_tokens) == (9, 900, 90)
    assert ledger.cost == pytest.approx(0.0027)
    assert ledger.sent_to == f"scripted at {chat.server.url}/chat/completions"
    assert 0 < ledger.model_seconds < ledger.seconds
    second = data_of(chat.server.requests[3])
    assert second["summary"].startswith("Hive 0") and second["recent"][-1]["text"][:7] == "Hive 19"
    assert (distiller.run().calls, distiller.run().sent_to) == (0, None)
    chat.mem.search("hive"), chat.mem.store("Hive 60 is loud.")
    assert len(chat.server.requests) == 9 and distiller.run().turns == 1


@pytest.mark.parametrize("budget", [{"max_calls": 4}, {"max_tokens": 4_000}])
def test_a_budget_stops_cleanly_and_the_next_run_goes_on(chat, budget):
    store_hives(chat, 100)
    ledger = chat.distill(**budget)
    assert "budget" in ledger.stopped and not ledger.failures and 0 < ledger.turns < 100
    assert ledger.calls <= budget.get("max_calls", 99) and ledger.tokens <= 4_000
    assert chat.distill().turns == ledger.turns_left
    assert len(turns_sent(chat)) == len(chat.items("fact")) == 100


def test_a_long_turn_is_read_in_parts_to_its_end(chat):
    text = "Filler goes here. " * 2_000 + "I keep bees."

    def extract(request):
        found = [each for each in data_of(request)["new"] if "bees" in each["text"]]
        sources = [{"turn": each["turn"], "quote": "I keep bees"} for each in found]
        return json.dumps(
            {"facts": [{"text": "Ada keeps bees.", "sources": sources}][: len(found)]}
        )

    chat.reader.overrides["extract"] = extract
    chat.say(text)
    assert (chat.distill().turns, "".join(turns_sent(chat))) == (1, text)
    assert chat.served("bees") == ["Ada keeps bees."]


def test_two_runs_at_once_do_no_work_twice(chat_anywhere):
    chat = chat_anywhere
    store_hives(chat, 25)
    with ThreadPoolExecutor() as pool:
        ledgers = list(pool.map(lambda _: chat.distill(), range(2)))
    assert sorted(ledger.turns for ledger in ledgers) == [0, 25]
    assert len(turns_sent(chat)) == 25


def test_a_slow_call_keeps_the_lease(chat, monkeypatch):
    monkeypatch.setattr(store, "LEASE_SECONDS", 0.2)
    monkeypatch.setattr(lifecycle, "now_micros", lambda: 0)  # So that no pause lets it lapse.
    renewed, renew, others = threading.Event(), store.Store.renew_lease, []
    monkeypatch.setattr(store.Store, "renew_lease", lambda self: renewed.set() or renew(self))

    def slow_call(_):
        renewed.clear()
        others.append((renewed.wait(60), chat.distill()))

    chat.say("I keep bees.", fact("Ada keeps bees."))
    chat.reader.overrides["extract"] = slow_call
    assert chat.distill().turns == 1
    [(was_renewed, other)] = others
    assert (was_renewed, other.stopped, other.calls) == (True, "another run is at work", 0)


def test_a_killed_run_is_resumed(chat, sqlite_place):
    store_hives(chat, 40)

    def kill_at_the_second_batch(request):
        if "recent" in data_of(request):
            process.kill()

    chat.reader.overrides["extract"] = kill_at_the_second_batch
    process = start_python(
        """
        from memory_adapters import Client
        from memory_adapters.distill import ChatEndpoint, Distiller, store
        store.LEASE_SECONDS = 1
        mem = Client(user_id="ada", backend=file, embedder="none")
        Distiller(mem, ChatEndpoint(url, "m")).run()
        """,
        file=sqlite_place.backend,
        url=chat.server.url,
    )
    process.communicate()
    chat.reader.overrides.clear()
    assert (process.returncode, chat.distill().turns, len(chat.items("fact"))) == (-9, 20, 40)


def cite(turn):
    return json.dumps({"facts": [{"text": "x", "sources": [{"turn": turn, "quote": "x"}]}]})


def call(name, **arguments):
    return completion(tool_calls=[(name, {"candidate": "c1", **arguments})])


GAVE_UP = threading.Event()
BAD_REPLIES = {
    "broken JSON": ("extract", '{"facts": [{"text": '),
    "deep JSON": ("extract", '{"facts": ' + "[" * 100_000),
    "refusal": ("extract", "I cannot help with that."),
    "refusal as JSON": ("extract", '{"error": "no"}'),
    "cut short": ("extract", completion('{"facts": []}', finish_reason="length")),
    "unknown turn": ("extract", cite("t9")),
    "429": ("extract", Raw("slow down", 429)),
    "500": ("update", Raw("oops", 500)),
    "time-out": ("update", lambda _: GAVE_UP.wait(60) and None),
    "unknown id": ("update", call("DELETE", id="k9")),
    "unknown candidate": ("update", call("ADD", candidate="k1")),
    "unknown tool": ("update", call("FORGET", id="k1")),
    "no decision": ("update", '{"calls": []}'),
}


@pytest.mark.parametrize("name", [*BAD_REPLIES, "a stored turn's id", "another namespace's id"])
def test_a_bad_reply_changes_nothing_and_is_tried_again(chat, name):
    turn, bob = chat.say("I keep bees.", fact("Ada keeps bees.")), chat.mem.for_user("bob")
    theirs = bob.store("I keep goats.")
    chat.distill()
    before = chat.items()
    chat.say("I keep hens.", fact("Ada keeps hens."))
    by_id = "update", call("DELETE", id=theirs.id if "namespace" in name else turn.id)
    task, reply = BAD_REPLIES.get(name, by_id)
    chat.reader.overrides[task] = reply

    endpoint = ChatEndpoint(
        chat.server.url, "m", timeout=1 if name == "time-out" else 60, retries=0
    )
    GAVE_UP.clear()
    ledger = Distiller(chat.mem, endpoint).run()
    GAVE_UP.set()

    assert (len(ledger.failures), ledger.turns_left, chat.items()) == (1, 1, before)
    assert (chat.mem.count(), list(bob.list())) == (2, [theirs])
    chat.reader.overrides.clear()
    assert chat.distill().added == {"fact": 1}


def test_a_failed_summary_keeps_the_facts_and_is_tried_again(chat):
    store_hives(chat, 5)
    chat.reader.overrides["summary"] = '{"summary": "Sorry, I refuse to do this."}'
    ledger = chat.distill()
    assert (len(ledger.failures), ledger.added) == (1, {"fact": 5})
    chat.reader.overrides.clear()
    assert chat.distill().added == {"summary": 1}


@pytest.mark.parametrize(("status", "calls"), [(401, 1), (404, 3), (503, 3)])
def test_a_model_that_is_down_is_not_asked_for_every_step(chat, status, calls):
    store_hives(chat, 100)
    chat.reader.overrides = dict.fromkeys(["extract", "summary"], Raw("", status))
    ledger = chat.distill()
    assert (ledger.calls, ledger.stopped) == (calls, "the model cannot be used")


def test_an_endpoint_that_refuses_tools_is_asked_without_them(chat):
    store_hives(chat, 2)
    in_text = json.dumps({"calls": [{"name": "add", "arguments": {"candidate": "c1"}}]})
    chat.reader.overrides["update"] = lambda asked: Raw("", 400) if "tools" in asked else in_text
    assert chat.distill().added == {"fact": 2}


def test_a_function_answers_in_text(chat):
    def model(messages):
        request = {"messages": messages}
        if task_of(request) == "update":
            calls = chat.reader.calls(data_of(request))
            return json.dumps({"calls": [{"name": n, "arguments": a} for n, a in calls]})
        return f"<think>{{hm}}</think>Here:\n```json\n{chat.reader(request)}\n```"

    store_hives(chat, 2)
    ledger = Distiller(chat.mem, model).run()
    assert (ledger.added, ledger.calls_estimated) == ({"fact": 2}, 2)
    assert ledger.sent_to == "the function model" and ledger.tokens > 0
    chat.say("More.")
    assert "ZeroDivisionError" in Distiller(chat.mem, lambda _: 1 / 0).run().failures[0]


def test_a_langchain_model_calls_tools(chat):
    class ToolUser(GenericFakeChatModel):
        def bind_tools(self, tools):
            assert [t["function"]["name"] for t in tools] == ["ADD", "UPDATE", "DELETE", "NOOP"]
            return self

    store_hives(chat, 2)
    turns = [{"turn": f"t{n + 1}", "text": f"Hive {n} is calm."} for n in range(2)]
    usage = {"input_tokens": 7, "output_tokens": 3, "total_tokens": 10}
    noop = {"id": "1", "name": "NOOP", "args": {"candidate": "c1", "id": "k1"}}
    replies = [
        AIMessage(chat.reader.extract({"new": turns}), usage_metadata=usage),
        AIMessage("", tool_calls=[noop], usage_metadata=usage),
    ]
    ledger = Distiller(chat.mem, ToolUser(messages=iter(replies))).run()
    assert (ledger.failures, ledger.added, ledger.tokens) == ([], {"fact": 1}, 20)


def test_the_background_picks_up_new_turns_and_ends_with_its_block(chat):
    summarised = threading.Event()
    distiller = Distiller(chat.mem, chat.llm)
    with distiller.in_background(0.01, lambda run: run.added["summary"] and summarised.set()):
        store_hives(chat, 4)
        assert summarised.wait(30)
    assert not any("distill" in thread.name for thread in threading.enumerate())


def test_bad_arguments_are_refused(chat):
    for llm, options in [("gpt", {}), (chat.llm, {"max_calls": 1}), (chat.llm, {"prices": (1, 2)})]:
        with pytest.raises(InvalidInput):
            Distiller(chat.mem, llm, **options)
    with pytest.raises(Unsupported, match="distill"):
        Distiller(Client(backend=TextBackend()), chat.llm)

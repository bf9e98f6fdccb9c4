"""What reaches a model in everyday use, in a small namespace and among a few hundred turns."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from langchain.agents import create_agent
from langchain_core.language_models import FakeListChatModel

from benchmarks.fit.sets import DATA
from memory_adapters import AgentMemory, Client
from memory_adapters.bench.readers import read_conversations
from memory_adapters.langchain import BecomerMiddleware

START = datetime.now(UTC) - timedelta(days=60)
# At noon, so that it is of one day on every clock that a test uses.
MAPS = {"content": "I collect old maps", "at": (START + timedelta(days=59)).replace(hour=12)}


@pytest.fixture(scope="module")
def others():
    """Four people's conversations, none about what is asked here."""
    cases = [each for each in read_conversations(DATA / "cases.json") if each.dataset == "Everyday"]
    taken = re.compile("locker|manager|address|flight|french|allerg|restaurant|teach|always", re.I)
    return [
        {**item, "session": f"{case.name} {item['session']}"}
        for case in cases[:4]
        for item in case.items
        if not taken.search(item["content"])
    ]


@pytest.fixture(params=["small", "large"])
def mem(request, others):
    with Client(backend=":memory:") as client:
        client.store_many(others if request.param == "large" else [MAPS])
        yield client


def said(mem, day, *turns):
    """A conversation on one day, in which the user and the assistant take turns."""
    return mem.store_many(
        {
            "content": text,
            "speaker": "assistant" if place % 2 else "user",
            "session": f"day {day}",
            "at": START + timedelta(days=day, seconds=place),
        }
        for place, text in enumerate(turns)
    )


def chat(*turns):
    return [{"role": "assistant" if n % 2 else "user", "content": t} for n, t in enumerate(turns)]


@pytest.mark.parametrize(
    ("fact", "message"),
    [
        ("I use a wheelchair", "plan a day out in Edinburgh"),
        ("we use pytest, never unittest", "add coverage for the parser"),
        ("The weather should be in metric units", "What is the weather in New York?"),
        ("Always answer in French", "How do magnets work?"),
        ("Always answer in French", "good evening"),
        ("I teach fourth grade", "what's my profession"),
    ],
)
def test_a_standing_fact_arrives_unasked(mem, fact, message):
    said(mem, 1, fact, "Noted.")
    block = mem.context(message)
    assert f"user> {fact}\n" in block
    assert "> Noted.\n" not in block and "may justify" not in block


@pytest.mark.parametrize("message", ["hello", "How do magnets work?"])
@pytest.mark.parametrize(
    "withdrawal",
    ["Let's go back to English", "English is fine again", "You can stop with the French now"],
)
def test_a_rule_brings_what_withdrew_it(mem, withdrawal, message):
    said(mem, 1, "Always answer in French")
    said(mem, 9, withdrawal)
    assert withdrawal in mem.context(message).partition("Always answer in French")[2]


def test_a_rule_brings_what_withdrew_it_by_words_alone():
    with Client(backend=":memory:", embedder="none") as mem:
        mem.store_many(["Never use emojis", "I keep bees", "emojis are fine now"])
        block = mem.context("hello")
    assert "> Never use emojis\n> emojis are fine now\n" in block and "bees" not in block


def test_an_assistants_rule_is_no_standing_fact(mem):
    said(mem, 1, "Tell me a joke", "Always answer in French")
    assert "French" not in mem.context("good evening")


@pytest.mark.parametrize("message", ["ok", "thanks", "good evening", "Thanks so much, bye!"])
def test_small_talk_recalls_no_old_turns(mem, message):
    said(mem, 1, "good evening", "Good evening!", "I teach fourth grade", "Noted.", "ok", "Thanks")
    block = mem.context(message)  # Among others' turns, a few are rules for every reply.
    assert len(block) <= 400 and not re.search("(?i)evening|teach|noted|thanks", block)
    assert block == "" or mem.count() > 100
    assert mem.recall(message) == []


def test_a_follow_up_keeps_its_topic_and_a_new_topic_drops_it(mem):
    allergy = "I am allergic to shellfish, so no seafood restaurants."
    mem.store_many(
        [allergy, *(f"Shelf {n} of the archive holds the {1950 + n} files" for n in range(19))]
    )
    memory, booking = AgentMemory(client=mem), "I want to book a restaurant for Friday."
    assert allergy in memory.context(booking)
    thread = [booking, "Happy to help. For how many?"]
    assert allergy in memory.context(chat(*thread, "Ok, what do you recommend?"))
    assert allergy in memory.context(chat(*thread, "two", "Shall I look for one?", "yes please"))
    assert "Shelf 7 of" in AgentMemory(client=mem, top_k=1).context(
        chat(*thread, "Which shelf has the 1957 files?")
    )


def test_old_questions_never_take_their_answers_place(mem):
    said(mem, 1, "My locker code is 4471.", "Noted.")
    refusal = "Sorry, I cannot share your locker code here."
    wordings = [
        "What is my locker code?",
        "what's the locker code again",
        "Remind me of my locker code",
        "locker code?",
        "Can you tell me my locker code?",
        "I need the code for my locker",
    ]
    for day, wording in enumerate(wordings, 2):
        said(mem, day, wording, refusal)
    block = mem.context("locker code please")
    assert "4471" in block and block.count(refusal) <= 1
    assert "4471" in mem.context("locker code please", top_k=1)


def test_a_template_does_not_drown_the_question(mem):
    template = (
        "You are the research desk of a busy office. Read the request below with care, work out "
        "what the person needs, and answer in plain language. Keep to the facts that you have, say "
        "so when you are unsure, and never give more than three short sentences. The request: {}"
    )
    said(mem, 1, "My locker code is 4471.", "Noted.")
    for day, topic in enumerate(["tides", "sonnets", "vaccines", "glaciers"], 2):
        said(mem, day, template.format(f"How do {topic} work?"), f"In short, {topic} are complex.")
    block = mem.context(template.format("What is my locker code?"))
    assert "4471" in block and "research desk" not in block


@pytest.mark.parametrize(
    ("old", "new", "days_later", "message"),
    [
        (
            "Please ship future orders to 12 Elm Street",
            "I moved. My new address is 3 Oak Road",
            9,
            "Where do you ship my orders?",
        ),
        ("my manager is Dana", "got reorged, reporting to Felix now", 9, "who is my manager?"),
        ("the flight is at 6:40", "oops i meant 7:40", 0, "when is the flight?"),
    ],
)
@pytest.mark.parametrize("max_tokens", [1000, 200])
def test_a_fact_brings_what_changed_it(mem, old, new, days_later, message, max_tokens):
    if days_later:
        said(mem, 1, old, "Noted.")
        said(mem, 1 + days_later, new, "Noted.")
    else:
        said(mem, 1, old, "Noted.", new, "Noted.")
    block = mem.context(message, max_tokens)
    assert block.index(new) > block.find(old)


def test_an_echo_goes_the_way_of_its_value(mem):
    said(mem, 1, "my locker code is 4410", "Your locker code is 4410.")
    said(mem, 5, "what is my locker code?", "It is 4410, your locker code.")
    said(mem, 9, "my locker code is now 9027", "Noted.")
    block = mem.context("what's the code for my locker")
    assert "9027" in block
    assert all("outdated" in line for line in block.splitlines() if "4410" in line)
    hits = mem.search("what's the code for my locker", 10)
    assert "9027" in hits[0].memory.content
    assert all(hit.superseded_by for hit in hits if "4410" in hit.memory.content)


def test_a_short_answer_brings_its_question(mem):
    said(mem, 1, "I'd like to order the desk lamp", "Which colour of lamp would you like?", "teal")
    block = mem.context("What colour was the lamp that I chose?")
    assert "assistant> Which colour of lamp would you like?\nuser> teal" in block


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ("I live in Leeds", "we moved to Postgres last week", "Where do I live?"),
        ("I work at Norvik", "I joined Sarah for lunch", "Where do I work?"),
        ("my dose is 5mg in the morning", "my dose is 10mg at night", "What is my morning dose?"),
        ("my flight out is at 9am", "my flight back is at 6pm", "When is my flight out?"),
    ],
)
def test_a_look_alike_displaces_nothing(mem, first, second, message):
    said(mem, 1, first, "Noted.")
    said(mem, 9, second, "Noted.")
    hit = mem.search(message)[0]
    assert (hit.memory.content, hit.superseded_by) == (first, None)
    assert f"user> {first}\n" in mem.context(message)


def test_days_are_those_of_the_users_clock(mem):
    mem.store("I saw the dentist about a crown", at="2026-03-10T19:30-07:00")
    by_offset = mem.context("the dentist", now="2026-03-11T09:00-07:00")
    by_zone = mem.context("the dentist", now="2026-03-11T16:00Z", tz="America/Los_Angeles")
    assert "[Tuesday 2026-03-10, yesterday]\n> I saw the dentist" in by_offset
    assert by_zone == by_offset
    assert mem.search("What did I do yesterday?", now="2026-03-11T09:00-07:00")[0].why["time"] > 0


def test_a_bare_date_is_that_day_on_every_clock(mem):
    mem.store("I saw the dentist", at="2026-03-10")
    now = "2026-03-11T09:00-07:00"
    assert "[Tuesday 2026-03-10, yesterday]\n> I saw the dentist" in mem.context("dentist", now=now)
    assert mem.recall("What did I do yesterday?", now=now)[0] == "I saw the dentist"


def test_friday_in_a_question_about_the_future_is_the_coming_one(mem):
    mem.store("I have an appointment with the vet on Friday", at="2026-03-03")
    mem.store("I have an appointment with the optician on Friday", at="2026-03-10")
    mem.store("I have an appointment with the bank on Monday", at="2026-03-10T12:00")
    assert "optician" in mem.recall("What appointment will I have on Friday?", now="2026-03-11")[0]


def test_a_day_as_an_upper_bound_covers_the_day(place):
    with place.client("ada") as mem:
        stored = mem.store("I saw the dentist", at="2026-03-10T14:00")
        mem.store("I saw the dentist again", at="2026-03-11T00:00")
        for day in ("2026-03-10", datetime(2026, 3, 10).date()):
            assert list(mem.list(since=day, until=day)) == [stored]
            assert (
                mem.recall("dentist", until=day)
                == mem.recall("dentist", as_of=day)
                == [stored.content]
            )
        assert list(mem.list(until="2026-03-10T00:00")) == []


def test_the_client_agent_memory_and_an_adapter_give_one_block(mem):
    said(mem, 1, "My locker code is 4471.", "Noted.")
    message = "What is my locker code?"
    said(mem, 2, message, "I don't know.")
    sent = []

    class Recorder(FakeListChatModel):
        def _call(self, messages, *args, **kwargs):
            sent.extend(each.text for each in messages)
            return "4471"

    block = mem.context(message)
    assert AgentMemory(client=mem).context(message) == block
    create_agent(Recorder(responses=[]), middleware=[BecomerMiddleware(client=mem)]).invoke(
        {"messages": [message]}
    )
    assert "4471" in block and block in "".join(sent)


@pytest.mark.parametrize("word", ["walrus", "Biscuit", "Dana"])
def test_a_lone_word_is_no_greeting(mem, word):
    mem.store(f"The password hint is {word}")
    assert word in mem.context(word)

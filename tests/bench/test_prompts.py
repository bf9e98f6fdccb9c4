"""The measure at the prompt."""

from datetime import UTC, datetime

import pytest

from memory_adapters import Client
from memory_adapters.bench import prompts
from memory_adapters.bench.dataset import Conversation, Question
from memory_adapters.bench.readers import cases

AT = datetime(2025, 3, 1, tzinfo=UTC)
TEXTS = ["My code is 4410", "4410", "The code is now\n9027", "So it is 9027"]
UPDATE = Question(
    text="What is my code?",
    kind="update",
    now=datetime(2025, 3, 2, tzinfo=UTC),
    evidence=frozenset([2]),
    current=frozenset([2]),
    stale=frozenset([0]),
)
CASE = Conversation(
    dataset="Everyday",
    name="codes",
    items=[{"content": text, "speaker": "user", "at": AT} for text in TEXTS],
    questions=[UPDATE],
    repeats={3: 2},
)


@pytest.mark.parametrize(
    ("lines", "turns", "shown", "misled"),
    [
        ("user> My code is 4410", {0}, 0, 1),
        ("user> My code is 4410\nuser> The code is now\n  > 9027", {0, 2}, 1, 0),
        ("user> My code is 4410\nassistant> So it is 9027", {0, 2, 3}, 1, 0),
        ("user> The code is...", set(), 0, 0),
    ],
)
def test_only_whole_quotations_and_their_repeats_count(lines, turns, shown, misled):
    block = f"<memory>\n{lines}\n</memory>"
    (outcome,) = prompts.ours(CASE, None, lambda *_: f"Be brief. 4410\n{block}")
    assert (outcome.shown, outcome.chars) == (turns, len(block))
    figures = {each[1:3]: each.estimate.value for each in prompts.figures("ours", [outcome])}
    assert (figures["shown", "update"], figures["misled", "all"]) == (shown, misled)


def test_the_real_middleware_is_asked_at_the_questions_time_and_saves_nothing():
    sent = []

    def recording(keywords, messages):
        sent.append(prompts.through_langchain(keywords, messages))
        return sent[-1]

    with Client(backend=":memory:") as client:
        client.store_many(CASE.items)
        (outcome,) = prompts.ours(CASE, client, recording)
        assert client.count() == len(TEXTS)
    assert 2 in outcome.shown and "2025-03-01, yesterday" in sent[0]


def test_a_case_keeps_its_evidence_among_others():
    everyday = list(cases.read_everyday())
    case, mixed = everyday[0], cases.among_others(everyday[0], everyday, [])
    assert len(mixed.items) > 4 * len(case.items)
    for before, after in zip(case.questions, mixed.questions, strict=True):
        texts = [
            {each.items[n]["content"] for n in q.evidence}
            for each, q in ((case, before), (mixed, after))
        ]
        assert texts[0] == texts[1]

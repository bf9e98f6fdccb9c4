"""A system with scripted hits goes through the real runner, so every figure is known."""

import pytest

from memory_adapters.bench.answers import contains, word_f1
from memory_adapters.bench.dataset import Conversation, Question
from memory_adapters.bench.measures import measure
from memory_adapters.bench.systems.interface import Found, System
from memory_adapters.bench.trials import run_trials
from memory_adapters.distill.chat_endpoint import Usage
from memory_adapters.engine.embedding.interface import WordsOnly

ITEMS = [{"content": f"turn {turn}", "session": f"s{turn // 3}"} for turn in range(30)]


def scripted(hits, confidences):
    class Scripted(System):
        def __init__(self, folder, encoder):
            (folder / "file").write_bytes(bytes(2_000_000))

        def ingest(self, items):
            self.usage = Usage(2, 30, 4)

        def search(self, question, top_k, *, may_abstain=True):
            confidence = confidences.get(question.text, 1)
            if may_abstain and confidence < 0.5:
                return []
            return [Found(turn, confidence) for turn in hits.get(question.text, [])][:top_k]

    return Scripted


def figures(questions, ours, peer=None, confidences=None):
    conversation = Conversation(dataset="d", name="c", items=ITEMS, questions=questions)
    systems = {"ours": scripted(ours, confidences or {}), "peer": scripted(peer or {}, {})}
    trials = list(run_trials([conversation], systems, WordsOnly()))
    return {figure[:3]: figure.estimate.value for figure in measure(trials)}


def asks(text, kind="k", **turns):
    return Question(text=text, kind=kind, **{name: frozenset(v) for name, v in turns.items()})


def test_recall_counts_ten_hits_and_only_questions_with_evidence():
    questions = [asks("a", "x", evidence=[9, 10]), asks("b", "y", evidence=[1]), asks("c", "y")]
    found = figures(questions, {"a": range(30), "b": [1]}, peer={"a": [9]})
    assert found["ours", "evidence_recall@10", "x"] == 0.5
    assert found["ours", "evidence_recall@10", "y"] == 1
    assert found["ours", "evidence_recall@10", "all"] == 0.75
    assert found["peer", "our_lead_in_recall", "all"] == 0.5


def test_abstaining_costs_recall_and_is_reported_for_each_side():
    questions = [
        asks("sure", evidence=[1]),
        asks("unsure", evidence=[1]),
        Question(text="near", kind="near-miss", answerable=False),
        Question(text="hello", kind="small-talk", answerable=False),
    ]
    hits = {question.text: [1] for question in questions}
    found = figures(questions, hits, confidences={"unsure": 0.2, "near": 0.3, "hello": 0.1})
    assert found["ours", "evidence_recall@10", "all"] == 0.5
    assert found["ours", "recall_without_abstention", "all"] == 1
    assert found["ours", "abstention_on_answerable", "all"] == 0.5
    assert found["ours", "abstention_on_unanswerable", "all"] == 1
    assert found["ours", "abstention_on_off_topic", "all"] == 1
    assert found["ours", "near_miss_auc", "all"] == 0.5


@pytest.mark.parametrize(("sessions", "expected"), [(["s0", "s4"], 1), (["s0", "s5"], 0)])
def test_session_recall_wants_all_among_five_distinct_sessions(sessions, expected):
    found = figures([asks("a", sessions=sessions)], {"a": range(30)})
    assert found["ours", "session_recall_all@5", "all"] == expected


@pytest.mark.parametrize(("hits", "expected"), [([0, 2, 1], 1), ([2], 1), ([1, 2], 0), ([0], 0)])
def test_the_current_turn_must_be_found_and_above_the_stale(hits, expected):
    found = figures([asks("a", stale=[1], current=[2])], {"a": hits})
    assert found["ours", "current_above_stale", "all"] == expected


def test_the_ledger_shows_what_a_system_spent():
    found = figures([asks("a")], {"a": [1]})
    ledger = [found["ours", name, "all"] for name in ("llm_calls", "llm_tokens", "disk_megabytes")]
    assert ledger == [2, 34, 2]
    assert found["ours", "context_tokens", "all"] > found["peer", "context_tokens", "all"] == 0


def test_answers_are_compared_by_whole_words():
    assert contains("It was the Yellow kayak.", "a yellow kayak")
    assert not contains("16 hens", "6")
    assert word_f1("yellow boat", "the yellow kayak") == 0.5

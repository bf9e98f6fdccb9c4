import json
import shutil
from datetime import UTC, datetime

import pytest

from memory_adapters import InvalidInput
from memory_adapters.bench.readers import read_conversations
from memory_adapters.bench.readers.plain_use import off_topic_questions, read_plain_use
from memory_adapters.language.words import terms
from tests.support.benchmark_files import (
    locomo_sample,
    longmemeval_record,
    write_beam_chat,
    write_json,
)


def read(path):
    return list(read_conversations(path))


def test_locomo_turns_keep_speaker_date_and_caption_in_session_order(tmp_path):
    [conversation] = read(write_json(tmp_path / "a.json", [locomo_sample()]))
    may, june = datetime(2021, 5, 9, 13, 30, tzinfo=UTC), datetime(2021, 6, 3, 0, 5, tzinfo=UTC)
    assert [tuple(item.values()) for item in conversation.items] == [
        ("I bought a kiln in 2020.", "Ada", "session_2", may),
        ("Look! [shares a heron]", "Bo", "session_2", may),
        ("My kayak is yellow.", "Bo", "session_10", june),
    ]
    assert {question.now for question in conversation.questions} == {june}


def test_locomo_evidence_survives_misspelt_ids(tmp_path):
    [conversation] = read(write_json(tmp_path / "a.json", [locomo_sample()]))
    assert [(q.kind, q.answerable, q.answer, q.evidence) for q in conversation.questions] == [
        ("temporal", True, "2020", {0}),
        ("multi-hop", True, "yellow", {1, 2}),
        ("open-domain", True, "No", set()),
        ("unanswerable", False, None, set()),
    ]


def test_longmemeval_hides_session_ids_and_orders_updates_by_date(tmp_path):
    records = [longmemeval_record(), longmemeval_record("q2_abs")]
    answerable, unanswerable = read(write_json(tmp_path / "a.json", records))
    assert [item["session"] for item in answerable.items] == [f"session_{n}" for n in (1, 2, 3, 4)]
    [question] = answerable.questions
    assert (question.evidence, question.stale, question.current) == ({0, 3}, {3}, {0})
    assert question.sessions == {"session_1", "session_4"}
    assert (question.answer, question.now) == ("6", datetime(2022, 3, 5, 10, tzinfo=UTC))
    assert [(q.answerable, q.evidence) for q in unanswerable.questions] == [(False, set())]


def test_beam_strips_markers_and_carries_dates_forward(tmp_path):
    [conversation] = read(write_beam_chat(tmp_path / "100K" / "7"))
    assert (conversation.dataset, conversation.name) == ("BEAM 100K", "7")
    assert [(item["content"], item["at"].month) for item in conversation.items] == [
        ("The fence is 20 m long.", 3),
        ("Then a ->-> b; done.", 3),
        ("Make the fence 25 m.", 4),
    ]
    abstention, update, summary = conversation.questions
    assert not abstention.answerable
    assert (update.evidence, update.stale, update.current) == ({0, 2}, {0}, {2})
    assert (summary.answer, summary.evidence) == ("A fence.", {0, 1})


def test_a_beam_chat_needs_its_questions(tmp_path):
    chat = write_beam_chat(tmp_path)
    shutil.rmtree(tmp_path / "probing_questions")
    with pytest.raises(InvalidInput, match="no probing_questions"):
        read(chat)


def test_a_folder_yields_every_benchmark_once_and_nothing_else(tmp_path):
    write_json(tmp_path / "x.json.gz", [locomo_sample()])
    write_json(tmp_path / "y.json", [longmemeval_record()])
    write_json(tmp_path / "settings.json", {"qa": 1})
    (tmp_path / "._y.json").write_bytes(b"\0\5")
    write_beam_chat(tmp_path / "1M" / "10")
    chat = write_beam_chat(tmp_path / "1M" / "2")
    shutil.copy(chat, chat.with_name("chat_truncated.json.gz"))
    assert [(each.dataset, each.name) for each in read(tmp_path)] == [
        ("BEAM 1M", "2"),
        ("BEAM 1M", "10"),
        ("LoCoMo", "conv-1"),
        ("LongMemEval", "q1"),
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_neither_name_nor_encoding_matters(tmp_path, encoding):
    (tmp_path / "saved").write_text(json.dumps([locomo_sample()], indent=2), encoding=encoding)
    zipped = write_json(tmp_path / "a.gz", [locomo_sample()]).rename(tmp_path / "zipped.json")
    assert read(tmp_path / "saved") == read(zipped)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "as JSON"),
        (b"\x1f\x8b\x08cut", "as JSON"),
        (b"[" * 100_000, "as JSON"),
        (json.dumps([longmemeval_record() | {"question": None}]).encode(), "must be text"),
        (json.dumps([locomo_sample() | {"qa": [{"category": "9"}]}]).encode(), "category 9"),
        (b"[]", "holds no LoCoMo"),
        (b'[{"haystack_sessions": []}]', "no 'haystack_session_ids'"),
        (b'[{"qa": [], "conversation": 3}]', "departs from"),
    ],
    ids=range(8),
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, content, cause):
    (tmp_path / "bad.json").write_bytes(content)
    with pytest.raises(InvalidInput, match=f"bad.json.*{cause}"):
        read(tmp_path / "bad.json")


def test_plain_use_labels_keep_their_promises():
    conversations = list(read_plain_use())
    sizes = [len(conversation.items) for conversation in conversations]
    assert (min(sizes), max(sizes)) == (3, 60)
    for conversation in conversations:
        for question in conversation.questions:
            assert question.answerable == (question.kind not in ("near-miss", "small-talk"))
            assert bool(question.stale) == (question.kind == "update")
            assert all(old < new for old in question.stale for new in question.current)
            if question.kind == "paraphrase":
                cited = " ".join(conversation.items[turn]["content"] for turn in question.evidence)
                assert not set(terms(question.text)) & set(terms(cited))


def test_off_topic_questions_are_distinct():
    assert len({question.text for question in off_topic_questions()}) == 150

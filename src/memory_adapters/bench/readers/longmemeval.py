"""LongMemEval (Wu et al. 2024): each question has a chat history of its own."""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from memory_adapters.bench.dataset import Conversation, Item, Question, answer_text

NAME = "LongMemEval"
_WEEKDAY = re.compile(r" \(\w+\)")


def recognises(record: Mapping[str, Any]) -> bool:
    return "haystack_sessions" in record


def read(records: list[Any]) -> Iterator[Conversation]:
    return map(_conversation, records)


def _conversation(record: Mapping[str, Any]) -> Conversation:
    items: list[Item] = []
    evidence: list[int] = []
    answer_sessions: dict[str, str] = {}
    haystack = zip(
        record["haystack_session_ids"],
        record["haystack_dates"],
        record["haystack_sessions"],
        strict=True,
    )
    for number, (published_id, date, turns) in enumerate(haystack, 1):
        session = f"session_{number}"  # A published id tells whether it holds the answer.
        if published_id in record["answer_session_ids"]:
            answer_sessions.setdefault(published_id, session)
        at = _time(date)
        for turn in turns:
            if not turn["content"].strip():
                continue
            if turn.get("has_answer"):
                evidence.append(len(items))
            items.append(
                {"content": turn["content"], "speaker": turn["role"], "session": session, "at": at}
            )
    question = _question(record, items, evidence, frozenset(answer_sessions.values()))
    return Conversation(dataset=NAME, name=record["question_id"], items=items, questions=[question])


def _question(
    record: Mapping[str, Any], items: Sequence[Item], evidence: list[int], sessions: frozenset[str]
) -> Question:
    text, kind, now = record["question"], record["question_type"], _time(record["question_date"])
    if record["question_id"].endswith("_abs"):
        return Question(text=text, kind="unanswerable", now=now, answerable=False)
    stale = current = frozenset[int]()
    if kind == "knowledge-update" and evidence:
        # The data does not mark which turn is current, and its sessions are not always in order.
        latest = max(items[turn]["at"] for turn in evidence)
        stale = frozenset(turn for turn in evidence if items[turn]["at"] < latest)
        current = frozenset(evidence) - stale
    return Question(
        text=text,
        kind=kind,
        now=now,
        answer=answer_text(record["answer"]),
        evidence=frozenset(evidence),
        sessions=sessions,
        stale=stale,
        current=current,
    )


def _time(text: str) -> datetime:
    return datetime.strptime(_WEEKDAY.sub("", text), "%Y/%m/%d %H:%M").replace(tzinfo=UTC)
